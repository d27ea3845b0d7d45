"""`sknn explain`: show the neighbours behind each label."""

import os
import shutil
import sys
from argparse import Namespace
from itertools import islice

from spacy.language import Language
from spacy.tokens import Doc

from ...bulk.stream import Task, find_origins, read_items
from ...formats.text import size_problem
from ...views import explanation_page, explanation_table
from ..components import load_components
from ..console import progress
from ..inputs import attach_corpus, with_stdin
from ..outputs import output_file, output_format, write_text

MAX_TEXTS = 1000


def run(args: Namespace) -> None:
    format = output_format(args, {".html": "html", ".htm": "html", ".txt": "table"}, "table")
    path = output_file(args, [*args.text, *(args.corpus or ())])
    nlp, pipes = load_components(args, with_examples=True)
    if args.sequence and not any(len(pipe.target.schemes) > 1 for pipe in pipes):
        raise ValueError("--sequence is for the target parser.")
    attach_corpus(nlp, pipes, args)
    explanations = [
        pipe.explain(doc, sequence=args.sequence if len(pipe.target.schemes) > 1 else None)
        for doc in progress(nlp.pipe(_texts(nlp, args)), "explaining")
        for pipe in pipes
    ]
    if format == "html":
        write_text(explanation_page(explanations), path)
    else:
        on_screen = path is None and sys.stdout.isatty()
        width = shutil.get_terminal_size().columns if on_screen else None
        colour = on_screen and not os.environ.get("NO_COLOR")
        tables = "\n\n".join(explanation_table(e, width=width, colour=colour).rstrip() for e in explanations)
        print(tables) if on_screen else write_text(tables, path)


def _texts(nlp: Language, args: Namespace) -> list[str | Doc]:
    """Return the texts to explain: those of stdin or of one file, or else the arguments joined."""
    words = args.text or ["-"]
    texts: list[str | Doc]
    if len(words) == 1 and (words == ["-"] or os.path.isfile(words[0])):
        # With --corpus, the reading options describe the corpus and not this file.
        task = (
            Task()
            if args.corpus
            else Task(format=args.format, encoding=args.encoding, word_column=args.word_column)
        )
        origins = find_origins(with_stdin(words, Namespace(encoding=task.encoding)))
        texts = [text for text, _ in islice(read_items(nlp, origins, task), MAX_TEXTS + 1)]
    else:
        text = " ".join(words).strip()
        if problem := size_problem(text):
            raise ValueError(f"{problem}.")
        texts = [text] if text else []
    if not 0 < len(texts) <= MAX_TEXTS:
        raise ValueError(f"explain takes 1 to {MAX_TEXTS:,} texts, and got {'more' if texts else 'none'}.")
    return texts
