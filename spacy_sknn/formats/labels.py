"""Detection of what a label column holds, and conversion of IOB-like schemes to IOB2."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import Option
from .exports.spans import clean_label
from .options import either
from .sentence import UD_TAGS, Sentence
from .source import Source, brief

PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(.+)[-_]([BIESLU])")
_OUTSIDE = ("O", "o", "0")  # People type the digit for the letter.
_OUTSIDE_WORDS = ("other", "others", "outside", "out", "none")
_UNTYPED = ("B", "I")
_UNTYPED_LABEL = "ENTITY"
_BARE_TYPE = re.compile(r"[^\W\d_][\w .:/&-]+")
_ENOUGH_LABELS = 2000


class Scheme(NamedTuple):
    """The way to read a column of labels."""

    type: str  # "entities", "tags" or "pos".
    outside: str = "O"  # The label of words outside entities.
    is_bare: bool = False  # Entity types may come without a prefix.
    has_suffixes: bool = False  # The labels are like PER-B.


def is_entity_label(label: str) -> bool:
    """Check whether the label is O, a lone B or I, or a prefixed type such as B-PER."""
    return label in _OUTSIDE or label in _UNTYPED or PREFIXED.fullmatch(label) is not None


def scheme_of(counts: Counter[str]) -> Scheme:
    """Infer a column's scheme from the counts of its labels."""
    labels = set(counts) - {"", "_"}
    if labels <= {"O", "o", *_UNTYPED, "-"}:
        return Scheme("entities")
    if labels <= UD_TAGS:
        return Scheme("pos")
    labels.discard("-")
    outside = _outside_label(counts)
    prefixed = {label for label in labels if PREFIXED.fullmatch(label)}
    others = labels - prefixed - {outside, *_OUTSIDE}
    n_iob = sum(counts[label] for label in labels - others)
    n_other = sum(counts[label] for label in others)
    # A majority, so that one mistyped label is reported and does not turn a file's entities into tags.
    has_starts = any(label[0] in "BIbi" for label in prefixed)
    if (has_starts and n_iob >= n_other) or (prefixed and not others):
        return Scheme("entities", outside)
    has_iob_endings = counts["O"] and {"B", "I"} <= {label[-1] for label in others}
    if has_iob_endings and not prefixed and all(map(_SUFFIXED.fullmatch, others)):
        return Scheme("entities", outside, has_suffixes=True)
    is_mostly_outside = counts[outside] >= max(counts[label] for label in labels)
    if others and is_mostly_outside and all(map(_BARE_TYPE.fullmatch, others)):
        return Scheme("entities", outside, is_bare=True)
    return Scheme("tags", outside)


def _outside_label(counts: Counter[str]) -> str:
    """Return the label of words outside entities. A word such as OTHER counts only if there is no O."""
    letters = [label for label in _OUTSIDE if counts[label]]
    words = [label for label in counts if label.lower() in _OUTSIDE_WORDS]
    return max(letters or words, key=counts.__getitem__, default="O")


def decide_schemes(sentences: Iterable[Sentence], stated: str | None, source: Source) -> dict[str, Scheme]:
    """Choose the scheme of each label column, once for a file. `stated` is the user's `label_type`."""
    columns = _count_labels(sentences)
    found = {name: scheme_of(counts) for name, counts in columns.items() if counts.keys() - {""}}
    has_prefixed = any(scheme.type == "entities" and not scheme.is_bare for scheme in found.values())
    schemes = {}
    for name, scheme in found.items():
        counts = columns[name]
        if scheme.is_bare and has_prefixed:
            scheme = Scheme("tags", scheme.outside)
        if stated:
            scheme = scheme._replace(type=stated, is_bare=True)
        else:
            _warn_if_ambiguous(scheme, counts, source)
        reading = f"entities, with {scheme.outside} for other words"
        source.choices[f"labels in {name}"] = reading if scheme.type == "entities" else scheme.type
        schemes[name] = scheme
    return schemes


def _count_labels(sentences: Iterable[Sentence]) -> dict[str, Counter[str]]:
    """Count the labels in each column, and stop once more of them could not change its scheme."""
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
    return counts


def _is_settled(counts: Counter[str]) -> bool:
    """Check whether there are enough labels to decide. One more label can always turn "pos" into "tags"."""
    n_informative = sum(n for label, n in counts.items() if label and label not in _OUTSIDE)
    return n_informative >= _ENOUGH_LABELS and scheme_of(counts).type != "pos"


