"""The graph of transitions as DOT, as a picture and as a page."""

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from markupsafe import Markup

from ..core.graph import END, START, UNKNOWN, LabelGraph, Terminal
from .arrows import draw_arrows
from .evidence import is_bilou
from .matrix import draw_matrix
from .render import render, whole_page
from .text import plain

# Beyond either, arrows tangle and a matrix reads better.
MAX_ARROW_NODES = 10
MAX_ARROWS = 24


def _sorted(graph: LabelGraph) -> LabelGraph:
    """Sort the graph's labels alphabetically, with numbers by value and each span type together."""
    labels = [node for node in graph.nodes if not isinstance(node, Terminal)]
    spans = is_bilou(labels)

    def key(label: Hashable) -> Any:
        name = str(label)
        if spans:
            return name[2:], "BILUO".index(name[0])
        parts = re.split(r"([0-9]+)", name.casefold())
        return [(len(part) * (i % 2), part) for i, part in enumerate(parts)]

    nodes = START, *sorted(labels, key=key), *[UNKNOWN] * (UNKNOWN in graph.nodes), END
    rank = {node: i for i, node in enumerate(nodes)}
    return LabelGraph(
        nodes, dict(sorted(graph.edges.items(), key=lambda edge: [rank[end] for end in edge[0]]))
    )


def graph_dot(graph: LabelGraph) -> str:
    """Return the whole graph in Graphviz's DOT language, each edge labelled with its count."""
    graph = _sorted(graph)
    numbers = {node: i for i, node in enumerate(graph.nodes)}
    lines = ["digraph sknn {", "  rankdir=LR;", "  node [shape=box, style=rounded];"]
    for node, i in numbers.items():
        # Graphviz expands both \N and &amp; inside a quoted label.
        name = plain(str(node)).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        look = ", shape=ellipse, style=filled" if isinstance(node, Terminal) else ""
        lines.append(f'  n{i} [label="{name}"{look}];')
    lines += [f'  n{numbers[a]} -> n{numbers[b]} [label="{n}"];' for (a, b), n in graph.edges.items()]
    return "\n".join([*lines, "}", ""])


def graph_svg(graph: LabelGraph) -> str:
    """Draw the graph as SVG: with arrows if it is small, and otherwise as a matrix."""
    small = len(graph.nodes) <= MAX_ARROW_NODES and len(graph.edges) <= MAX_ARROWS
    return str((draw_arrows if small else draw_matrix)(_sorted(graph))) + "\n"


def graph_page(graph: LabelGraph) -> str:
    """Return a self-contained HTML page with the graph's picture and a list of every edge."""
    following = defaultdict(list)
    for (a, b), n in _sorted(graph).edges.items():
        following[a].append((str(b), n))
    body = render(
        "graph.html",
        picture=Markup(graph_svg(graph)),
        n_labels=sum(not isinstance(node, Terminal) for node in graph.nodes),
        n_edges=len(graph.edges),
        partial=UNKNOWN in graph.nodes,
        following=[(str(a), sorted(edges, key=lambda edge: -edge[1])) for a, edges in following.items()],
    )
    return whole_page("Which label follows which", body)


class Graph(LabelGraph):
    """The label transitions: `nodes`, and `edges` with their counts. It draws itself in a notebook."""

    def to_dot(self) -> str:
        """Format the graph for Graphviz.

        RETURNS (str): The graph in the DOT language, each edge labelled with its count.
        """
        return graph_dot(self)

    def to_svg(self) -> str:
        """Draw the graph: with arrows if it is small, and otherwise as a matrix.

        RETURNS (str): The SVG.
        """
        return graph_svg(self)

    def to_html(self) -> str:
        """Format the graph for a browser.

        RETURNS (str): A self-contained HTML page, with the picture and a list of every edge.
        """
        return graph_page(self)

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x: auto">{self.to_svg()}</div>'
