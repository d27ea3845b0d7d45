"""The reader of PubTator: a title, an abstract, and a line for each mention with its offsets and id."""

import re
from collections.abc import Iterator

from ..options import Options
from ..sentence import Sentence
from ..source import Source, brief
from .entry import Entry
from .sentences import parse_entries
from .spans import CharSpan, clean_id, covers_own_text

TITLE_LINE = re.compile(r"[^\s|]+\|t\|")
_PASSAGE = re.compile(r"([^\s|]+)\|([a-z]+)\|(.*)", re.DOTALL)
_MENTION = re.compile(r"([^\t]+)\t(\d{1,9})\t(\d{1,9})\t([^\t]*)\t([^\t]+)(?:\t([^\t]*))?(?:\t.*)?")
_RELATION = re.compile(r"[^\t]+\t[^\W\d][^\t]*\t[^\t]+\t[^\t]+(?:\t.*)?")


def parse(source: Source, options: Options) -> Iterator[Sentence]:
    """Yield each article as one text, with its entities."""
    return parse_entries(_entries(source), iter(()), source, options)


def _entries(source: Source) -> Iterator[Entry]:
    """Yield an entry for each article. A title line starts one."""
    start = 0
    article = None
    passages: list[str] = []
    spans: list[CharSpan] = []
    for number, line in source.lines():
        if passage := _PASSAGE.fullmatch(line):
            if passage[1] != article or passage[2] == "t":
                if article is not None:
                    yield _entry(start, article, passages, spans)
                start = number
                article = passage[1]
                passages = []
                spans = []
            passages.append(passage[3])
        elif mention := _MENTION.fullmatch(line):
            if mention[1] != article:
                cause = f"the mention is of article {brief(mention[1])}, but does not follow that one's text."
                raise source.error(number, f"{cause} Move it there.")
            spans.append(
                CharSpan(int(mention[2]), int(mention[3]), mention[5], mention[4], clean_id(mention[6]))
            )
        elif _RELATION.fullmatch(line):
            source.skipped["relations"] += 1
        elif line.strip():
            shapes = "'1|t|Title', '1|a|Abstract' or '1<tab>0<tab>5<tab>Title<tab>TYPE<tab>id'"
            raise source.error(number, f"{brief(line)} is not like PubTator's {shapes}.")
    if article is not None:
        yield _entry(start, article, passages, spans)


def _entry(number: int, article: str, passages: list[str], spans: list[CharSpan]) -> Entry:
    """Join the passages as the offsets count them, which is nearly always with one character between."""
    texts = (separator.join(filter(None, passages)) for separator in (" ", ""))
    text = max(texts, key=lambda text: sum(covers_own_text(span, text) for span in spans))
    return Entry(number, {"id": article, "text": text, "spans": [span._asdict() for span in spans]})
