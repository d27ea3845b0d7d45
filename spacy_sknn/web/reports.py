"""The JSON data that the page shows: sentences, lists and progress."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from ..core.results import Suspect
from ..doc.metadata import Origin
from ..targets.base import LEFT_TO_BASE
from . import progress
from .background import Background
from .labelling import Suggestion
from .marks import Mark, carried, outer_and_inner, word_bounds
from .pool import key_of
from .reading import MAX_SHOWN_CHARS
from .search import fold, occurrences
from .workbench import Sentence, Workbench

Data = dict[str, Any]
T = TypeVar("T")

CONTEXT = 2  # The number of sentences shown on each side.
PAGE = 50  # The number of rows in one page of a list.


def card(bench: Workbench, sentence: Sentence | None) -> Data | None:
    """Describe a sentence for the editor, with its labels or else the model's suggestion."""
    if sentence is None:
        return None
    with bench.lock:
        given = bench.given_marks(sentence)
        if given is None:
            marks, doubtful, _, inner = _suggestion(bench, sentence)
        else:
            marks, doubtful, inner = given, (), bench.taught_marks(sentence, inner=True) or ()
        place = sentence.place
        before, after = bench.pool.around(place, CONTEXT) if place else ("", "")
        return _row(bench, sentence, marks) | {
            "version": bench.version(sentence),
            "doubtful": doubtful,
            "inner": inner,
            "offset": bench.pool.entries[place.start].offset if place else 0,
            "before": {"text": before, "joined": _joined(bench, sentence, -1)},
            "after": {"text": after, "joined": _joined(bench, sentence, 1)},
            "source": _source(sentence.origin),
        }


def _suggestion(bench: Workbench, sentence: Sentence) -> Suggestion:
    """Return the model's suggestion. Where joined sentences have been labelled apart, their marks count."""
    suggestion = bench.labeller.suggest(sentence.text, bench.labels.names)
    for place in bench.parts(sentence):
        part = bench.sentence(bench.address_of(place))
        if sentence.place and (given := bench.given_marks(part)) is not None:
            entry = bench.pool.at(place)
            shift = entry.offset - bench.pool.at(sentence.place).offset
            stretch = Mark(shift, shift + len(entry.text), "")
            given += bench.taught_marks(part, inner=True) or ()
            marks, inner = outer_and_inner(
                Mark(a + shift, b + shift, label) for a, b, label in carried(given, part.string, entry.text)
            )
            suggestion = Suggestion(
                sorted(marks + [mark for mark in suggestion.marks if not stretch.overlaps(mark)]),
                [word for word in suggestion.doubtful if not stretch.overlaps(word)],
                inner=inner + [mark for mark in suggestion.inner if not stretch.overlaps(mark)],
            )
    return suggestion


def _joined(bench: Workbench, sentence: Sentence, step: int) -> str | None:
    """Return the address of the sentence joined with a neighbour, or None if it cannot be."""
    wider = sentence.place and bench.widened(sentence.place, step)
    return bench.address_of(wider) if wider and len(bench.pool.at(wider).text) <= MAX_SHOWN_CHARS else None


def _source(origin: Origin | None) -> str:
    """Say where a sentence is from. An id that only repeats the file's name is left out."""
    if origin is None or origin.file is None:
        return ""
    name = Path(origin.file).name
    has_id = origin.record is not None and name not in str(origin.record)
    return name + f", line {origin.line}" * bool(origin.line) + f", record {origin.record}" * has_id


def _row(bench: Workbench, sentence: Sentence, marks: Iterable[Mark] | None = None) -> Data:
    """Describe a sentence for a list. By default it has the marks that it was taught with."""
    key = sentence.key
    status = "skipped" if key in bench.answers else "new"
    if key in bench.answers.digests:
        status = "accepted" if key in bench.answers.by_key else "training"
    return {
        "address": sentence.address,
        "text": sentence.string,
        "words": word_bounds(sentence.text),
        "marks": list((bench.taught_marks(sentence) or ()) if marks is None else marks),
        "status": "respaced" if bench.is_respaced(key) else status,
    }


def _page(items: Iterable[T], offset: int, describe: Callable[[T], Any]) -> Data:
    """Return one page of a list, and whether more follow."""
    some = list(islice(items, offset, offset + PAGE + 1))
    return {"rows": list(map(describe, some[:PAGE])), "more": len(some) > PAGE}


def _hits(bench: Workbench, keys: Iterable[str], query: str, offset: int) -> Data:
    """Return a page of sentences, each with the places where it has the query."""

    def describe(key: str) -> Data:
        row = _row(bench, bench.sentence(key))
        return row | {"hits": occurrences(row["text"], query)}

    return _page(keys, offset, describe)


