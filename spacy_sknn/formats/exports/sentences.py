"""Conversion of entries to sentences, from lists of tokens and labels or from text with offsets."""

import re
from collections.abc import Container, Iterator
from typing import Any

from ...doc.metadata import Origin
from ...errors import Option
from ..conllu import FEATS_PATTERN, find_cycle
from ..labels import first_non_ud, is_entity_label
from ..options import Options
from ..sentence import Sentence
from ..source import MAX_TOKENS, Source, brief
from ..text import size_problem
from .entities import add_spans
from .entry import LABEL_KEYS, SPAN_KEYS, TEXT_KEYS, WORD_KEYS, Entry, EntryError, Fields, errors_at
from .offsets import align_words
from .spans import is_span_list, named_label
from .tools import read_entries
from .versions import merge_versions

_NUMBER = re.compile(r"[0-9]{1,9}")
_LABELS_NAME = re.compile("label|tag|ner|entit", re.IGNORECASE)
_PER_WORD_KEYS = (*LABEL_KEYS, "ner", "spaces", "pos", "morphs", "lemmas", "deps", "sent_starts")


def parse(source: Source, options: Options, redundant: Container[int] = ()) -> Iterator[Sentence]:
    """Yield the sentences of a JSON or JSON Lines file, but for the entries at the `redundant` positions."""
    entries = (entry for i, entry in enumerate(read_entries(source, options)) if i not in redundant)
    preview = read_entries(source.dry_run(), options)
    return parse_entries(entries, preview, source, options)


def parse_entries(
    entries: Iterator[Entry], preview: Iterator[Entry], source: Source, options: Options
) -> Iterator[Sentence]:
    """Merge the entries of the same text, and yield a sentence for each entry that has words."""
    for entry in merge_versions(entries, preview, source):
        with errors_at(entry.number, source):
            sentence = _sentence(entry, source, options)
        if sentence.words:
            yield sentence
        else:
            source.dropped["entries without words"] += 1


def _sentence(entry: Entry, source: Source, options: Options) -> Sentence:
    """Convert one entry, with all its annotation."""
    fields = entry.fields
    word_keys = WORD_KEYS if options.word_column is None else (str(options.word_column),)
    text_keys = TEXT_KEYS if options.word_column is None else (str(options.word_column), "text")
    word_key = next((key for key in word_keys if isinstance(fields.get(key), list)), None)
    text_key = next((key for key in text_keys if isinstance(fields.get(key), str)), None)
    if word_key is None and text_key is None:
        word_key = next((key for key in text_keys if isinstance(fields.get(key), list)), None)
    if word_key is not None:
        _drop_blank_words(fields, word_key, source, options)
    tokens = None if word_key is None else fields[word_key]
    text = None if text_key is None else fields[text_key]
    words, spaces = _tokens(tokens, text, fields, options)
    source.choices["words"] = word_key or f"{text_key}, split by the tokenizer"
    if len(words) > MAX_TOKENS:
        raise source.too_long(entry.number, "Split it into several entries.")
    sentence = Sentence(words, [entry.number] * len(words), spaces, starts_document=True)
    sentence.has_own_tokens = tokens is not None
    sentence.origin = _origin(entry)
    # An annotation tool's entry may be a paragraph, so its sentence starts stay unknown.
    sentence.is_one_sentence = bool(tokens) and isinstance(tokens[0], str)  # type: ignore[index]
    if "sent_starts" in fields:
        sentence.sent_starts = _per_word(fields, "sent_starts", words, (bool,))
    if words and options.label_type != "none":
        spans = _add_labels(sentence, fields, tokens is not None, source, options)
        _add_grammar(sentence, fields)
        if spans is None and "answered" in fields:
            spans = []
        if spans is not None or "span_groups" in fields:
            add_spans(sentence, spans, entry, text, source, options)
    return sentence


