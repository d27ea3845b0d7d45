"""`sknn graph`."""

from argparse import Namespace

from ...views import graph_dot, graph_page, graph_svg
from ..inputs import load_ours
from ..outputs import output_file, output_format, write_text

_SUFFIXES = {".dot": "dot", ".gv": "dot", ".svg": "svg", ".html": "html", ".htm": "html"}


def run(args: Namespace) -> None:
    draw = {"dot": graph_dot, "svg": graph_svg, "html": graph_page}[output_format(args, _SUFFIXES, "dot")]
    path = output_file(args)
    _, ours = load_ours(args)
    if len(ours) > 1:
        names = ", ".join(target for target, _ in ours)
        raise ValueError(f"each target has its own graph. Choose one of {names} with --target.")
    write_text(draw(ours[0][1].graph), path)
