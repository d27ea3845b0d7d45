"""Reading JSON Lines: token lists with label lists, or text with character offsets."""

import json
import re
from collections.abc import Iterator
from typing import Any

from .conllu import FEATS_PATTERN, find_cycle
from .labels import check_pos
from .offsets import RecordError, TokenOffsets, char_span, spell
from .options import Options
from .sentence import Sentence
from .source import MAX_TOKENS, Lines, Source, brief
from .text import size_problem

_WORD_KEYS = ("tokens", "words")
_LABEL_KEYS = ("ner_tags", "tags", "labels", "pos_tags", "upos", "xpos")
_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Record = dict[str, Any]


def parse(lines: Lines, source: Source, options: Options) -> Iterator[Sentence]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            record = _load(line)
            if record.get("answer") in ("reject", "ignore"):
                source.dropped["records answered reject or ignore"] += 1
            elif (sentence := _sentence(record, number, source, options)).words:
                yield sentence
            else:
                source.dropped["records without words"] += 1
        except RecordError as error:
            raise source.error(number, str(error)) from None


def _load(line: str) -> Record:
    remedy = "JSONL has one whole JSON object on each line."
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise RecordError(
            f"{brief(line)} is not valid JSON ({getattr(error, 'msg', error)}). {remedy}"
        ) from None
    if not isinstance(record, dict):
        raise RecordError(f"{brief(line)} is not an object. {remedy}")
    if ("\\ud" in line or "\\uD" in line) and _HALF_CHARACTER.search(json.dumps(record, ensure_ascii=False)):
        raise RecordError("a \\u escape is half of a surrogate pair. Restore the character, or remove it.")
    return {key: value for key, value in record.items() if value is not None}


def _sentence(record: Record, number: int, source: Source, options: Options) -> Sentence:
    word_keys = _WORD_KEYS if options.word_column is None else (str(options.word_column),)
    text_keys = ("text", "data") if options.word_column is None else (str(options.word_column), "text")
    tokens = next((record[k] for k in word_keys if isinstance(record.get(k), list)), None)
    text = next((record[k] for k in text_keys if isinstance(record.get(k), str)), None)
    words, spaces = _tokens(tokens, text, record, options)
    if len(words) > MAX_TOKENS:
        raise source.too_long(number, "Split it into several records.")
    sentence = Sentence(words, [number] * len(words), spaces)
    # An annotation tool's record may be a paragraph, so its sentence starts stay unknown.
    sentence.is_one_sentence = bool(tokens) and isinstance(tokens[0], str)  # type: ignore[index]
    if "sent_starts" in record:
        sentence.sent_starts = _per_word(record, "sent_starts", words, (bool,))
    if options.label_type == "none":
        return sentence
    keys: tuple[str, ...] = (*_LABEL_KEYS, *_SPAN_KEYS)
    if options.label_column is not None:
        keys = (str(options.label_column),)
        if keys[0] not in record:
            source.dropped[f"labels of records that have no {keys[0]!r}"] += 1
    spans: list | None = None
    for key in (key for key in dict.fromkeys(keys) if key in record):
        values = record[key]
        if not isinstance(values, list):
            source.dropped[f"values of {key!r} that are not lists"] += 1
        elif any(isinstance(v, list | dict) for v in values) or (
            not values and key not in ("ner_tags", "tags")
        ):
            spans = (spans or []) + values
        elif tokens is None:
            raise RecordError(f'{key!r} is {brief(values)}. Give [start, end, label] spans, or add "tokens".')
        elif key == "pos_tags" and len(keys) > 1 and "ner_tags" in record and int in map(type, values):
            source.skipped["pos_tags given as numbers"] += 1  # label_names are those of ner_tags.
        else:
            sentence.labels[key] = _labels(_per_word(record, key, words, (str, int)), key, options)
    if spans is None and record.get("answer") == "accept":
        spans = []  # Prodigy leaves the key out when nothing was marked.
    _add_grammar(sentence, record, source)
    if "ner_tags" in sentence.labels:
        spans = None
    if spans is not None or "span_groups" in record:
        _add_spans(sentence, spans, record.get("span_groups", {}), text, source, options)
    return sentence


