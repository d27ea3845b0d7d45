"""What several commands do alike: following files of terms, and reporting disagreements."""

from collections.abc import Callable
from typing import Any

from ..core.results import LearnedExample, MergeReport
from ..pipeline.component import SkNN
from ..pipeline.learning import follow_term_files
from ..views import plain
from .console import say


def learn_new_terms(pipe: SkNN, terms: list[dict[str, Any]]) -> list[int]:
    """Teach the new terms, remove those that have left their files, and return the new ids."""
    if not terms:
        return []
    changes = follow_term_files(pipe, terms)
    if changes.n_removed:
        say(f"{pipe.name}: removed {changes.n_removed:,} terms whose rows have gone or changed.")
    if changes.n_left_out:
        say(
            f"{pipe.name}: left out {changes.n_left_out:,} terms that were forgotten, or whose label was "
            "removed. To have them back, give them in another file."
        )
    return changes.ids


def report_disagreements(
    name: str, report: MergeReport, ours: str, theirs: str, show: Callable[[str], object]
) -> None:
    """State the rule, and show a line for each disagreement. ours, theirs: what the user calls each side."""
    if n := len(report.disagreements):
        say(
            f"{name}: {n:,} disagreement{'s' * (n > 1)}. A lesson wins over a training sentence, and "
            f"otherwise {ours} wins."
        )
    for each in report.disagreements:
        text = " ".join((each.ours.text or each.theirs.text or "").split())
        sides = [
            f"{ours}: {_differences(each.ours, each.theirs)}",
            f"{theirs}: {_differences(each.theirs, each.ours)}",
        ]
        kept = ours if each.kept == "ours" else theirs
        show(" | ".join(map(plain, [text, *sides, f"kept {kept}"])))


def _differences(example: LearnedExample, other: LearnedExample) -> str:
    """Describe the labels that an example has, and the other lacks."""
    if example.kind == "term":
        return " ".join(filter(None, [*example.labels, example.entity_id]))
    text = example.text or ""
    own = [f"{text[a:b]}={label}" for a, b, label in example.spans if (a, b, label) not in other.spans]
    return f"{example.kind} {example.id}" + f" has {', '.join(own)}" * bool(own)
