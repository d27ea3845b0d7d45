"""How well the model is doing: against the answers, and on the dev set."""

from collections.abc import Sequence
from typing import NamedTuple

from ..doc.tokens import Text
from ..model.model import Model
from ..storage.journal import Answer
from .labelling import Labeller
from .marks import Mark
from .pool import key_of

WINDOW = 25  # The curve is a moving average over this many answers.
MAX_POINTS = 120
MAX_NAMED = 8  # labels

Curve = list[tuple[int, float]]  # A score by the number of answers.


class DevSet(NamedTuple):
    """The sentences of --dev, with their gold marks."""

    texts: list[Text]
    marks: list[list[Mark]]
    labels: frozenset[str]

    @property
    def checksum(self) -> str:
        """A hash that tells one dev set from another."""
        return key_of([repr(([text.words for text in self.texts], self.marks))])

    def score(self, labeller: Labeller, model: Model) -> float:
        """Return the F1 of spans, or the accuracy of tags on the words that have a gold tag."""
        n_right = n_found = n_gold = 0
        tagged = labeller.tagged(map(labeller.prepared, self.texts), model)
        for found, gold in zip(tagged, self.marks, strict=True):
            n_right += len(set(found) & set(gold))
            n_found += len(found if labeller.has_spans else gold)
            n_gold += len(gold)
        return 2 * n_right / max(n_found + n_gold, 1)

    def caveat(self, labels: Sequence[str]) -> str:
        """Say how its labels differ from the page's, or return "" if they do not."""
        if self.labels.isdisjoint(labels):
            return (
                f"The dev set has none of your labels, so it gives no score. It has {_listed(self.labels)}."
            )
        notes = []
        if theirs := self.labels.difference(labels):
            notes.append(f"Only the dev set has {_listed(theirs)}, which count as missed.")
        if ours := frozenset(labels) - self.labels:
            notes.append(f"The dev set has no {_listed(ours)}, which count as wrong.")
        return " ".join(notes)


def _listed(labels: frozenset[str]) -> str:
    return ", ".join(sorted(labels)[:MAX_NAMED]) + " and others" * (len(labels) > MAX_NAMED)


def recent(accepted: Sequence[Answer]) -> dict[str, int]:
    """Count the marks that were suggested, given, and both, in the last answers."""
    last = accepted[-WINDOW:]
    return {
        "answers": len(last),
        "right": sum(answer.n_right for answer in last),
        "suggested": sum(answer.n_suggested for answer in last),
        "given": sum(answer.n_given for answer in last),
    }


def curve(accepted: Sequence[Answer]) -> Curve:
    """Return the moving F1 of the suggestions against the answers. A window without marks gives no point."""
    points = []
    n_right = n_marks = 0
    for i, answer in enumerate(accepted):
        n_right += answer.n_right
        n_marks += answer.n_suggested + answer.n_given
        if i >= WINDOW:
            old = accepted[i - WINDOW]
            n_right -= old.n_right
            n_marks -= old.n_suggested + old.n_given
        if n_marks:
            points.append((i + 1, 2 * n_right / n_marks))
    return downsample(points)


def downsample(points: Curve) -> Curve:
    """Keep at most `MAX_POINTS` evenly spaced points, including the last."""
    return points[::-1][:: 1 + len(points) // MAX_POINTS][::-1]
