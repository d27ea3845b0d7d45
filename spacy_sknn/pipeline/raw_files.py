"""Raw text from the files that a config or a command names."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..formats import read_corpus
from ..formats.discovery import CORPUS_SUFFIXES, Input, find_inputs
from ..formats.options import CONLLU_FIELDS
from ..formats.source import BYTE_ORDER_MARK, Source, suffix_of

_N_TELLING_LINES = 20  # A text that opens with this many lines of a few cells each may be a corpus.
_MOST_CELLS = 4


class RawFiles:
    """The lines of text files, and the unlabelled Docs of corpus files. Each pass reads them anew."""

    def __init__(self, paths: Input | Iterable[Input], nlp: Language, encoding: str = "utf-8") -> None:
        passed_over = Counter[str]()
        self._origins = find_inputs(paths, passed_over)
        self._nlp = nlp
        self._encoding = encoding
        for reason, n in passed_over.items():
            warnings.warn(f"Raw text: left out {reason}: {n:,}.", stacklevel=2)

    def __iter__(self) -> Iterator[str | Doc]:
        for origin in self._origins:
            if isinstance(origin, Path) and suffix_of(origin) in CORPUS_SUFFIXES - {".txt"}:
                yield from self._docs(origin)
            else:
                yield from _lines(Source(origin, self._encoding))

    def _docs(self, path: Path) -> Iterable[Doc]:
        return read_corpus(
            path,
            self._nlp.vocab,
            tokenizer=self._nlp.tokenizer,
            encoding=self._encoding,
            label_type="none",
            ignore=CONLLU_FIELDS,
            documents=True,
        )


def _lines(source: Source) -> Iterator[str]:
    """Yield the lines. A long one comes in parts."""
    opening = list(islice(filter(str.strip, source.preview_pieces()), _N_TELLING_LINES))
    widths = {len(line.split()) for line in opening}
    if len(opening) == _N_TELLING_LINES and len(widths) == 1 and max(widths) <= _MOST_CELLS:
        warnings.warn(
            f"{source.name} is read as raw text, a passage a line, but seems to have a word a line. If it is "
            "a corpus, give it the extension .conll.",
            stacklevel=2,
        )
    return (piece.lstrip(BYTE_ORDER_MARK) for piece in source.pieces())
