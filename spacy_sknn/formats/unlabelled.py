"""Unlabelled text from any input: records, or the Docs of a corpus without their labels."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .corpus import Corpus, read_corpus
from .discovery import Input
from .options import CONLLU_FIELDS
from .records import Reading, find_sources, is_corpus, records_of
from .source import Source


def unlabelled_corpus(source: Source, reading: Reading, vocab: Vocab, **options: Any) -> Corpus:
    """Open an input for which `is_corpus` is true, without its labels. `options` go to `read_corpus`."""
    return read_corpus(
        source.replay(),
        vocab,
        format=reading.format,
        encoding=reading.encoding,
        word_column=reading.word_column,
        label_type="none",
        ignore=CONLLU_FIELDS,
        **options,
    )


class RawText:
    """The lines of text files, the texts of records and the Docs of corpora. Each pass reads them anew."""

    def __init__(
        self,
        paths: Input | Iterable[Input],
        nlp: Language,
        encoding: str = "utf-8",
        text_column: int | str | None = None,
    ) -> None:
        self._reading = Reading(encoding=encoding, text_column=text_column, unit="line")
        self._sources = find_sources(paths, self._reading)
        self._nlp = nlp

    def __iter__(self) -> Iterator[str | Doc]:
        nlp = self._nlp
        for source in self._sources:
            if is_corpus(source, self._reading):
                yield from unlabelled_corpus(
                    source, self._reading, nlp.vocab, tokenizer=nlp.tokenizer, documents=True
                )
            else:
                yield from (record.text for record in records_of(source, self._reading, tidy=True))
