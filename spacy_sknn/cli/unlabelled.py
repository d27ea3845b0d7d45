"""The steps that `annotate` and `select` share: finding and reading the unlabelled text."""

import warnings
from argparse import Namespace

from spacy.language import Language

from ..formats.records import Reading, find_sources
from ..formats.source import Source
from ..web.pool import Pool
from ..web.reading import Splitting, read_entries
from .inputs import with_stdin


def find_unlabelled(nlp: Language, args: Namespace) -> tuple[list[Source], Reading, Splitting]:
    """Return the command's inputs, with the options for reading and splitting them."""
    names = ("format", "encoding", "text_column", "id_column", "word_column")
    reading = Reading(**{name: getattr(args, name) for name in names}, unit="file")
    splitting = Splitting(nlp.lang or "xx", args.paragraphs, getattr(args, "whole_records", False))
    return find_sources(with_stdin(args.files, args), reading), reading, splitting


def read_pool(nlp: Language, sources: list[Source], reading: Reading, splitting: Splitting) -> Pool:
    """Read the inputs into a pool of sentences, or raise ValueError if they have none."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* holds no text")
        entries = read_entries(sources, reading, splitting)
    if not entries:
        raise ValueError(f"there is no text in {sources[0].name}.")
    return Pool(entries, nlp.tokenizer)


def read_unlabelled(nlp: Language, args: Namespace) -> Pool:
    """Read the command's files into a pool of sentences."""
    return read_pool(nlp, *find_unlabelled(nlp, args))
