"""Finding the training labels that a model fitted without their sentence disputes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.results import Suspect
from ...search.search import Search
from ...targets.base import Labels, Scheme
from ..examples import StoredExample
from ..model import Model, Progress, Setup, stage_inputs
from ..stage import Stage
from ..train.crossfit import by_sentence, cross_fit, gold_in_force, labelled_digests, sentence_digests
from ..train.fit import readable

UNSEEN_SCORE = 0.5  # For a label that no other sentence has, and that so has no centre.


class Claim(NamedTuple):
    """A labelled word or span, counted in words."""

    start: int
    end: int
    label: str


def audit(setup: Setup, model: Model, progress: Progress) -> list[Suspect]:
    """Return the training labels that cross-fitted models dispute, the likeliest errors first."""
    sentences = readable(model.examples, "audit")
    gold = gold_in_force(model, model.examples, sentences)
    tokens = gold.tokens
    if len(judged := labelled_digests(gold)) < 2:
        raise ValueError(
            "each sentence is judged by the others, so there must be two different ones. Add more."
        )
    inputs = model.features.of_texts(gold.texts, tokens, setup.context, held_out=True)
    digests = sentence_digests(tokens)  # Copies of one sentence share a fold.
    suspects = []
    for held_out, stages in cross_fit(setup, gold, inputs, judged, progress):
        words = np.flatnonzero(np.isin(digests, held_out))
        given = [[labels[word] for word in words.tolist()] for labels in gold.labels]
        for index, stage in enumerate(stages):
            own = stage_inputs(inputs[words], stage.scheme, index, given[0])
            decoding = stage.decoder.decode(by_sentence(own, tokens.breaks[words]), setup.settings)
            misfits = _misfits(stage, decoding.search, given[index])
            for claim, suggestion in _disagreements(stage.scheme, given[index], decoding.labels):
                place = int(tokens.starts.searchsorted(words[claim.start], "right")) - 1
                shift = int(words[claim.start] - tokens.starts[place]) - claim.start
                score = float(misfits[claim.start : claim.end].max())
                suspects.append(_suspect(sentences[place], shift, claim, suggestion, score))
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.example_id, suspect.start))


def _suspect(example: StoredExample, shift: int, claim: Claim, suggestion: Claim, score: float) -> Suspect:
    """Describe a disputed label. shift: what turns a claim's bounds into positions in the example."""
    return Suspect(
        example_id=example.id,
        start=example.token_index(claim.start + shift),
        end=example.token_index(claim.end + shift - 1) + 1,
        label=claim.label,
        suggestion=suggestion.label,
        score=score,
        words=list(example.text.words) if example.text else [],
        suggested_start=example.token_index(suggestion.start + shift),
        suggested_end=example.token_index(suggestion.end + shift - 1) + 1,
        file=example.origin.file if example.origin else None,
        line=example.origin.line if example.origin else None,
    )


def _misfits(stage: Stage, search: Search, given: Labels) -> np.ndarray:
    """Return (word,) how much worse each given label fits than the one found.

    Wrong labels put a few elements among every other label's, so the distance to a label's centre
    tells more here than that to its nearest elements.
    """
    memory = stage.memory
    found = search.decoded.labels
    misfits = search.decoded.margins[:, 0].astype(float) / stage.encoder.scale
    labels = np.array([stage.numbers.get(name or "", -1) for name in given])
    if memory.space.clustered:
        known = (labels >= 0) & (memory.stores.sizes[labels] > 0) & (memory.stores.sizes[found] > 0)
        vectors = search.vectors[known]
        ours, theirs = (
            np.linalg.norm(vectors - memory.centres.T[side[known]], axis=1) for side in (found, labels)
        )
        gaps = np.full(len(labels), UNSEEN_SCORE)
        gaps[known] = (theirs - ours) * memory.space.unit
        misfits = misfits / 2 + gaps
    return np.where(labels == found, 0, misfits.clip(0))


def _disagreements(scheme: Scheme, given: Labels, found: list[str]) -> Iterator[tuple[Claim, Claim]]:
    """Yield each given unit that was not found, and each found in the background, with its suggestion."""
    ours = [Claim(*claim) for claim in scheme.claims(found)]
    agreed = set(ours)
    suggested = {word: claim for claim in ours for word in range(claim.start, claim.end)}
    background = scheme.background or ""
    for start, end, label in scheme.claims(given):
        if (start, end, label) not in agreed:
            others = (suggested[word] for word in range(start, end) if word in suggested)
            yield Claim(start, end, label), next(others, Claim(start, end, background))
    for claim in ours if background else ():
        if all(name == background for name in given[claim.start : claim.end]):
            yield claim._replace(label=background), claim