def search(bench: Workbench, query: str, offset: int) -> Data:
    """Return a page of the pool's sentences that contain the query."""
    return _hits(bench, (bench.pool.keys[index] for index in bench.pool.find(query)), query, offset)


def history(bench: Workbench, query: str, offset: int) -> Data:
    """Return a page of the answers, newest first. A query keeps those with it in their words or labels."""
    answers = sorted(bench.answers.by_key.values(), key=lambda answer: -answer.number)
    keys = (a.key for a in answers if a.key in bench.pool.index_of or a.key in bench.answers.digests)
    needle = fold(query)

    def matches(key: str) -> bool:
        sentence = bench.sentence(key)
        labels = [mark.label for mark in bench.taught_marks(sentence) or ()]
        return any(needle in fold(text) for text in (sentence.string, *labels))

    return _hits(bench, filter(matches, keys) if needle else keys, query, offset)


def labels(bench: Workbench, query: str, offset: int) -> Data:
    """Return how often sentences and terms have each label, and a page of the terms that have the query."""
    units = bench.labeller.scheme.units
    labelled = filter(None, map(bench.answers.labelled, bench.answers.digests))
    marks = Counter(label for _, own in labelled for *_, label in units(own))
    terms = Counter(term.label for term in bench.labels.terms())
    uses = [{"name": name, "marks": marks[name], "terms": terms[name]} for name in bench.labels.names]
    return _page(bench.labels.terms(query), offset, lambda term: term._asdict()) | {"labels": uses}


def suspects(background: Background, offset: int) -> Data:
    """Return a page of the latest audit's suspects that have been neither mended nor confirmed."""
    bench = background.bench
    audit = background.audit
    left = list(_open_disputes(bench, audit.suspects))
    page = _page(left, offset, lambda pair: _row(bench, pair[0]) | {"dispute": pair[1]})
    return page | {"status": audit.status, "problem": audit.problem, "total": len(left)}


def _open_disputes(bench: Workbench, suspects: Iterable[Suspect]) -> Iterator[tuple[Sentence, Data]]:
    """Yield the sentence of each suspect that still has the disputed label, with both claims."""
    outside = bench.labeller.scheme.background
    for suspect in suspects:
        key = key_of(suspect.words)
        if key not in bench.answers.digests or LEFT_TO_BASE in (suspect.label, suspect.suggestion):
            continue
        if (sentence := bench.sentence(key)).key != key:  # It has been joined to another since.
            continue
        claims = [
            Mark(len("".join(suspect.words[:start])), len("".join(suspect.words[:end])), label)
            for start, end, label in (
                (suspect.start, suspect.end, suspect.label),
                (suspect.suggested_start, suspect.suggested_end, suspect.suggestion),
            )
        ]
        given, proposed = carried(claims, "".join(suspect.words), sentence.string)
        marks = bench.taught_marks(sentence) or ()
        stands = not any(map(given.overlaps, marks)) if given.label == outside else given in marks
        answer = bench.answers.by_key.get(key)
        if stands and not (answer and given in answer.confirmed):
            label = None if proposed.label == outside else proposed.label
            yield sentence, {"given": given, "proposed": [*proposed[:2], label]}


def state(background: Background) -> Data:
    """Return the labels, counts, learning curves and errors that the page shows."""
    bench = background.bench
    keeper = background.keeper
    dev = background.dev
    answers = bench.answers.by_key.values()
    accepted = bench.answers.accepted
    scores = sorted(bench.scores.items()) if dev and not dev.labels.isdisjoint(bench.labels.names) else []
    return {
        "project": bench.project,
        "name": keeper.folder.name,
        "hasSpans": bench.labeller.has_spans,
        "splitsTokens": bench.pipe.target.splits_tokens,
        "lang": bench.labeller.lang,
        "direction": bench.labeller.direction,
        "labels": bench.labels.names,
        "renamed": bench.labels.renamed,
        "accepted": len(accepted),
        "gone": sum(not bench.is_in_pool(answer.key) for answer in accepted),
        "skipped": sum(
            answer.status == "skipped" and answer.key in bench.pool.index_of for answer in answers
        ),
        "left": bench.n_left(),
        "canTag": bool(bench.model.stages),
        "model": keeper.n_changes,
        "refitting": keeper.is_refitting,
        "problem": " ".join(filter(None, keeper.problems.values())),
        "recent": progress.recent(accepted),
        "curve": progress.curve(accepted),
        "dev": dev and {"curve": progress.downsample(scores), "caveat": dev.caveat(bench.labels.names)},
    }
