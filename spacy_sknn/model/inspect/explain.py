"""Why each token got its label, and which labellings came next."""

from itertools import islice
from typing import Any, Literal

import numpy as np

from ...core.graph import END, START, UNKNOWN, Labelling
from ...core.results import Neighbour, Phrase, Rival, TokenExplanation, Tree
from ...phrases.keys import phrase_keys, spell
from ...phrases.matching import BY_DENIAL, BY_LESSON, BY_TERM
from ...phrases.table import UNRECORDED
from ...search.evidence import Evidence, find_evidence, find_rivals
from ...search.records import AT_START, AT_UNKNOWN, TEACHER, UNLINKED
from ...targets.base import FOREIGN
from ..calibration import CAP
from ..model import Model
from ..priors.document import BY_DOCUMENT
from ..stage import FORBIDDEN_BREAK, DecoderInput, Stage
from ..tagging import TaggingBatch
from .knowledge import label_counts

DECISIVE_SHARE = 0.5  # A hint this strong is given as the reason for its label.
_REASONS: dict[int, Literal["term", "phrase"]] = {BY_TERM: "term", BY_LESSON: "phrase", BY_DENIAL: "phrase"}


def _name(stage: Stage, given: DecoderInput, word: int, label: int) -> str:
    name = stage.names[label]
    preset = given.presets.get(word)
    return preset if name == FOREIGN and isinstance(preset, str) else name


def _teachers_neighbour(model: Model, word: int, distance: float) -> Neighbour:
    if model.examples.sample is None:
        return Neighbour(None, None, distance, None, by_teacher=True)
    text, token_index = model.examples.sample.locate(word)
    return Neighbour(None, token_index, distance, list(text.words), by_teacher=True)


def _neighbours(model: Model, stage: Stage, evidence: Evidence) -> list[Neighbour]:
    found = []
    for element, distance in evidence.neighbours:
        example_id, position = stage.memory.origin(element)
        if example_id == TEACHER:
            found.append(_teachers_neighbour(model, position, distance))
            continue
        if example_id == UNLINKED:
            found.append(Neighbour(None, None, distance, None))
            continue
        example = model.examples[example_id]
        words = list(example.text.words) if example.text else None
        found.append(Neighbour(example_id, example.token_index(position), distance, words))
    return found


def _reason(
    given: DecoderInput, word: int, label: int
) -> Literal["preset", "lesson", "term", "phrase", "document", "search"]:
    if word in given.presets:
        return "preset"
    if given.lessons.get(word) == label:
        return "lesson"
    matches = given.matches
    if matches is not None and matches.labels[word, 0] == label and matches.reasons[word] == BY_DOCUMENT:
        return "document"
    if matches is not None and matches.labels[word, 0] == label and matches.shares[word, 0] >= DECISIVE_SHARE:
        return _REASONS.get(matches.reasons[word], "search")
    return "search"


def _phrases(batch: TaggingBatch, index: int, labels: list[str]) -> list[Phrase | None]:
    """For each word: the span that it is in, or else the taught phrase, or else itself."""
    tokens = batch.tokens
    stage = batch.model.stages[index]
    if "phrases" not in stage.scheme.priors:
        return [None] * len(tokens)
    words = np.arange(len(tokens))
    bounds = np.stack([words, words + 1], axis=1)
    if (matches := batch.decoder_inputs[index].matches) is not None:
        bounds = np.where(matches.reasons[:, None], words[:, None] + matches.bounds, bounds)
    for start, end, _ in stage.scheme.units(labels) if stage.scheme.background else ():
        bounds[start:end] = start, end
    keys, _ = phrase_keys(spell(tokens.spellings()), tokens.types, bounds[:, 0], bounds[:, 1])
    phrases: list[Phrase | None] = []
    for key, (first, last) in zip(keys, tokens.kept[bounds - np.array([0, 1])].tolist(), strict=True):
        counts = list(label_counts(batch.model, index, key))
        is_known = counts or UNRECORDED not in stage.phrases.corpus.names
        phrases.append(
            Phrase(tokens.docs[0][first : last + 1].text, first, last + 1, counts) if is_known else None
        )
    return phrases


