"""`sknn explain`: show the neighbours behind each label."""

import os
import shutil
import sys
from argparse import Namespace
from dataclasses import replace
from itertools import islice

from spacy.language import Language

from ...bulk.stream import Item, Task, read_items, tag_items, tokens_kept
from ...formats.records import find_sources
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
    items = _texts(nlp, args)
    with tokens_kept(nlp, active=items[0].has_own_tokens):
        explanations = [
            pipe.explain(doc, sequence=args.sequence if len(pipe.target.schemes) > 1 else None)
            for doc, _ in progress(tag_items(nlp, items), "explaining")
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


def _texts(nlp: Language, args: Namespace) -> list[Item]:
    """Return the texts to explain: those of stdin or of one file, or else the arguments joined."""
    words = args.text or ["-"]
    items: list[Item]
    if len(words) == 1 and (words == ["-"] or os.path.isfile(words[0])):
        # With --corpus, the reading options describe the corpus and not this file.
        task = Task(text_column=args.text_column, id_column=args.id_column)
        if not args.corpus:
            task = replace(task, format=args.format, encoding=args.encoding, word_column=args.word_column)
        sources = find_sources(with_stdin(words, Namespace(encoding=task.encoding)), task.reading())
        items = list(
            islice((item for item in read_items(nlp, sources, task) if len(item.text)), MAX_TEXTS + 1)
        )
    else:
        text = " ".join(words).strip()
        if problem := size_problem(text):
            raise ValueError(f"{problem}.")
        items = [Item(text, None)] if text else []
    if not 0 < len(items) <= MAX_TEXTS:
        raise ValueError(f"explain takes 1 to {MAX_TEXTS:,} texts, and got {'more' if items else 'none'}.")
    return items
