"""The steps that `annotate` and `select` share: learning the terms, and reading the unlabelled text."""

from argparse import Namespace
from typing import Any

from spacy.language import Language

from ..bulk.stream import Task, find_origins
from ..pipeline.component import SkNN
from ..web.pool import Pool
from ..web.reading import read_pool
from .inputs import with_stdin


def learn_new_terms(pipe: SkNN, terms: list[dict[str, Any]]) -> None:
    """Teach the terms that the component lacks, so that running a command again adds no duplicates."""
    held = {term.text.words[0]: term.labels for term in pipe.holder.model.examples.terms if term.text}
    wanted = {term["pattern"].strip(): term for term in terms}
    pipe.learn_terms(
        term
        for pattern, term in wanted.items()
        if held.get(pattern) != ((pipe.target.term_label(term["label"].strip()),),)
    )


def read_unlabelled(nlp: Language, args: Namespace) -> Pool:
    """Read the command's files into a pool of sentences."""
    options = {name: getattr(args, name) for name in ("format", "encoding", "word_column", "paragraphs")}
    return read_pool(find_origins(with_stdin(args.files, args)), Task(**options), nlp.tokenizer)
