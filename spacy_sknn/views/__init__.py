"""Explanations and the graph of transitions, for a terminal, a browser or a notebook."""

from .explanation import Explanation
from .graphs import Graph, graph_dot, graph_page, graph_svg
from .page import explanation_fragment, explanation_page
from .table import explanation_table
from .text import display_width, plain

__all__ = [
    "Explanation",
    "Graph",
    "display_width",
    "explanation_fragment",
    "explanation_page",
    "explanation_table",
    "graph_dot",
    "graph_page",
    "graph_svg",
    "plain",
]
