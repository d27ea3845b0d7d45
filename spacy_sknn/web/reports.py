"""The JSON data that the page shows: sentences, lists and progress."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from .background import Background
from .labelling import Mark
from .pool import key_of
from .workbench import Sentence, Workbench

Data = dict[str, Any]

CONTEXT = 2  # The number of sentences shown on each side.
PAGE = 50  # The number of rows in one page of a list.
WINDOW = 25  # The curve is a moving average over this many answers.
MAX_POINTS = 120


def card(bench: Workbench, sentence: Sentence | None, marks: list[Mark] | None = None) -> Data | None:
    """Describe a sentence for the editor, with its labels or else the model's suggestion.

    marks: shown instead of either, if given.
    """
    if sentence is None:
        return None
    with bench.lock:
        given = bench.given_marks(sentence.key)
        shown, doubtful = bench.suggest(sentence) if given is None else (given, [])
        file, line = sentence.origin[:2] if sentence.origin else (None, None)
        index = sentence.pool_index
        before, after = ("", "") if index is None else bench.pool.around(index, CONTEXT)
        return row(bench, sentence, shown if marks is None else marks) | {
            "version": bench.version(sentence.key),
            "doubtful": doubtful,
            "before": before,
            "after": after,
            "source": file and f"{Path(file).name}, line {line}",
        }


def row(bench: Workbench, sentence: Sentence, marks: Iterable[Mark]) -> Data:
    """Describe a sentence for a list."""
    is_skipped = sentence.key in bench.answers
    return {
        "key": sentence.key,
        "words": sentence.text.words,
        "spaces": list(sentence.text.spaces),
        "marks": list(marks),
        "status": "accepted" if bench.copies(sentence.key) else "skipped" if is_skipped else "new",
    }


def _page(bench: Workbench, keys: Iterable[str], offset: int) -> Data:
    """Return one page of a list of sentences, and whether more follow."""
    some = list(islice(keys, offset, offset + PAGE + 1))
    rows = [row(bench, bench.sentence(key), bench.given_marks(key) or ()) for key in some[:PAGE]]
    return {"rows": rows, "more": len(some) > PAGE}


def search(bench: Workbench, query: str, offset: int) -> Data:
    """Return a page of the pool's sentences that contain the query."""
    return _page(bench, (bench.pool.keys[index] for index in bench.pool.find(query)), offset)


def history(bench: Workbench, query: str, offset: int) -> Data:
    """Return a page of the answers, newest first. A query keeps those with it in their words or labels."""
    answers = sorted(bench.answers.values(), key=lambda answer: -answer.number)
    keys = (a.key for a in answers if a.key in bench.pool.index_of or bench.copies(a.key))
    needle = "".join(query.lower().split())

    def matches(key: str) -> bool:
        labels = [mark.label for mark in bench.given_marks(key) or ()]
        return needle in "".join([*bench.sentence(key).text.words, "\n", *labels]).lower()

    return _page(bench, filter(matches, keys) if needle else keys, offset)


def suspects(background: Background) -> Data:
    """Return the latest audit's suspects, except in sentences that have been answered since."""
    bench = background.bench
    audit = background.audit
    left = [(key_of(suspect.words), suspect) for suspect in audit.suspects]
    left = [(key, s) for key, s in left if bench.version(key) <= audit.last_number and bench.copies(key)]
    rows = []
    for key, suspect in left[:PAGE]:
        bounds = suspect.start, suspect.end, suspect.suggested_start, suspect.suggested_end
        start, end, new_start, new_end = (sum(not w.isspace() for w in suspect.words[:i]) for i in bounds)
        outside = bench.labeller.scheme.background
        dispute = {
            "given": [start, end, None if suspect.label == outside else suspect.label],
            "proposed": [new_start, new_end, None if suspect.suggestion == outside else suspect.suggestion],
        }
        rows.append(row(bench, bench.sentence(key), bench.given_marks(key) or ()) | {"dispute": dispute})
    return {"status": audit.status, "problem": audit.problem, "rows": rows, "total": len(left)}


def state(background: Background) -> Data:
    """Return the labels, counts, learning curves and errors that the page shows."""
    bench = background.bench
    answers = bench.answers.values()
    n_skipped = sum(answer.status == "skipped" for answer in answers)
    return {
        "name": background.folder.name,
        "hasSpans": bench.labeller.has_spans,
        "labels": bench.labels,
        "accepted": len(answers) - n_skipped,
        "skipped": n_skipped,
        "total": len(bench.pool.index_of),
        "canUndo": bench.can_undo,
        "refitting": background.is_refitting,
        "problem": " ".join(filter(None, background.problems.values())),
        "curve": _downsample(_curve(bench)),
        "dev": None if background.dev is None else _downsample(sorted(bench.scores.items())),
    }


def _curve(bench: Workbench) -> list[tuple[int, float]]:
    """Return the moving F1 of the suggestions against the answers, as (number of answers, F1).

    A window with no marks on either side gives no point.
    """
    accepted = sorted((a for a in bench.answers.values() if a.status == "accepted"), key=lambda a: a.number)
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
    return points


def _downsample(points: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Keep at most `MAX_POINTS` evenly spaced points, including the last."""
    return points[::-1][:: 1 + len(points) // MAX_POINTS][::-1]
