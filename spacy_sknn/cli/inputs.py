"""Reading the corpora and lists of terms that a command is given."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..bulk.linking import linked
from ..formats.corpus import Corpus, read_corpus
from ..formats.terms import read_terms
from .console import progress, say, standard_input

if TYPE_CHECKING:  # Reading a corpus needs none of the model's imports.
    from ..pipeline.component import SkNN


_TOKENIZED_KEY = "sknn_tokenized"
_READING = (
    "format",
    "encoding",
    "word_column",
    "label_column",
    "label_type",
    "label_names",
    "ignore",
    "misaligned",
)


def reading_options(args: Namespace) -> dict[str, Any]:
    """Return the reading options that are set, as keyword arguments for `read_corpus`."""
    return {name: value for name in _READING if (value := getattr(args, name, None)) is not None}


def with_stdin(files: Sequence[str], args: Namespace) -> list[Any]:
    """Replace each "-" among the files with stdin."""
    stdin = standard_input(args.encoding) if "-" in files else None
    return [stdin if file == "-" else file for file in files]


def blank_pipeline(lang: str | None, **options: Any) -> Language:
    """Create a blank pipeline for --lang, English by default."""
    lang = lang or "en"
    try:
        spacy.util.get_lang_class(lang)
    except (ImportError, AttributeError):
        raise ValueError(f"spaCy has no language {lang!r}. Give --lang a code such as de, or xx.") from None
    return spacy.blank(lang, **options)


def open_corpus(files: Sequence[str], nlp: Language, args: Namespace, **options: Any) -> Corpus:
    """Open corpus files for lazy reading. `options` override the command's reading options."""
    options = reading_options(args) | options
    return read_corpus(with_stdin(files, args), nlp.vocab, tokenizer=nlp.tokenizer, **options)


def read_docs(
    files: Sequence[str], nlp: Language, args: Namespace, *, takes_terms: bool = False, **options: Any
) -> list[Doc]:
    """Read corpus files and examples files into Docs. Raise ValueError if they hold no sentences.

    takes_terms: whether the caller reads the terms of the examples files, which may then hold nothing else.
    """
    from ..storage.examples_corpus import is_examples_file, read_examples

    others = [file for file in files if not is_examples_file(file)]
    docs = []
    if others:
        corpus = open_corpus(others, nlp, args, **options)
        docs = [doc for doc, _ in progress(linked(corpus, _marked(corpus)), "reading")]
    for file in filter(is_examples_file, files):
        docs += read_examples(file, nlp.vocab, warn_of_terms=not takes_terms)
    if not docs and (others or not takes_terms):
        raise ValueError(f"there are no sentences in {', '.join(files)}.")
    return docs


def _marked(corpus: Corpus) -> Iterator[tuple[Doc, None]]:
    """Yield the corpus's Docs, marked for `has_own_tokens`."""
    for doc in corpus:
        if not corpus.files[-1].has_own_tokens:
            doc.user_data[_TOKENIZED_KEY] = True
        yield doc, None


def has_own_tokens(doc: Doc) -> bool:
    """Return whether the file of a Doc from `read_docs` gave its tokens, and not only text and offsets."""
    return _TOKENIZED_KEY not in doc.user_data


def attach_corpus(nlp: Language, pipes: "list[SkNN]", args: Namespace) -> None:
    """Give the components the text of their training set from --corpus, if that is given."""
    if args.corpus:
        docs = read_docs(args.corpus, nlp, args)
        for pipe in pipes:
            if n_missing := pipe.attach(docs):
                say(f"{pipe.name}: --corpus lacks {n_missing:,} of the sentences that it learned.")


def read_given_terms(args: Namespace) -> list[dict[str, Any]]:
    """Read the files of --terms, as EntityRuler patterns."""
    from ..storage.examples_corpus import is_examples_file
    from ..storage.examples_stores import read_stores, stored_terms

    if args.term_label and not args.terms:
        raise ValueError("--term-label names the label of a plain list of terms. Give the list with --terms.")
    files = with_stdin(args.terms or (), args)
    options = {
        "label": args.term_label,
        "encoding": args.encoding,
        "term_column": args.term_column,
        "label_column": args.term_label_column,
        "id_column": args.term_id_column,
    }
    terms = []
    for file in files:
        if isinstance(file, str) and is_examples_file(file):
            # Their sources are dropped, or they would pass for an edited copy of those files.
            stores = read_stores(file).items()
            terms += [term | {"source": None} for pair in stores for term in stored_terms(*pair)]
            continue
        own = read_terms(file, **options)
        for term in (
            own if args.term_column is not None else ()
        ):  # Each column of a sheet is a list of its own.
            term["source"] += (args.term_column,)
        terms += own
    return terms
