"""Why each token got its label, and which labellings came next."""

from functools import cache
from itertools import islice

import numpy as np

from ..core.explanation import Neighbour, Rival, TokenExplanation, Tree
from ..core.graph import START, Path
from ..search.records import AT_START
from ..search.search import Evidence
from ..targets.base import FOREIGN
from ..views import Explanation
from .calibration import CAP
from .stage import FORBIDDEN, Layer, Question
from .tagging import Job

MAX_ARCS = 20_000_000  # Past this, margins are measured only up to the usual cap.


def _name(layer: Layer, question: Question, word: int, label: int) -> str:
    name, preset = layer.names[label], question.presets.get(word)
    return preset if name == FOREIGN and isinstance(preset, str) else name


def explain(job: Job, stage: int, component: str) -> Explanation:
    doc, layer, ledger = job.tokens.docs[0], job.model.layers[stage], job.model.ledger
    tokens = [TokenExplanation(t.text, t.whitespace_, layer.scheme.blank, 1.0, "whitespace") for t in doc]
    if not job.questions:
        return Explanation(tokens, component)

    @cache
    def words(example_id: int) -> list[str] | None:
        text = ledger.entries[example_id].text
        return list(text.words) if text else None

    def neighbours(evidence: Evidence) -> list[Neighbour]:
        found = []
        for element, distance in evidence.neighbours:
            record = layer.memory.record(element)
            entry = ledger.entries[example_id := int(record.sequence[0])]
            found.append(
                Neighbour(example_id, entry.token_index(int(record.position[0])), distance, words(example_id))
            )
        return found

    job.solve()
    question, usual = job.questions[stage], job.predictions[stage]
    small = len(job.tokens) * len(layer.names) * len(layer.grammar.labels) <= MAX_ARCS
    search = layer.search(question, job.settings, cap=np.inf if small else CAP)
    exact = layer.prediction(search, question.inputs)
    # Where the searches agree, give the figure that is on the Doc.
    confidence = np.where(exact.labels == usual.labels, usual.confidence, exact.confidence).tolist()
    for word, i in enumerate(job.tokens.kept.tolist()):
        evidence, rival = search.evidence(word, search.decoded.nodes[word]), None
        if found := search.rival(word):
            against = search.evidence(word, found[0])
            rival = Rival(layer.names[against.label], found[1], neighbours(against))
        taught = question.lessons.get(word) == evidence.label
        tokens[i] = TokenExplanation(
            text=doc[i].text,
            whitespace=doc[i].whitespace_,
            label=_name(layer, question, word, evidence.label),
            confidence=confidence[word],
            reason="preset" if word in question.presets else "lesson" if taught else "search",
            previous=START
            if evidence.previous == AT_START
            else _name(layer, question, word - 1, evidence.previous),
            unseen=evidence.unseen,
            cost=evidence.cost,
            neighbours=neighbours(evidence),
            rival=rival,
        )
    return Explanation(tokens, component)


def n_best(job: Job, stage: int, n: int) -> list[Path]:
    layer, blanks = job.model.layers[stage], [job.model.layers[stage].scheme.blank] * len(job.tokens.columns)
    if not job.questions:
        return [Path(blanks, 0.0)]
    question, scale = job.solve().questions[stage], layer.encoder.scale
    for cap in CAP, 8 * CAP, np.inf:
        found = list(islice(layer.search(question, job.settings, cap=cap).paths(), n))
        if len(found) == n and found[-1][1] - found[0][1] < cap * scale:
            break
    paths = []
    for labels, cost in found:
        if job.settings.unseen_cost is None and cost - found[0][1] > FORBIDDEN / 2000 * scale:
            break
        names = list(blanks)
        for word, (i, label) in enumerate(zip(job.tokens.kept.tolist(), labels, strict=True)):
            names[i] = _name(layer, question, word, label)
        paths.append(Path(names, cost))
    return paths


def best_trees(job: Job, n: int) -> list[Path]:
    """The cheapest sequences of arcs, each with the best relations for it."""
    doc, numbers, trees = job.tokens.docs[0].copy(), job.model.layers[0].numbers, list[Path]()
    for path in n_best(job, 0, n):
        arcs = np.array([numbers[path.labels[i]] for i in job.tokens.kept.tolist()], np.int32)
        job.predictions[0] = job.predictions[0]._replace(labels=arcs)
        if len(doc):
            job.model.target.write(job.batch._replace(docs=[doc]), job.solve(1).predictions)
        trees.append(Tree([token.dep_ for token in doc], path.cost, [token.head.i for token in doc]))
    return trees
