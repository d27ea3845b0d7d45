"""`sknn graph`: draw the graph of label transitions."""

from argparse import Namespace

from ...pipeline.lookup import target_names
from ...views import graph_dot, graph_page, graph_svg
from ..components import load_components
from ..outputs import output_file, output_format, write_text

_SUFFIXES = {".dot": "dot", ".gv": "dot", ".svg": "svg", ".html": "html", ".htm": "html"}


def run(args: Namespace) -> None:
    draw = {"dot": graph_dot, "svg": graph_svg, "html": graph_page}[output_format(args, _SUFFIXES, "dot")]
    path = output_file(args)
    _, pipes = load_components(args)
    if len(pipes) > 1:
        raise ValueError(f"each target has its own graph. Choose one of {target_names(pipes)} with --target.")
    write_text(draw(pipes[0].graph), path)
