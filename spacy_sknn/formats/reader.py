"""The corpus reader for `spacy train` configs. spaCy imports this module through an entry point."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry


@registry.readers("spacy_sknn.Corpus.v1")
def create_reader(
    path: str | Path | list[str] | None,
    format: str | None = None,
    encoding: str = "utf-8",
    word_column: int | str | None = None,
    label_column: int | str | None = None,
    label_type: str | None = None,
    label_names: list[str] | None = None,
    ignore: list[str] | None = None,
    misaligned: str = "error",
    documents: bool = False,
) -> Callable[[Language], Iterable[Example]]:
    """Create a reader of Examples from corpus files.

    Both sides have the file's tokens. If it gives only text, both have the tokenizer's, and the reference's
    are also cut at the edges of its spans. The arguments are those of `read_corpus`.

    RETURNS (Callable[[Language], Iterable[Example]]): The reader. It raises ValueError if `path` is None.
    """

    def read(nlp: Language) -> Iterator[Example]:
        from .corpus import read_corpus
        from .sentence import unannotated

        if path is None:
            raise ValueError("spacy_sknn.Corpus.v1 has no path. Pass --paths.train and --paths.dev.")
        docs = read_corpus(
            path,
            nlp.vocab,
            format=format,
            encoding=encoding,
            word_column=word_column,
            label_column=label_column,
            label_type=label_type,
            label_names=label_names,
            ignore=ignore or (),
            misaligned=misaligned,
            documents=documents,
            tokenizer=nlp.tokenizer,
        )
        return (
            Example(unannotated(doc) if docs.files[-1].has_own_tokens else nlp.make_doc(doc.text), doc)
            for doc in docs
        )

    return read
