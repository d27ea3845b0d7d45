"""The pipeline and the annotated files that a command is given."""

from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..bulk.linking import linked
from ..formats.corpus import Corpus, read_corpus
from ..pipeline.lookup import load
from .console import progress, say, standard_input
from .parts import addressed_parts

if TYPE_CHECKING:  # Reading a corpus needs none of the model's imports.
    from ..pipeline.component import SkNN

Components = list[tuple[str, "SkNN"]]

_READING = (
    *("format", "encoding", "word_column", "label_column"),
    *("label_type", "label_names", "ignore", "misaligned"),
)


def load_ours(args: Namespace, *, with_examples: bool = False) -> tuple[Language, Components]:
    nlp = load(args.model, with_examples=with_examples)
    if not (ours := addressed_parts(nlp, args)):
        raise ValueError(f"{args.model} has no sknn component. Add one with sknn train --base {args.model}.")
    return nlp, ours


def reading_options(args: Namespace) -> dict[str, Any]:
    return {name: value for name in _READING if (value := getattr(args, name, None)) is not None}


def with_stdin(files: Sequence[str], args: Namespace) -> list[Any]:
    stdin = standard_input(args.encoding) if "-" in files else None
    return [stdin if file == "-" else file for file in files]


def blank_pipeline(lang: str | None, **options: Any) -> Language:
    lang = lang or "en"
    try:
        spacy.util.get_lang_class(lang)
    except (ImportError, AttributeError):
        raise ValueError(f"spaCy has no language {lang!r}. Give --lang a code such as de, or xx.") from None
    return spacy.blank(lang, **options)


def open_corpus(files: Sequence[str], nlp: Language, args: Namespace, **options: Any) -> Corpus:
    options = reading_options(args) | options
    return read_corpus(with_stdin(files, args), nlp.vocab, tokenizer=nlp.tokenizer, **options)


def read_docs(files: Sequence[str], nlp: Language, args: Namespace, **options: Any) -> list[Doc]:
    from ..storage.examples_corpus import is_examples_file, read_examples

    others = [file for file in files if not is_examples_file(file)]
    docs = []
    if others:
        corpus = open_corpus(others, nlp, args, **options)
        docs = [doc for doc, _ in progress(linked(corpus, corpus.with_originals()), "reading")]
    docs += [doc for file in files if is_examples_file(file) for doc in read_examples(file, nlp.vocab)]
    if not docs:
        raise ValueError(f"there are no sentences in {', '.join(files)}.")
    return docs


def attach_corpus(nlp: Language, ours: Components, args: Namespace) -> None:
    if args.corpus:
        docs = read_docs(args.corpus, nlp, args)
        for _, pipe in ours:
            if n_missing := pipe.attach(docs):
                say(f"{pipe.name}: --corpus lacks {n_missing:,} of the sentences that it learned.")
