"""`sknn list`: show a pipeline's examples, or write its terms in a form that --terms reads."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from ...core.results import LearnedExample
from ...formats.write.corpus import opened
from ...pipeline.component import SkNN
from ...pipeline.lookup import locate
from ...storage.examples_file import path_beside
from ..components import load_components
from ..console import print_json, print_table, say
from ..outputs import output_file, output_format

_SUFFIXES = {".txt": "table", ".json": "json", ".jsonl": "terms"}
_LABELS_WIDTH = 30  # The most characters of an example's labels that the table shows.

Row = tuple[str, LearnedExample]  # A component's name, and one of its examples.


def run(args: Namespace) -> None:
    format = output_format(args, _SUFFIXES, "table")
    kinds = args.kind or (["term"] if format == "terms" else ["lesson", "term"])
    if format == "terms" and set(kinds) != {"term"}:
        raise ValueError("a .jsonl file and --to terms hold only terms. sknn export writes the sentences.")
    file = path_beside(Path(locate(args.model)).resolve())
    path = output_file(args, [file])
    _, pipes = load_components(args, with_examples=True)
    if unknown := set(args.label or ()).difference(["O"], *(pipe.labels for pipe in pipes)):
        raise ValueError(f"{args.model} has no label {min(unknown)!r}.")
    rows = [(pipe.name, example) for pipe in pipes for example in _examples(pipe, kinds, args.label)]
    if n_missing := sum(example.text is None for _, example in rows):
        message = f"{n_missing:,} examples lack their text, which only {file.name} beside the pipeline holds."
        if format == "terms":
            raise ValueError(message)
        say(message)
    if args.search:
        rows = [row for row in rows if _has_text(row[1], args.search.casefold())]
    if not rows:
        say(f"No {' or '.join(kinds)} example is found.")
    if path is None:
        return _print(rows, format, len(pipes) > 1)
    with opened(path) as stream, redirect_stdout(stream):
        _print(rows, format, len(pipes) > 1)


def _examples(pipe: SkNN, kinds: Sequence[str], labels: Sequence[str] | None) -> list[LearnedExample]:
    """Return the component's examples of these kinds that have any of the labels, in order of id."""
    examples = (example for kind in dict.fromkeys(kinds) for example in pipe.examples(kind))
    wanted = (example for example in examples if not labels or not set(labels).isdisjoint(example.labels))
    return sorted(wanted, key=lambda example: example.id)


def _has_text(example: LearnedExample, folded: str) -> bool:
    return any(folded in text.casefold() for text in (example.text, example.entity_id) if text)


def _print(rows: Sequence[Row], format: str, names_component: bool) -> None:
    if format == "json":
        print_json([{"component": name, **vars(example)} for name, example in rows])
    elif format == "terms":
        for _, term in rows:
            fields: dict[str, object] = {"label": term.labels[0], "pattern": term.text, "id": term.entity_id}
            fields["case_sensitive"] = term.case_sensitive
            known = {key: value for key, value in fields.items() if value is not None}
            print(json.dumps(known, ensure_ascii=sys.stdout.isatty()))
    elif rows:
        header = ["component", "id", "kind", "labels", "entity id", "source", "text"]
        cells = [_cells(*row) for row in rows]
        shown = [i for i in range(not names_component, len(header)) if any(row[i] != "" for row in cells)]
        print_table([header[i] for i in shown], ([row[i] for i in shown] for row in cells))


def _cells(name: str, example: LearnedExample) -> list[str | int]:
    labels = ",".join(example.labels)
    if len(labels) > _LABELS_WIDTH:
        labels = f"{labels[: _LABELS_WIDTH - 1]}…"
    source = os.path.basename(example.source or "")
    text = " ".join((example.text or "").split())
    return [name, example.id, example.kind, labels, example.entity_id or "", source, text]
