"""Conversion of an entry's spans to the entities and span groups of a sentence."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..labels import Scheme, iob2_spans, to_iob2
from ..options import Options, either
from ..sentence import Sentence
from ..source import Source, brief
from .entry import Entry, EntryError
from .offsets import TokenOffsets
from .spans import CharSpan, TokenSpan, char_spans, longest_first

SPANS_KEY = "sc"  # spaCy's default, and that of sknn_spans.


def add_spans(
    sentence: Sentence, items: list | None, entry: Entry, text: str | None, source: Source, options: Options
) -> None:
    """Align the entry's spans and span groups to the tokens, and add them to the sentence."""
    groups = entry.fields.get("span_groups", {})
    if not isinstance(groups, dict) or not all(isinstance(group, list) for group in groups.values()):
        raise EntryError(f"'span_groups' is {brief(groups)}. Give an object with a list of spans a key.")
    has_tags = "ner_tags" in sentence.labels
    offsets = _offsets(sentence, source, options)
    if sentence.spaces is None or text not in (None, offsets.text):
        if groups or (items and not has_tags):
            raise EntryError('character offsets need a "text" that the tokens spell. Correct one of them.')
        if has_tags:
            return
    checked = {key: offsets.check(char_spans(group), False) for key, group in groups.items()}
    spans = []
    if items and not has_tags:
        spans = offsets.check(char_spans(items, options.label_names), entry.counts_utf16)
    if offsets.may_cut:
        offsets.cut([*spans, *(span for group in checked.values() for span in group)])
        sentence.words = offsets.words
        sentence.spaces = offsets.spaces
        sentence.numbers = [entry.number] * len(offsets.words)
    sentence.span_counts = offsets.counts
    for key, group in checked.items():
        sentence.span_groups[key] = [span for span in offsets.locate(group) if span.label]
    if items is not None and has_tags:
        _check_copies(sentence, items, entry, source, options)
    elif items is not None:
        _set_entities(sentence, offsets.locate(spans), "" if entry.is_partial else "O", source)


def _offsets(sentence: Sentence, source: Source, options: Options) -> TokenOffsets:
    """Return the offsets of the tokens. They may be cut unless the file gave them, or a value for each."""
    per_word = (sentence.pos, sentence.morphs, sentence.lemmas, sentence.heads, sentence.sent_starts)
    return TokenOffsets(
        sentence.words,
        sentence.spaces or [True] * len(sentence.words),
        source,
        may_cut=not (sentence.has_own_tokens or any(per_word)),
        is_strict=options.misaligned == "skip",
    )


def _set_entities(sentence: Sentence, spans: list[TokenSpan], outside: str, source: Source) -> None:
    """Set the entities and their ids. If spans overlap, all of them also become a span group."""
    n_words = len(sentence.words)
    labelled = [span for span in spans if span.label]
    entities = longest_first(labelled, n_words)
    labels = [outside] * n_words
    for start, end, label, _ in spans:
        if not label:
            labels[start:end] = [""] * (end - start)
    for start, end, label, _ in entities:
        labels[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    sentence.ents = labels
    _set_ids(sentence, entities)
    if len(entities) < len(labelled):
        source.dropped["entities that overlap a longer one"] += len(labelled) - len(entities)
        sentence.span_groups.setdefault(SPANS_KEY, labelled)


def _set_ids(sentence: Sentence, entities: list[TokenSpan]) -> None:
    """Give each word the id of its entity, if any entity has one."""
    if any(entity.kb_id for entity in entities):
        kb_ids = [""] * len(sentence.words)
        for start, end, _, kb_id in entities:
            kb_ids[start:end] = [kb_id] * (end - start)
        sentence.kb_ids = kb_ids


def _check_copies(sentence: Sentence, items: list, entry: Entry, source: Source, options: Options) -> None:
    """Raise an error if "ner_tags" and the spans give different entities, and else take the spans' ids.

    `write_corpus` writes both, and the user may have corrected only one.
    """
    tags = to_iob2(sentence.labels["ner_tags"], sentence.numbers, source, Scheme("entities", is_bare=True))
    offsets = _offsets(sentence, source.dry_run(), options)
    spans: list[CharSpan] | None = None
    with suppress(EntryError):
        spans = offsets.check(char_spans(items), entry.counts_utf16)
    is_sound = spans is not None and not offsets.counts.n_bad
    if not is_sound and "spaces" not in entry.fields:
        return  # Another program wrote it, and its offsets need not count characters.
    entities = longest_first(offsets.locate(spans or []), len(tags))
    if not is_sound or {entity[:3] for entity in entities} != _trimmed_entities(tags, sentence.words):
        key = source.choices["spans under"]
        cause = f"'ner_tags' and {key!r} give different entities. Say which is right with "
        raise EntryError(cause, *either("label_column", key, "ner_tags"))
    _set_ids(sentence, entities)


def _trimmed_entities(labels: list[str], words: Sequence[str]) -> set[tuple[Any, ...]]:
    """Return the start, end and type of each entity in IOB2 labels, without whitespace at its edges."""
    entities = set()
    for start, end, label in iob2_spans(labels):
        if inner := [i for i in range(start, end) if not words[i].isspace()]:
            entities.add((inner[0], inner[-1] + 1, label))
    return entities
