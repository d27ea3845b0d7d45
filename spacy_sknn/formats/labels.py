"""What a column of labels holds, decided once for a file, and entities from any IOB-like scheme."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from .sentence import UD_TAGS, Sentence
from .source import Source, brief

_PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.IGNORECASE)
_OUTSIDE = ("O", "o")
_UNTYPED = ("B", "I")
_UNTYPED_LABEL = "ENTITY"
_ENOUGH_LABELS = 2000


def decide_types(sentences: Iterable[Sentence], source: Source) -> dict[str, str]:
    """The type of each label column. Reads on only while the rest could change the answer."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    n_words = 0
    for sentence in sentences:
        for name, labels in sentence.labels.items():
            counts[name].update(labels)
        n_words += len(sentence.words)
        if n_words >= _ENOUGH_LABELS:
            n_words = 0
            if counts and all(map(_is_settled, counts.values())):
                break
    types = {name: _type_of(column) for name, column in counts.items()}
    for name, column in counts.items():
        others = sorted(set(column) - UD_TAGS - {""})
        n_ud, n_others = (sum(column[tag] for tag in tags) for tags in (UD_TAGS, others))
        if types[name] == "tags" and n_ud > 9 * n_others:
            warnings.warn(
                f"{source.name}: the labels are Universal Dependencies tags except for {brief(others)}, so "
                "they set token.tag_ and not token.pos_. Correct those, or confirm with label_type='tags'.",
                stacklevel=2,
            )
    return types


def _is_settled(counts: Counter[str]) -> bool:
    n_telling = sum(n for label, n in counts.items() if label and label not in _OUTSIDE)
    return n_telling >= _ENOUGH_LABELS and _type_of(counts) != "pos"


def _type_of(counts: Counter[str]) -> str:
    labels = set(counts) - {""}
    if labels <= {*_OUTSIDE, *_UNTYPED, "-"}:
        return "entities"
    if labels <= UD_TAGS:
        return "pos"
    # A majority, so that one mistyped label is reported and does not turn a file's entities into tags.
    prefixed = {label for label in labels if _PREFIXED.fullmatch(label)}
    n_iob = sum(counts[label] for label in (*prefixed, *_OUTSIDE))
    n_other = sum(counts[label] for label in labels - {"-"}) - n_iob
    is_iob = any(label[0] in "BIbi" for label in prefixed) and n_iob >= n_other
    return "entities" if is_iob or not n_other else "tags"


def apply_labels(sentence: Sentence, types: dict[str, str], stated: str | None, source: Source) -> None:
    """Move the label columns to the annotation that each holds. `stated` is the user's `label_type`."""
    filled: dict[str, str] = {}
    for name, labels in sentence.labels.items():
        if not any(labels):
            continue
        kind = stated or types.get(name) or types.setdefault(name, _type_of(Counter(labels)))
        if kind != "none" and filled.setdefault(kind, name) != name:
            if kind == "pos" and "tags" not in filled and not stated:
                kind, filled["tags"] = "tags", name
            else:
                cause = f"{filled[kind]!r} and {name!r} both hold {kind}. Choose one with label_column."
                raise source.error(sentence.numbers[0], cause)
        if kind == "entities":
            sentence.ents = to_iob2(labels, sentence.numbers, source, bare=stated is not None)
        elif kind == "tags":
            sentence.tags = labels
        elif kind == "pos":
            check_pos(labels, sentence.numbers, source, "Read the column with label_type='tags'.")
            sentence.pos = labels
            sentence.tags = sentence.tags or labels


def check_pos(labels: Sequence[str], numbers: Sequence[int], source: Source, remedy: str) -> None:
    for label, number in zip(labels, numbers, strict=True):
        if label and label not in UD_TAGS:
            raise source.error(number, f"{brief(label)} is not a Universal Dependencies tag. {remedy}")


def to_iob2(labels: Sequence[str], numbers: Sequence[int], source: Source, bare: bool = False) -> list[str]:
    """IO, IOB1, IOB2, BIOES or BILOU as IOB2. With `bare`, PER is read as I-PER."""
    result = []
    inside = None
    for label, number in zip(labels, numbers, strict=True):
        if label in ("O", "o", "", "-"):
            result.append("O" if label in _OUTSIDE else "")
            inside = None
            continue
        if match := _PREFIXED.fullmatch(label):
            prefix, kind = match[1].upper(), match[2]
        elif label in _UNTYPED:
            prefix, kind = label, _UNTYPED_LABEL
        elif bare:
            prefix, kind = "I", label
        else:
            raise source.error(
                number,
                f"{brief(label)} stands among entity labels but is neither O nor like B-PER. "
                "Correct it, or read the column with label_type='tags'.",
            )
        result.append(f"I-{kind}" if prefix in "IMEL" and kind == inside else f"B-{kind}")
        inside = kind if prefix in "BIM" else None
    return result
