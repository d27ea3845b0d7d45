"""Why each token got its label, and which labellings came next."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise, starmap
from typing import Any, Literal

import numpy as np

from ...core.graph import END, START, UNKNOWN, Labelling
from ...core.results import EntityLink, Neighbour, Phrase, Rival, TokenExplanation, Tree
from ...phrases.keys import both_keys, spell
from ...phrases.readings import Words
from ...phrases.table import UNRECORDED
from ...priors.base import BY_DEFINITION, BY_DENIAL, BY_DOCUMENT, BY_LESSON, BY_TERM, LabelPriors
from ...search.evidence import Evidence, find_evidence, find_rivals
from ...search.records import AT_START, AT_UNKNOWN, TEACHER, UNLINKED
from ...targets.base import FOREIGN
from ..calibration import CAP
from ..decoder import FORBIDDEN_BREAK, DecoderInput
from ..model import Model
from ..segmenting import join_labels
from ..stage import Stage
from ..tagging import TaggingBatch
from .knowledge import label_counts

DECISIVE_WEIGHT = 0.5  # A prior this strong is given as the reason for its label.
_REASONS: dict[int, Literal["term", "phrase"]] = {BY_TERM: "term", BY_LESSON: "phrase", BY_DENIAL: "phrase"}


def _name(stage: Stage, given: DecoderInput, word: int, label: int) -> str:
    """Return a label's name. A preset that the memory has never seen keeps its own."""
    name = stage.names[label]
    preset = given.presets.get(word)
    return preset if name == FOREIGN and isinstance(preset, str) else name


def _teachers_neighbour(model: Model, word: int, distance: float) -> Neighbour:
    """Describe a stored token that is from raw text."""
    if model.examples.sample is None:
        return Neighbour(None, None, distance, None, by_teacher=True)
    text, token_index = model.examples.sample.locate(word)
    return Neighbour(None, token_index, distance, list(text.words), by_teacher=True)


def _neighbours(model: Model, stage: Stage, evidence: Evidence) -> list[Neighbour]:
    """Describe the stored tokens behind a label, with their sentences where those are at hand."""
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
    given: DecoderInput, priors: LabelPriors | None, word: int, label: int
) -> Literal["preset", "lesson", "term", "phrase", "document", "search"]:
    """Return what decided a word's label."""
    if word in given.presets:
        return "preset"
    if given.lessons.get(word) == label:
        return "lesson"
    if priors is None or priors.slots.labels[word, 0] != label:
        return "search"
    reason = priors.slots.reasons[word]
    if reason in (BY_DOCUMENT, BY_DEFINITION):
        return "document"
    return _REASONS.get(reason, "search") if priors.slots.weights[word, 0] >= DECISIVE_WEIGHT else "search"


def _phrases(batch: TaggingBatch, index: int, labels: list[str]) -> list[Phrase | None]:
    """Return, for each word, what is known of its span, or else of its taught phrase, or else of itself."""
    tokens = batch.tokens
    stage = batch.model.stages[index]
    if "phrases" not in stage.scheme.priors:
        return [None] * len(tokens)
    words = np.arange(len(tokens))
    bounds = np.stack([words, words + 1], axis=1)
    if priors := batch.priors[index]:
        bounds = np.where(priors.slots.bounds[:, 1:], words[:, None] + priors.slots.bounds, bounds)
    for start, end, _ in stage.scheme.units(labels) if stage.scheme.background else ():
        bounds[start:end] = start, end
    gaps = batch.decoder_inputs[index].inputs.gaps
    keys, exact, _ = both_keys(spell(tokens.spellings()), tokens.types, bounds[:, 0], bounds[:, 1], gaps)
    counts_of = cache(lambda key, exact_key: list(label_counts(batch.model, index, key, exact_key)))
    phrases: list[Phrase | None] = []
    for word, (first, last) in enumerate(tokens.kept[bounds - np.array([0, 1])].tolist()):
        counts = counts_of(keys[word], exact[word])
        is_known = counts or UNRECORDED not in stage.phrases.corpus.names
        phrases.append(
            Phrase(tokens.docs[0][first : last + 1].text, first, last + 1, counts) if is_known else None
        )
    return phrases


def _links(batch: TaggingBatch) -> dict[int, EntityLink]:
    """Return, by word, the id of its innermost span that has one, and where that comes from."""
    if (linked := batch.linked) is None:
        return {}
    words = Words.of(batch.tokens)
    links: dict[int, EntityLink] = {}
    for span, (start, end) in enumerate(zip(linked.starts.tolist(), linked.ends.tolist(), strict=True)):
        if link := linked.explain(batch.model, words, span):
            links |= dict.fromkeys(range(start, end), link)
    return links


def _by_token(batch: TaggingBatch) -> Iterator[tuple[int, range]]:
    """Yield each token that is not whitespace, with its word or, if it was cut, its pieces."""
    tokens, firsts = np.unique(batch.tokens.kept, return_index=True)
    bounds = pairwise([*firsts.tolist(), len(batch.tokens)])
    return zip(tokens.tolist(), starmap(range, bounds), strict=True)


