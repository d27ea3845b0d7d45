"""Finding what has been taught in new text: whole lessons, and the phrases that lie inside tokens."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..doc.digests import digest_prefixes
from ..doc.pieces import ANYWHERE, WORD_EDGES, add_cut, cut_tokens, find_cuts, kinds_at
from ..doc.tokens import Tokens, sentence_bounds
from ..phrases.readings import Words
from ..priors.base import BY_LESSON, BY_TERM
from ..search.shortlist import BREAK
from ..targets.base import Labels
from .examples import Group, StoredExample
from .model import Model
from .segmenting import spread_labels

MIN_EMBEDDED = 4  # words. A shorter lesson, such as a heading, is often a mere part of another sentence.
MAX_EMBEDDED = 200  # A longer one is no sentence, and counts only as a whole Doc.
_BLOCK = 4096  # Starts that are tried at once.


class Occurrence(NamedTuple):
    """A lesson's sentence in new text."""

    lesson: int  # its id
    start: int  # its first word
    is_unsplit: bool  # Whether the text has the tokenizer's tokens, which the lesson splits.


class Placed(NamedTuple):
    """A lesson's sentence among the words or pieces that are searched."""

    lesson: int  # its id
    start: int
    end: int


def segment(model: Model, tokens: Tokens) -> tuple[Tokens, list[dict[int, int]], list[Placed]]:
    """Return the words or pieces to search over, each stage's labels from lessons, and those lessons."""
    splits = model.target.splits_tokens
    found = sorted(set(_find_lessons(model, tokens, splits))) if len(model.examples.lessons) else []
    if model.features.segmentation is not None:
        cuts = find_cuts(tokens, model.features.segmentation.cuts)
        for word, offset in _taught_cuts(model, tokens, found) if splits else ():
            add_cut(cuts, word, offset)
        tokens = cut_tokens(tokens, cuts)
    labels: list[dict[int, int]] = [{} for _ in model.stages]
    placed = []
    if model.target.splits_text:  # Of two lessons that overlap, the longer knows more of the text.
        found.sort(key=lambda occurrence: _length(model.examples[occurrence.lesson]))
        found_ends = {each.start + _length(model.examples[each.lesson]) for each in found}
        found_starts = {each.start for each in found}
    for occurrence in found:
        lesson = model.examples[occurrence.lesson]
        for index, stage in enumerate(model.stages):
            start = occurrence.start
            names = model.examples.labels_in_force([lesson], stage.scheme, index)
            if model.target.splits_text and start + len(names) not in found_starts:
                names = _with_open_end(model, tokens, start + len(names), names, start in found_ends)
            if tokens.pieces:
                bounds = tokens.pieces.find(*_places(lesson, occurrence, len(names)))
                start = int(bounds[0])
                names = spread_labels(stage.scheme, names, np.diff(bounds))
            labels[index].update((start + i, stage.numbers[name]) for i, name in enumerate(names) if name)
        placed.append(Placed(lesson.id, start, start + len(names)))
    return tokens, labels, placed


def _length(lesson: StoredExample) -> int:
    return len(lesson.labels[0]) if lesson.labels else 0


def _with_open_end(model: Model, tokens: Tokens, end: int, labels: Labels, follows_lesson: bool) -> Labels:
    """Return a lesson's labels without those of its last unit, if the text may carry that on.

    A lesson shows how its words end when nothing follows. end: the word of the text that follows it.
    """
    if end == len(tokens) or tokens.breaks[end] == BREAK:
        return labels
    last, following = tokens.spell_some(tokens.types[end - 1 : end + 1])
    if model.target.ends_lesson(last, following, follows_lesson):
        return labels
    first = len(labels) - 1
    while first and (label := labels[first]) and model.target.schemes[0].continues(label):
        first -= 1
    return [*labels[:first], *[None] * (len(labels) - first)]