def _warn_if_ambiguous(scheme: Scheme, counts: Counter[str], source: Source) -> None:
    """Warn if the labels suggest that the user meant another scheme."""
    others = sorted(set(counts) - UD_TAGS - {""})
    n_missing = counts[""] + counts["-"]
    n_ud = sum(counts[tag] for tag in UD_TAGS)
    n_others = sum(counts[label] for label in others)
    if scheme.type == "tags" and n_ud > 9 * n_others:
        source.warn(
            f"the labels are Universal Dependencies tags except for {brief(others)}, so they set "
            "token.tag_ and not token.pos_. Correct those, or confirm with ",
            Option("label_type", "tags"),
            ".",
        )
    elif scheme.type == "tags" and all(label.isdecimal() for label in counts if label):
        source.warn(
            "the labels are numbers, so they are read as tags. List the labels that they stand for in ",
            Option("label_names"),
            ", or confirm with ",
            Option("label_type", "tags"),
            ".",
        )
    elif scheme.is_bare:
        source.warn(
            f"the labels have no B- or I-, so they are read both as entities, with {scheme.outside} for "
            "other words, and as tags. Choose with ",
            *either("label_type", "entities", "tags"),
        )
    elif scheme.type == "entities" and not counts[scheme.outside] and n_missing > counts.total() / 2:
        source.warn(
            "most words have no label, and none has O. A word without a label teaches nothing, "
            "so write O for those that are outside entities."
        )


def apply_labels(sentence: Sentence, schemes: dict[str, Scheme], stated: str | None, source: Source) -> None:
    """Set the sentence's tags, parts of speech or entities from its label columns."""
    filled: dict[str, str] = {}
    for name, labels in sentence.labels.items():
        if not any(labels):
            continue
        if not "".join(labels).isascii():
            labels = list(map(clean_label, labels))
        if name not in schemes:
            schemes[name] = Scheme(stated, is_bare=True) if stated else scheme_of(Counter(labels))
        scheme = schemes[name]
        kind = scheme.type
        if kind == "pos" and kind in filled and "tags" not in filled and not stated:
            kind = "tags"
        if filled.setdefault(kind, name) != name:
            first = filled[kind]
            cause = f"{first!r} and {name!r} both hold {kind}. Choose with "
            raise source.error(sentence.numbers[0], cause, *either("label_column", first, name))
        if kind == "tags":
            sentence.tags = labels
        elif kind == "entities":
            sentence.ents = to_iob2(labels, sentence.numbers, source, scheme)
        elif wrong := first_non_ud(labels):
            cause = f"{brief(wrong)} is not a Universal Dependencies tag. Read the column with "
            raise source.error(
                sentence.numbers[labels.index(wrong)], cause, Option("label_type", "tags"), "."
            )
        else:
            sentence.pos = labels
        if kind == "pos" or (scheme.is_bare and not stated):
            sentence.tags = sentence.tags or labels


def report_lookalikes(counts: Counter[str], source: Source) -> None:
    """Warn of labels that differ only in case or in final punctuation, such as LOC and loc."""
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for label, _ in counts.most_common():
        if any(map(str.isalpha, label)):
            spellings[unicodedata.normalize("NFKC", label).casefold().rstrip(".,;")].append(label)
    if groups := [labels for labels in spellings.values() if len(labels) > 1]:
        named = "; ".join(" and ".join(f"{x!r} ({counts[x]:,})" for x in labels) for labels in groups[:3])
        source.warn(f"{named} are learned as different labels. If they are one, spell them alike.")


def first_non_ud(labels: Sequence[str]) -> str | None:
    """Return the first label that is not a Universal Dependencies tag, or None."""
    return next((label for label in labels if label and label not in UD_TAGS), None)


def iob2_spans(labels: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and type of each entity in IOB2 labels."""
    for start, label in enumerate(labels):
        if label[:1] == "B":
            end = start + 1
            while end < len(labels) and labels[end][:1] == "I":
                end += 1
            yield start, end, label[2:]


def to_iob2(labels: Sequence[str], numbers: Sequence[int], source: Source, scheme: Scheme) -> list[str]:
    """Convert IO, IOB1, IOB2, BIOES or BILOU labels to IOB2. In a bare scheme, PER is read as I-PER."""
    result = []
    inside = None
    outside = {*_OUTSIDE, scheme.outside}
    for label, number in zip(labels, numbers, strict=True):
        if label in outside or label in ("", "-"):
            result.append("O" if label in outside else "")
            inside = None
            continue
        if scheme.has_suffixes and (match := _SUFFIXED.fullmatch(label)):
            kind, prefix = match.groups()
        elif match := PREFIXED.fullmatch(label):
            prefix = match[1].upper()
            kind = match[2]
        elif label in _UNTYPED:
            prefix = label
            kind = _UNTYPED_LABEL
        elif scheme.is_bare:
            prefix = "I"
            kind = label
        else:
            raise source.error(
                number,
                f"{brief(label)} stands among entity labels but is neither O nor like B-PER. Correct it. "
                "If it is an entity type, read the column with ",
                Option("label_type", "entities"),
                ".",
            )
        result.append(f"I-{kind}" if prefix in "IMEL" and kind == inside else f"B-{kind}")
        inside = kind if prefix in "BIM" else None
    return result