def _origin(entry: Entry) -> Origin:
    """Return the record that an entry is from, its offset there, and its annotator, as far as it says."""
    fields = entry.fields
    meta = fields["meta"] if isinstance(fields.get("meta"), dict) else {}
    record = _name(fields.get("id", meta.get("id")))
    offset = fields.get("offset", meta.get("offset"))
    if type(offset) is not int or not 0 <= offset < 2**63:
        offset = None if record is None else 0
    annotator = fields.get("annotator") if entry.annotator is None else entry.annotator
    return Origin(record=record, offset=offset, annotator=_name(annotator))


def _name(value: Any) -> str | int | None:
    """Return the value if it can be an id or a name, and otherwise None."""
    if type(value) is int:
        return value if abs(value) < 2**63 else str(value)
    return value if isinstance(value, str) and value else None


def _drop_blank_words(fields: Fields, word_key: str, source: Source, options: Options) -> None:
    """Remove the empty tokens, and their values in each list that has one for every token."""
    tokens = fields[word_key]
    if "" not in tokens and None not in tokens:
        return
    has_spans = any(isinstance(fields.get(key), list) and _are_spans(fields[key]) for key in SPAN_KEYS)
    if "heads" in fields or (has_spans and fields.keys().isdisjoint((*TEXT_KEYS, "ner_tags"))):
        raise EntryError("a token is empty, and the heads or spans count it. Fill it in.")
    kept = [i for i, token in enumerate(tokens) if token not in ("", None)]
    source.dropped["blank words"] += len(tokens) - len(kept)
    for key in {word_key, str(options.label_column), *_PER_WORD_KEYS}:
        values: Any = fields.get(key)
        is_per_token = isinstance(values, list) and len(values) == len(tokens)
        if is_per_token and (key == word_key or not _are_spans(values)):
            fields[key] = [values[i] for i in kept]


def _are_spans(values: list | tuple) -> bool:
    return any(isinstance(value, list | tuple | dict) for value in values)


def _label_keys(fields: Fields, source: Source, options: Options) -> list[str]:
    """Return the keys of the fields that hold labels or spans."""
    if options.label_column is None:
        known = [key for key in dict.fromkeys((*LABEL_KEYS, *SPAN_KEYS)) if key in fields]
        if any(key in ("ner_tags", "tags", *SPAN_KEYS) for key in known):
            return known
        unknown = [key for key in fields if key not in known and _holds_entities(key, fields, source)]
        return known + unknown[:1]
    key = str(options.label_column)
    if key not in fields:
        source.dropped[f"labels of entries that have no {key!r}"] += 1
    return [key] if key in fields else []


def _holds_entities(key: str, fields: Fields, source: Source) -> bool:
    """Check whether a list under an unknown key has spans, or an entity label for each word."""
    values = fields[key]
    if not isinstance(values, list) or key == source.choices["words"]:
        return False
    if not values:
        return key in ("annotations", source.choices.get("spans under"))
    tokens = fields.get(source.choices["words"], ())
    is_labels = all(isinstance(value, str) and value != "0" and is_entity_label(value) for value in values)
    is_labels |= _LABELS_NAME.match(key) is not None and set(map(type, values)) == {int}
    return is_span_list(values) or (is_labels and len(values) == len(tokens))


def _add_labels(
    sentence: Sentence, fields: Fields, has_tokens: bool, source: Source, options: Options
) -> list | None:
    """Add each list of word labels to the sentence. Return the entry's spans, or None if it has no list."""
    spans: list | None = None
    is_chosen = options.label_column is not None
    for key in _label_keys(fields, source, options):
        values = fields[key]
        is_extra = not is_chosen and "ner_tags" in fields and key not in ("ner_tags", "tags", "upos", "xpos")
        if not isinstance(values, list | tuple):
            source.dropped[f"values of {key!r} that are not lists"] += 1
        elif _are_spans(values) or (not values and key not in ("ner_tags", "tags")):
            source.choices["spans under"] = key
            spans = [*(spans or ()), *values]
        elif not has_tokens:
            raise EntryError(f'{key!r} is {brief(values)}. Give [start, end, label] spans, or add "tokens".')
        elif is_extra and (key not in LABEL_KEYS or (key == "pos_tags" and int in map(type, values))):
            source.skipped[f"values of {key!r} beside 'ner_tags'"] += 1  # label_names are for ner_tags.
        else:
            sentence.labels[key] = _labels(_per_word(fields, key, sentence.words, (str, int)), key, options)
    return spans


