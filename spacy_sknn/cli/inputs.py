"""The pipeline and the annotated files that a command is given."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..bulk.pipelines import components, load
from ..bulk.stream import UNLABELLED
from ..formats import read_corpus
from ..pipeline.component import SkNN
from .console import progress, say, standard_input

Components = list[tuple[str, SkNN]]

_READING = (
    *("format", "encoding", "word_column", "label_column"),
    *("label_type", "label_names", "ignore", "misaligned"),
)


def load_ours(args: Namespace) -> tuple[Language, Components]:
    nlp = load(args.model)
    if not (ours := components(nlp, args.target)):
        raise ValueError(f"{args.model} has no sknn component. Add one with sknn train --base {args.model}.")
    return nlp, ours


def reading_options(args: Namespace) -> dict[str, Any]:
    return {name: value for name in _READING if (value := getattr(args, name, None)) is not None}


def with_stdin(files: Sequence[str], args: Namespace) -> list[Any]:
    stdin = standard_input(args.encoding) if "-" in files else None
    return [stdin if file == "-" else file for file in files]


def read_docs(files: Sequence[str], nlp: Language, args: Namespace, **options: Any) -> list[Doc]:
    options = reading_options(args) | options
    corpus = read_corpus(with_stdin(files, args), nlp.vocab, tokenizer=nlp.tokenizer, **options)
    if not (docs := list(progress(corpus, "reading"))):
        raise ValueError(f"there are no sentences in {', '.join(files)}.")
    return docs


def attach_corpus(nlp: Language, ours: Components, args: Namespace) -> None:
    if args.corpus:
        docs = read_docs(args.corpus, nlp, args, **UNLABELLED)
        for _, pipe in ours:
            if n_missing := pipe.attach(docs):
                say(f"{pipe.name}: --corpus lacks {n_missing:,} of the sentences that it learned.")