def _find_lessons(model: Model, tokens: Tokens, splits: bool) -> Iterator[Occurrence]:
    """Yield the lessons that have the words of a Doc or of one of its sentences."""
    lessons = model.examples.lessons
    unsplit = lessons.by_unsplit_digest if splits else {}
    sentences = sentence_bounds(tokens.breaks)
    for starts in [tokens.starts] + [sentences] * (sentences.tobytes() != tokens.starts.tobytes()):
        for start, digest in zip(starts.tolist(), tokens.digests(starts).tolist(), strict=False):
            if digest in lessons.by_digest:
                yield from (Occurrence(lesson, start, False) for lesson in lessons.by_digest[digest])
            if digest in unsplit:
                yield from (Occurrence(lesson, start, True) for lesson in unsplit[digest])
    if model.target.splits_text:
        yield from _find_embedded(lessons, tokens)


def _find_embedded(lessons: Group, tokens: Tokens) -> Iterator[Occurrence]:
    """Yield the lessons whose words stand together anywhere, for a target that runs before the senter."""
    sizes = set(map(_length, lessons))
    lengths = np.array(sorted(n for n in sizes if MIN_EMBEDDED <= n <= min(MAX_EMBEDDED, len(tokens))))
    if not len(lengths):
        return
    digests = np.sort(np.fromiter(lessons.by_digest, np.uint64))
    hashes = tokens.hashes[tokens.types]
    doc_ends = np.repeat(tokens.starts[1:], np.diff(tokens.starts))
    for first in range(0, len(tokens), _BLOCK):
        starts = np.arange(first, min(first + _BLOCK, len(tokens)))[:, None]
        found = np.empty((len(starts), len(lengths)), np.uint64)
        digest_prefixes(hashes[first:], lengths, found)
        is_taught = digests.take(digests.searchsorted(found), mode="clip") == found
        for row, column in np.argwhere(is_taught & (starts + lengths <= doc_ends[starts])).tolist():
            for lesson in lessons.by_digest[int(found[row, column])]:
                yield Occurrence(lesson, first + row, False)


def _places(lesson: StoredExample, occurrence: Occurrence, n_words: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the word of the text, and the offset in it, at which each of a lesson's words starts or ends."""
    offsets = np.zeros(n_words + 1, np.int64)
    for word, offset in lesson.splits.places if lesson.splits and occurrence.is_unsplit else ():
        offsets[word] = offset
    return occurrence.start + np.cumsum(offsets == 0) - 1, offsets


def _taught_cuts(model: Model, tokens: Tokens, found: list[Occurrence]) -> Iterator[tuple[int, int]]:
    """Yield the word and the offset of each place where a lesson or a taught phrase has an edge."""
    for occurrence in found:
        lesson = model.examples[occurrence.lesson]
        if occurrence.is_unsplit and lesson.labels:
            words, offsets = _places(lesson, occurrence, len(lesson.labels[0]))
            yield from zip(words[offsets > 0].tolist(), offsets[offsets > 0].tolist(), strict=True)

    stage = model.stages[-1]
    shown = model.examples.lessons.split_kinds - {ANYWHERE}
    kinds = shown | WORD_EDGES if len(stage.phrases.terms) else shown
    atoms = cut_tokens(tokens, find_cuts(tokens, kinds)) if kinds else tokens
    if atoms.pieces is None:
        return
    slots = stage.phrase_prior.match(Words.of(atoms), atoms.runs)
    is_span = (slots.reasons >= BY_LESSON) & (
        slots.labels[:, 0] != stage.numbers[stage.scheme.background or ""]
    )
    firsts = np.flatnonzero(is_span & (slots.bounds[:, 0] == 0))
    edges = np.stack([firsts, firsts + slots.bounds[firsts, 1]], axis=1)
    offsets = np.append(atoms.pieces.offsets, 0)[edges]
    for row in np.flatnonzero(offsets.any(axis=1)).tolist():
        inner = edges[row][offsets[row] > 0]
        places = list(
            zip(atoms.pieces.owners[inner].tolist(), atoms.pieces.offsets[inner].tolist(), strict=True)
        )
        allowed = WORD_EDGES if slots.reasons[firsts[row]] == BY_TERM else shown
        spellings = tokens.spell_some(tokens.types[atoms.pieces.owners[inner]])
        if all(allowed & kinds_at(word, offset) for word, (_, offset) in zip(spellings, places, strict=True)):
            yield from places
