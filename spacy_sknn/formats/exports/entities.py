"""Conversion of an entry's spans to the entities and span groups of a sentence."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..labels import Scheme, iob2_spans, to_iob2
from ..options import Options, either
from ..sentence import Sentence
from ..source import Source, brief
from .entry import TEXT_KEYS, Entry, EntryError
from .offsets import TokenOffsets
from .spans import CharSpan, TokenSpan, char_spans, covers_own_text, is_whole, longest_first

SPANS_KEY = "sc"  # spaCy's default, and that of sknn_spans.
_OVERLAPPING = "kept only for the target spans, entities that overlap a longer one"


def add_spans(
    sentence: Sentence, items: list | None, entry: Entry, text: str | None, source: Source, options: Options
) -> None:
    """Align the entry's spans and span groups to the tokens, and add them to the sentence."""
    groups = entry.fields.get("span_groups", {})
    if not isinstance(groups, dict) or not all(isinstance(group, list) for group in groups.values()):
        raise EntryError(f"'span_groups' is {brief(groups)}. Give an object with a list of spans a key.")
    has_tags = "ner_tags" in sentence.labels
    offsets = _offsets(sentence, source, options)
    is_spelled = sentence.spaces is not None and text in (None, offsets.text)
    if has_tags and not (is_spelled or groups):
        return
    spans = char_spans(items, options.label_names) if items and not has_tags else []
    by_token = _from_token_indices(spans, items or [], offsets, entry, is_spelled) if spans else None
    if not is_spelled and (groups or (spans and by_token is None)):
        raise EntryError('character offsets need a "text" that the tokens spell. Correct one of them.')
    checked = {key: offsets.check(char_spans(group), False) for key, group in groups.items()}
    spans = offsets.check(by_token or spans, entry.counts_utf16)
    spans += [CharSpan(start, end, "") for start, end in entry.unknown]
    if "answered" in entry.fields:
        spans = _only_answered(spans, entry.fields["answered"], offsets.text, source)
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


def _from_token_indices(
    spans: list[CharSpan], items: list, offsets: TokenOffsets, entry: Entry, is_spelled: bool
) -> list[CharSpan] | None:
    """Convert spans that count tokens to characters. Return None if they cannot be said to count tokens.

    The spans' own texts decide. Without those, spans count tokens only if the entry has no text. Their end is
    then the last token under "ner", as in GLiNER, and the next token in an object.
    """
    if offsets.may_cut or (is_spelled and all(covers_own_text(span, offsets.text) for span in spans)):
        return None
    readings = {is_inclusive: offsets.from_indices(spans, is_inclusive) for is_inclusive in (False, True)}
    if any(span.text for span in spans):
        candidates = [spans, *readings.values()]
        return max(candidates, key=lambda found: sum(covers_own_text(span, offsets.text) for span in found))
    if not entry.fields.keys().isdisjoint(TEXT_KEYS):
        return None
    if "ner" in entry.fields:
        return readings[True]
    are_plain = all(isinstance(item, dict) and "token_start" not in item for item in items)
    return readings[False] if are_plain else None


def _only_answered(spans: list[CharSpan], stretches: Any, text: str, source: Source) -> list[CharSpan]:
    """Return the spans that touch an answered stretch, and a span without a label over each gap."""
    is_answered = bytearray(len(text))
    for stretch in stretches if isinstance(stretches, list) else [stretches]:
        is_pair = isinstance(stretch, list) and len(stretch) == 2 and all(map(is_whole, stretch))
        if not (is_pair and 0 <= (start := int(stretch[0])) <= (end := int(stretch[1])) <= len(text)):
            cause = f"'answered' holds {brief(stretch)}."
            raise EntryError(f"{cause} Give [start, end] pairs within the text's {len(text)} characters.")
        is_answered[start:end] = b"\1" * (end - start)
    kept = [span for span in spans if not span.label or any(is_answered[span.start : span.end])]
    source.dropped["spans outside the answered stretches"] += len(spans) - len(kept)
    return kept + [CharSpan(*gap.span(), "") for gap in re.finditer(b"\0+", is_answered)]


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
        source.changed[_OVERLAPPING] += len(labelled) - len(entities)
        sentence.span_groups.setdefault(SPANS_KEY, labelled + unknown_runs(labels))


def unknown_runs(labels: list[str]) -> list[TokenSpan]:
    """Return a span without a label for each run of unlabelled words, as a span group marks those."""
    runs = re.finditer(b"\0+", bytes(map(bool, labels)))
    return [TokenSpan(*run.span(), "") for run in runs]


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
