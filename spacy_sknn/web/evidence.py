"""The evidence for a suggestion, and the effects of the last answer on other sentences."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from ..core.results import Neighbour
from ..views import phrases
from ..views.evidence import percent
from .marks import Bounds, Mark, carried, spelled, word_bounds
from .pool import key_of
from .reports import Data
from .search import fold, is_whole, occurrences
from .workbench import Sentence, Workbench

WINDOW = 40  # The number of characters quoted on each side.
N_QUOTES = 3
N_MENTIONS = 150  # `effects` tags at most this many sentences that contain the corrected words.
N_OTHERS = 50  # It also tags this many from the shortlist.
MAX_CHECKED_CHARS = 50_000
MAX_ENCODED_CHARS = 1000  # Of those, how many a transformer may have to encode first.

DECISIONS = phrases.DECISIONS | {
    "phrase": "You gave these words this label before.",
    "lesson": "You have labelled this very sentence.",
    "document": "Other mentions in the sentence decided the label.",
    "preset": "An earlier component decided the label.",
    "base": "The base pipeline suggests this label.",
}


class Mention(NamedTuple):
    """A place where a labelled sentence has a name."""

    key: str
    bounds: Bounds
    label: str | None
    is_part: bool  # Whether the label is that of a span with other bounds.


def _quote(string: str, start: int, end: int) -> list[str]:
    """Return a stretch of a sentence as [the words before it, the stretch, the words after it]."""
    before = string[:start]
    after = string[end:]
    if len(before) > WINDOW:
        before = "… " + before[-WINDOW:].split(" ", 1)[-1]
    if len(after) > WINDOW:
        after = after[:WINDOW].rsplit(" ", 1)[0] + " …"
    return [before, string[start:end], after]


def _link(bench: Workbench, key: str, string: str, bounds: Bounds) -> Data:
    """Return a quote from a labelled sentence, with what the page needs to open it there."""
    sentence = bench.sentence(key)
    link: Data = {"quote": _quote(string, *bounds), "address": sentence.address}
    if sentence.key == key:
        link["selection"] = carried([Mark(*bounds, "")], string, sentence.string)[0][:2]
    return link


# Why


def why(bench: Workbench, sentence: Sentence, start: int, end: int) -> Data:
    """Return what the terms and the labelled sentences say of a name, and why the model labels it so."""
    name = sentence.string[max(start, 0) : end]
    if not name.strip():
        raise ValueError("the selection is not within the sentence.")
    mentions = list(_mentions(bench, name))
    sources = {
        "Your answers": [mention for mention in mentions if mention.key in bench.answers.by_key],
        "Training set": [mention for mention in mentions if mention.key not in bench.answers.by_key],
    }
    return _verdict(bench, sentence, Mark(start, end, "")) | {
        "phrase": name,
        "terms": [term._asdict() for term in bench.labels.terms(name) if fold(term.pattern) == fold(name)],
        "sources": [{"title": title, **_summary(bench, some)} for title, some in sources.items() if some],
    }


def _mentions(bench: Workbench, name: str) -> Iterator[Mention]:
    """Yield each place where a labelled sentence has the name, and says what it is."""
    for key in bench.answers.containing(name):
        if not (labelled := bench.answers.labelled(key)):
            continue
        text, labels = labelled
        string = spelled(text)
        marks = bench.labeller.marks_of(text, labels)
        unknown = [
            Mark(*word, "") for word, label in zip(word_bounds(text), labels, strict=True) if not label
        ]
        for bounds in occurrences(string, name):
            mark = next((mark for mark in marks if mark.overlaps(bounds)), None)
            if mark and mark[:2] == bounds:
                yield Mention(key, bounds, mark.label, False)
            elif is_whole(string, bounds) and not any(word.overlaps(bounds) for word in unknown):
                yield Mention(key, bounds, mark.label if mark else None, mark is not None)


def _summary(bench: Workbench, mentions: list[Mention]) -> Data:
    """Count the mentions by label, and quote some. Each label is quoted once before any is quoted twice."""
    counts = Counter[tuple[str | None, bool]]()
    ranked = []
    for mention in mentions:
        counts[mention.label, mention.is_part] += 1
        ranked.append((counts[mention.label, mention.is_part], mention))
    quotes = []
    for _, (key, bounds, label, is_part) in sorted(ranked, key=lambda pair: pair[0])[:N_QUOTES]:
        if labelled := bench.answers.labelled(key):
            link = _link(bench, key, spelled(labelled[0]), bounds)
            quotes.append(link | {"label": label, "isPart": is_part})
    return {
        "counts": [{"label": label, "isPart": part, "n": n} for (label, part), n in counts.most_common()],
        "quotes": quotes,
    }


def _verdict(bench: Workbench, sentence: Sentence, selection: Mark) -> Data:
    """Return the label that is suggested for the selection, its confidence, neighbours and rival."""
    labeller = bench.labeller
    model = bench.model
    suggestion = labeller.suggest(sentence.text, bench.labels.names)
    mark = next(filter(selection.overlaps, suggestion.marks), None)
    is_part = mark is not None and mark[:2] != selection[:2]
    verdict: Data = {"label": mark and mark.label, "isPart": is_part, "neighbours": []}
    if mark in suggestion.inherited and mark not in (bench.taught_marks(sentence) or ()):
        return verdict | {"decision": DECISIONS["base"]}
    if not model.stages:
        return verdict
    doc = labeller.prepared(sentence.text)
    words = (token for token in doc if not token.is_space)
    index = next(w.i for w in words if w.idx + len(w) > max(selection.start, mark.start if mark else 0))
    token = bench.pipe.explain(doc)[index]

    def public(label: str) -> str | None:
        return next(iter(labeller.scheme.public([label])), None)

    rival = token.rival if token.rival and public(token.rival.label) != verdict["label"] else None
    return verdict | {
        "confidence": percent(token.confidence) if model.is_trained else None,
        "decision": DECISIONS.get(token.reason, ""),
        "neighbours": list(islice(_neighbours(bench, token.neighbours), N_QUOTES)),
        "rival": rival
        and {
            "label": public(rival.label),
            "neighbours": list(islice(_neighbours(bench, rival.neighbours), 1)),
        },
    }


def _neighbours(bench: Workbench, neighbours: list[Neighbour]) -> Iterator[Data]:
    """Quote the stored tokens. One from model-labelled text leads nowhere."""
    for neighbour in neighbours:
        if (words := neighbour.words) is None or (index := neighbour.token_index) is None:
            continue
        key = key_of(words)
        labelled = None if neighbour.by_teacher else bench.answers.labelled(key)
        spaced = " ".join(words)
        start = sum(len(word) + 1 for word in words[:index])
        word = Mark(start, start + len(words[index]), "")
        if labelled:
            string = spelled(labelled[0])
            yield _link(bench, key, string, carried([word], spaced, string)[0][:2])
        else:
            yield {"quote": _quote(spaced, word.start, word.end), "isByModel": neighbour.by_teacher}


# Effects


def effects(bench: Workbench, address: str) -> Data | None:
    """Report the open sentences whose suggestions differ from those before an answer.

    Only a sample is checked: sentences with the corrected words, and the top of the shortlist.
    Return None unless that answer is the last.
    """
    lesson = bench.last_lesson
    if lesson is None or lesson.address != address:
        return None
    pool = bench.pool
    share = N_MENTIONS // max(len(lesson.names), 1)
    mentions = (islice(pool.find(name, whole=True), share) for name in sorted(lesson.names))
    indices = []
    n_chars = 0
    n_new_chars = 0
    encoded = bench.picker.encoded
    for index in dict.fromkeys(chain(*mentions, islice(bench.picker.shortlist, N_OTHERS))):
        is_new = encoded is not None and index not in encoded
        has_room = n_chars < MAX_CHECKED_CHARS and not (is_new and n_new_chars >= MAX_ENCODED_CHARS)
        if has_room and not bench.is_done(pool.keys[index]):
            indices.append(index)
            n_chars += len(pool.entries[index].text)
            n_new_chars += is_new * len(pool.entries[index].text)
    texts = [bench.picker.shortlist.get(index) or pool.tokens(index) for index in indices]
    old, new = (
        map(set, bench.labeller.tagged(map(bench.labeller.prepared, texts), model))
        for model in (lesson.before, bench.model)
    )
    changes = []
    for index, text, before, after in zip(indices, texts, old, new, strict=True):
        if before != after:
            mark = min(after - before or before - after)
            changes.append(
                {
                    "address": pool.keys[index],
                    "selection": mark[:2],
                    "quote": _quote(spelled(text), mark.start, mark.end),
                    "was": next((other.label for other in before - after if other.overlaps(mark)), None),
                    "now": mark.label if after - before else None,
                }
            )
    return {"checked": len(indices), "changes": changes}