def _tokens(
    tokens: list | None, text: str | None, record: Record, options: Options
) -> tuple[list[str], list[bool] | None]:
    if tokens is None:
        if text is None:
            cause = f'the record has {brief(list(record))}, but no "text" string or "tokens" list.'
            raise RecordError(f"{cause} Name its key with word_column.")
        if problem := size_problem(text):
            raise RecordError(f'{problem}. Split it, or give "tokens".')
        doc = options.tokenizer(text)
        return [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    words: list = [token.get("text") if isinstance(token, dict) else token for token in tokens]
    for word, token in zip(words, tokens, strict=True):
        if not isinstance(word, str) or not word:
            raise RecordError(f"the token {brief(token)} is not a word. Make it a string that is not empty.")
    if "spaces" in record:
        return words, [bool(space) for space in _per_word(record, "spaces", words, (bool,))]
    spelling = None if text is None else spell(words, text)
    if spelling and spelling[0] != words:
        # Extra whitespace became tokens, for which a list of labels has no place.
        lists = (
            v for v in record.values() if v is not tokens and isinstance(v, list) and len(v) == len(words)
        )
        if any(isinstance(values[0], str | int) for values in lists if values):
            spelling = None
    return spelling or (words, None)


def _per_word(record: Record, key: str, words: Any, types: tuple[type, ...]) -> list:
    values = record[key]
    if not isinstance(values, list) or len(values) != len(words):
        size = f"{len(values)} values" if isinstance(values, list) else "no list"
        raise RecordError(f"{key!r} has {size} for {len(words)} tokens. Give one each, null where unknown.")
    if wrong := [value for value in values if value is not None and type(value) not in types]:
        raise RecordError(f"{key!r} holds {brief(wrong[0])}. Give values of type {types[0].__name__}.")
    return values


def _labels(values: list, key: str, options: Options) -> list[str]:
    names = options.label_names or ()
    for value in values:
        if isinstance(value, int) and not 0 <= value < len(names):
            known = (
                f"label_names has only {len(names)} names" if names else "numbers do not say what they mean"
            )
            raise RecordError(f"{key!r} holds {value}, but {known}. List the labels in order in label_names.")
    labels = (names[value] if isinstance(value, int) else value for value in values)
    return ["" if label in (None, "_") else label for label in labels]


def _add_grammar(sentence: Sentence, record: Record, source: Source) -> None:
    """The lists that `write_corpus` names after the arguments of spaCy's Doc."""
    words = sentence.words
    for key in ("pos", "morphs", "lemmas", "deps"):
        if key in record and (key != "deps" or "heads" in record):
            setattr(sentence, key, [value or "" for value in _per_word(record, key, words, (str,))])
    if sentence.pos:
        check_pos(sentence.pos, sentence.numbers, source, 'Put other tag sets under "tags".')
    for feats in sentence.morphs or ():
        if feats not in ("", "_") and not FEATS_PATTERN.fullmatch(feats):
            raise RecordError(f"'morphs' holds {brief(feats)}. Write features like Case=Nom|Number=Sing.")
    if "heads" in record:
        heads = [
            i if head is None else head for i, head in enumerate(_per_word(record, "heads", words, (int,)))
        ]
        if not all(0 <= head < len(words) for head in heads) or find_cycle(heads) >= 0:
            raise RecordError(f"'heads' is {brief(heads)}, not a tree. Count from 0; a root is its own head.")
        sentence.heads = heads


def _add_spans(
    sentence: Sentence, spans: list | None, groups: Any, text: str | None, source: Source, options: Options
) -> None:
    spaces = sentence.spaces or []
    spelt = "".join(word + " " * space for word, space in zip(sentence.words, spaces, strict=False))
    if sentence.spaces is None or text not in (None, spelt):
        if spans or groups:
            raise RecordError('character offsets need a "text" that the tokens spell. Correct one of them.')
        sentence.ents = None if spans is None else ["O"] * len(sentence.words)
        return
    offsets, skip = TokenOffsets(sentence.words, spaces), options.misaligned == "skip"
    reason = "spans with an offset inside a token"
    if spans is not None:
        sentence.ents, n_misaligned = offsets.entities([char_span(span, spelt) for span in spans], skip)
        source.dropped[reason] += n_misaligned
        source.skipped["repeated spans"] += len(spans) - len({char_span(span, spelt) for span in spans})
    if not isinstance(groups, dict) or not all(isinstance(group, list) for group in groups.values()):
        raise RecordError(f"'span_groups' is {brief(groups)}. Give an object with a list of spans a key.")
    for key, group in groups.items():
        located = [(*offsets.locate(s, skip), s.label) for s in (char_span(item, spelt) for item in group)]
        sentence.span_groups[key] = [(start, end, label) for start, end, whole, label in located if whole]
        source.dropped[reason] += len(located) - len(sentence.span_groups[key])