def explain(batch: TaggingBatch, index: int) -> list[TokenExplanation]:
    """Explain each token of the batch's one Doc. index: that of the stage.

    A token that was searched in pieces is explained by its least certain one, within a span if there is any.
    """
    model = batch.model
    stage = model.stages[index]
    doc = batch.tokens.docs[0]
    tokens = [TokenExplanation(t.text, t.whitespace_, stage.scheme.blank, 1.0, "whitespace") for t in doc]
    if not batch.decoder_inputs:
        return tokens
    usual = batch.decode().predictions[index]
    given = batch.decoder_inputs[index]
    priors = batch.priors[index]
    search = stage.decoder.search(given, priors, batch.settings, with_rivals=True)
    wider = stage.decoder.prediction(search, given, priors, stage.encoder.is_rare(given.inputs))
    # Where the searches agree, give the figure that is on the Doc.
    confidence = np.where(wider.labels == usual.labels, usual.confidence, wider.confidence).tolist()
    phrases = _phrases(batch, index, [stage.names[label] for label in wider.labels.tolist()])
    inherited = model.target.inherited(batch.batch, wider)
    links = _links(batch)
    rivals = find_rivals(search)
    nodes = np.array([*search.decoded.nodes, *(node for node, _ in rivals.values())])
    found = find_evidence(search, nodes)
    against = dict(zip(rivals, found[len(batch.tokens) :], strict=True))
    labels = [
        inherited.get(w) or _name(stage, given, w, each.label) for w, each in enumerate(found[: len(phrases)])
    ]
    if batch.tokens.pieces:  # Those that only keep tokens whole are not the user's.
        is_preset = model.target.is_preset(batch.batch)[batch.tokens.kept]
        given = replace(given, presets={w: preset for w, preset in given.presets.items() if is_preset[w]})
    for i, pieces in _by_token(batch):
        word = min(pieces, key=lambda piece: (labels[piece] == stage.scheme.background, confidence[piece]))
        evidence = found[word]
        rival = None
        if other := against.get(word):
            rival = Rival(stage.names[other.label], rivals[word][1], _neighbours(model, stage, other))
        starts = evidence.previous == AT_START
        tokens[i] = TokenExplanation(
            text=tokens[i].text,
            whitespace=tokens[i].whitespace,
            label=join_labels(stage.scheme, labels[pieces.start : pieces.stop]),
            confidence=confidence[word],
            reason="base" if word in inherited else _reason(given, priors, word, evidence.label),
            previous=START if starts else _name(stage, given, word - 1, evidence.previous),
            unseen=evidence.unseen,
            cost=evidence.cost,
            neighbours=[] if word in inherited else _neighbours(model, stage, evidence),
            rival=rival,
            phrase=phrases[word],
            link=links.get(word),
        )
    return tokens


def n_best(batch: TaggingBatch, index: int, n: int) -> list[Labelling]:
    """Return up to n labellings of the batch's one Doc, cheapest first. index: that of the stage."""
    stage = batch.model.stages[index]
    blanks = [stage.scheme.blank] * len(batch.tokens.columns)
    if not batch.decoder_inputs:
        return [Labelling(blanks, 0.0)]
    given = batch.decode().decoder_inputs[index]
    scale = stage.encoder.scale
    for cap in CAP, 8 * CAP, np.inf:
        search = stage.decoder.search(given, batch.priors[index], batch.settings, cap=cap)
        found = list(islice(search.paths(), n))
        if len(found) == n and found[-1][1] - found[0][1] < cap * scale:
            break
    paths: list[Labelling] = []
    for labels, cost in found:
        if batch.settings.unseen_cost is None and cost - found[0][1] > FORBIDDEN_BREAK / 2 * scale:
            break
        names = list(blanks)
        for i, pieces in _by_token(batch):
            names[i] = join_labels(stage.scheme, [_name(stage, given, word, labels[word]) for word in pieces])
        if not batch.tokens.pieces or all(path.labels != names for path in paths):
            paths.append(Labelling(names, cost))
    return paths


def best_trees(batch: TaggingBatch, n: int) -> list[Labelling]:
    """Return the cheapest sequences of arcs, each with the best relations for it."""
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
    """Return the nodes and the edges of the stage's label graph."""
    names: dict[int, Any] = {AT_START: START, AT_UNKNOWN: UNKNOWN, **dict(enumerate(stage.names))}
    edges = {(names[a], names[b]): n for (a, b), n in stage.memory.edges().items()}
    edges |= {(names[label], END): n for label, n in enumerate(stage.memory.stores.ends.tolist()) if n}
    nodes = {node for edge in edges for node in edge}
    return (START, *sorted(nodes - {START, UNKNOWN, END}), *nodes & {UNKNOWN}, END), edges
