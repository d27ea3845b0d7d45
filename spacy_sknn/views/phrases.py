"""Descriptions of how a word or a name was labelled in the training data, for the table and the page."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..core.results import JOINT, PART_OF_A_SPAN, EntityLink, LabelCount, Phrase, TokenExplanation
from .evidence import doubtful, is_bilou, shown

MAX_COUNTS = 4  # Labels named for each source.
SOURCES = {"term": "terms", "lesson": "lessons", "corpus": "training set"}
EXAMPLES = {"term": "term", "lesson": "lesson", "corpus": "example"}
DECISIONS = {
    "term": "A term decided the label.",
    "phrase": "A lesson with the same words decided the label.",
    "document": "Other mentions in the document decided the label.",
    "lesson": "This very sentence was taught.",
    "base": "Another component decided the label.",
}


def by_phrase(tokens: Iterable[TokenExplanation]) -> Iterator[list[TokenExplanation]]:
    """Group the tokens by their phrase, leaving out whitespace. A word without a phrase stands alone."""
    words = (token for token in tokens if token.reason != "whitespace")
    for phrase, group in groupby(words, key=lambda token: token.phrase):
        if phrase:
            yield list(group)
        else:
            yield from ([token] for token in group)


def is_remarkable(tokens: list[TokenExplanation]) -> bool:
    """Return whether a phrase is doubtful, corrected, a new name, has an id, or lacks its usual label."""
    if any(doubtful(token) or token.reason in ("phrase", "document", "term") for token in tokens):
        return True
    first = tokens[0]
    if first.link:
        return True
    if first.phrase is None or first.reason != "search":
        return False
    in_span = first.label != "O" and is_bilou([first.label])
    if not first.phrase.counts:
        return in_span
    usual = first.phrase.counts[0].label
    return usual != first.label and not (in_span and usual == first.label.rpartition(JOINT)[2][2:])


def shows_counts(tokens: list[TokenExplanation]) -> bool:
    """Return whether a phrase is remarkable, is a name, or has been one. A confident label may be wrong."""
    first = tokens[0]
    if is_remarkable(tokens):
        return True
    if first.phrase is None or not is_bilou([first.label]):
        return False
    return first.label != "O" or any(
        count.label not in ("O", PART_OF_A_SPAN) for count in first.phrase.counts
    )


def summary(phrase: Phrase) -> str:
    """Describe a phrase's counts, such as `"Jordan" in lessons: PER ×1; in training set: LOC ×12.`"""
    parts = []
    for source, group in groupby(phrase.counts, key=lambda count: count.source):
        counts = list(group)
        labels = list(map(_count_summary, counts[:MAX_COUNTS]))
        if len(counts) > MAX_COUNTS:
            labels.append(f"{len(counts) - MAX_COUNTS:,} more")
        parts.append(f"in {SOURCES[source]}: {', '.join(labels)}")
    return f'"{shown(phrase.text)}" {"; ".join(parts) or "was never seen"}.'


def _count_summary(count: LabelCount) -> str:
    """Describe one label's count, such as `LOC ×1 (term 303)`."""
    ids = ", ".join(f"term {term_id}" for term_id in count.term_ids[:MAX_COUNTS])
    return f"{shown(count.label)} ×{count.count:,}" + f" ({ids})" * bool(ids)


def link_summary(link: EntityLink) -> str:
    """Describe an id, such as `The id Q1 is that of "Port Alden" in term 3 (82% alike).`"""
    name = f'"{shown(link.name)}"' if link.name else "the same name" if link.similarity == 1 else "a name"
    number = "" if link.example_id is None else f" {link.example_id}"
    place = f"{EXAMPLES[link.source]}{number}" if number else f"the {SOURCES[link.source]}"
    likeness = f" ({link.similarity:.0%} alike)" if link.similarity < 1 else ""
    definition = f'It stands for "{shown(link.long_form)}". ' if link.long_form else ""
    return f"{definition}The id {shown(link.entity_id)} is that of {name} in {place}{likeness}."


def decision(tokens: list[TokenExplanation]) -> str:
    """Say what decided the label, or return "" if the search alone did."""
    return next((DECISIONS[token.reason] for token in tokens if token.reason in DECISIONS), "")


def examples(phrase: Phrase, most: int) -> list[LabelCount]:
    """Return for each label, up to `most` of them, the first count that has a sentence to quote."""
    found: dict[str, LabelCount] = {}
    for count in phrase.counts:
        if count.example:
            found.setdefault(count.label, count)
    return list(found.values())[:most]