def explain(batch: TaggingBatch, index: int) -> list[TokenExplanation]:
    model = batch.model
    stage = model.stages[index]
    doc = batch.tokens.docs[0]
    tokens = [TokenExplanation(t.text, t.whitespace_, stage.scheme.blank, 1.0, "whitespace") for t in doc]
    if not batch.decoder_inputs:
        return tokens
    usual = batch.decode().predictions[index]
    given = batch.decoder_inputs[index]
    search = stage.search(given, batch.settings, with_rivals=True)
    wider = stage.prediction(search, given)
    # Where the searches agree, give the figure that is on the Doc.
    confidence = np.where(wider.labels == usual.labels, usual.confidence, wider.confidence).tolist()
    phrases = _phrases(batch, index, [stage.names[label] for label in wider.labels.tolist()])
    inherited = model.target.inherited(batch.batch, wider)
    rivals = find_rivals(search)
    nodes = np.array([*search.decoded.nodes, *(node for node, _ in rivals.values())])
    found = find_evidence(search, nodes)
    against = dict(zip(rivals, found[len(batch.tokens) :], strict=True))
    for word, (i, evidence) in enumerate(zip(batch.tokens.kept.tolist(), found, strict=False)):
        rival = None
        if other := against.get(word):
            rival = Rival(stage.names[other.label], rivals[word][1], _neighbours(model, stage, other))
        starts = evidence.previous == AT_START
        tokens[i] = TokenExplanation(
            text=tokens[i].text,
            whitespace=tokens[i].whitespace,
            label=inherited.get(word) or _name(stage, given, word, evidence.label),
            confidence=confidence[word],
            reason="base" if word in inherited else _reason(given, word, evidence.label),
            previous=START if starts else _name(stage, given, word - 1, evidence.previous),
            unseen=evidence.unseen,
            cost=evidence.cost,
            neighbours=[] if word in inherited else _neighbours(model, stage, evidence),
            rival=rival,
            phrase=phrases[word],
        )
    return tokens


def n_best(batch: TaggingBatch, index: int, n: int) -> list[Labelling]:
    stage = batch.model.stages[index]
    blanks = [stage.scheme.blank] * len(batch.tokens.columns)
    if not batch.decoder_inputs:
        return [Labelling(blanks, 0.0)]
    given = batch.decode().decoder_inputs[index]
    scale = stage.encoder.scale
    for cap in CAP, 8 * CAP, np.inf:
        found = list(islice(stage.search(given, batch.settings, cap=cap).paths(), n))
        if len(found) == n and found[-1][1] - found[0][1] < cap * scale:
            break
    paths = []
    for labels, cost in found:
        if batch.settings.unseen_cost is None and cost - found[0][1] > FORBIDDEN_BREAK / 2 * scale:
            break
        names = list(blanks)
        for word, (i, label) in enumerate(zip(batch.tokens.kept.tolist(), labels, strict=True)):
            names[i] = _name(stage, given, word, label)
        paths.append(Labelling(names, cost))
    return paths


def best_trees(batch: TaggingBatch, n: int) -> list[Labelling]:
    """The cheapest sequences of arcs, each with the best relations for it."""
    doc = batch.tokens.docs[0].copy()
    numbers = batch.model.stages[0].numbers
    trees = list[Labelling]()
    for path in n_best(batch, 0, n):
        arcs = np.array([numbers[path.labels[i]] for i in batch.tokens.kept.tolist()], np.int32)
        batch.predictions[0] = batch.predictions[0]._replace(labels=arcs)
        if len(doc):
            batch.model.target.write(batch.batch._replace(docs=[doc]), batch.decode(1).predictions)
        trees.append(Tree([token.dep_ for token in doc], path.cost, [token.head.i for token in doc]))
    return trees


def transitions(stage: Stage) -> tuple[tuple[Any, ...], dict[tuple[Any, Any], int]]:
    """The nodes and the edges of its graph."""
    names: dict[int, Any] = {AT_START: START, AT_UNKNOWN: UNKNOWN, **dict(enumerate(stage.names))}
    edges = {(names[a], names[b]): n for (a, b), n in stage.memory.edges().items()}
    edges |= {(names[label], END): n for label, n in enumerate(stage.memory.stores.ends.tolist()) if n}
    nodes = {node for edge in edges for node in edge}
    return (START, *sorted(nodes - {START, UNKNOWN, END}), *nodes & {UNKNOWN}, END), edges