def _tokens(
    tokens: list | None, text: str | None, fields: Fields, options: Options
) -> tuple[list[str], list[bool] | None]:
    """Return the words and their spaces, if known. An entry without tokens has its text tokenized."""
    if tokens is None:
        if text is None:
            cause = f'the entry has {brief(list(fields))}, but no "text" string or "tokens" list.'
            raise EntryError(f"{cause} Name its key with ", Option("word_column"), ".")
        if problem := size_problem(text):
            raise EntryError(f'{problem}. Split it, or give "tokens".')
        assert options.tokenizer is not None
        doc = options.tokenizer(text)
        found = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
        return found if doc.text == text else align_words(found[0], text) or found
    words: list = [token.get("text") if isinstance(token, dict) else token for token in tokens]
    for word, token in zip(words, tokens, strict=True):
        if not isinstance(word, str):
            raise EntryError(f"the token {brief(token)} is not a word. Make it a string.")
    if "spaces" in fields:
        return words, [bool(space) for space in _per_word(fields, "spaces", words, (bool,))]
    aligned = None if text is None else align_words(words, text)
    if aligned and aligned[0] != words:
        # Extra whitespace became tokens, for which a list of labels has no place.
        lists = (
            v for v in fields.values() if v is not tokens and isinstance(v, list) and len(v) == len(words)
        )
        if any(isinstance(values[0], str | int) for values in lists if values):
            aligned = None
    return aligned or (words, None)


def _per_word(fields: Fields, key: str, words: Any, types: tuple[type, ...]) -> list:
    """Return the list under `key`, after checking that it has a value of the right type for each word."""
    values = fields[key]
    if not isinstance(values, list) or len(values) != len(words):
        size = f"{len(values)} values" if isinstance(values, list) else "no list"
        raise EntryError(f"{key!r} has {size} for {len(words)} tokens. Give one each, null where unknown.")
    if wrong := [value for value in values if value is not None and type(value) not in types]:
        raise EntryError(f"{key!r} holds {brief(wrong[0])}. Give values of type {types[0].__name__}.")
    return values


def _labels(values: list, key: str, options: Options) -> list[str]:
    """Convert the values to labels, and look numbers up in `label_names`."""
    if (options.label_names or key.startswith("ner")) and all(map(_NUMBER.fullmatch, map(str, values))):
        is_outside = set(values) == {"0"} and not options.label_names  # People type the digit for O.
        values = values if is_outside else list(map(int, values))
    labels = (named_label(value, options.label_names, repr(key)) for value in values)
    return ["" if label in (None, "_") else label.strip() for label in labels]


def _add_grammar(sentence: Sentence, fields: Fields) -> None:
    """Validate and add the lists "pos", "morphs", "lemmas", "heads" and "deps"."""
    words = sentence.words
    for key in ("pos", "morphs", "lemmas", "deps"):
        if key in fields and (key != "deps" or "heads" in fields):
            setattr(sentence, key, [value or "" for value in _per_word(fields, key, words, (str,))])
    if wrong := first_non_ud(sentence.pos or ()):
        raise EntryError(f'{brief(wrong)} is not a Universal Dependencies tag. Put other sets under "tags".')
    for feats in sentence.morphs or ():
        if feats not in ("", "_") and not FEATS_PATTERN.fullmatch(feats):
            raise EntryError(f"'morphs' holds {brief(feats)}. Write features like Case=Nom|Number=Sing.")
    if "heads" in fields:
        heads = [
            i if head is None else head for i, head in enumerate(_per_word(fields, "heads", words, (int,)))
        ]
        if not all(0 <= head < len(words) for head in heads) or find_cycle(heads) >= 0:
            raise EntryError(f"'heads' is {brief(heads)}, not a tree. Count from 0; a root is its own head.")
        sentence.heads = heads
