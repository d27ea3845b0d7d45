"""`sknn export`: write a pipeline's labelled sentences as a corpus."""

from argparse import Namespace
from pathlib import Path

from ...bulk.stream import warn_dropped
from ...formats.write.corpus import OUTPUT_SUFFIXES
from ...pipeline.lookup import locate
from ...storage.examples_file import path_beside
from ...web.export import export
from ..components import load_components
from ..outputs import output_file, output_format, standard_output


def run(args: Namespace) -> None:
    format = output_format(args, OUTPUT_SUFFIXES, "jsonl")
    examples = path_beside(Path(locate(args.model)).resolve())
    if not examples.is_file():
        raise ValueError(f"a pipeline holds no sentence, and {examples.name} is not beside this one.")
    path = output_file(args, [examples])
    _, pipes = load_components(args, with_examples=True)
    warn_dropped("Output", export(examples, pipes, path or standard_output(), format))
