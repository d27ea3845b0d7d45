"""The graph as DOT, SVG and a page."""

import shutil
import subprocess
from itertools import pairwise, product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn import StructuredKNN
from spacy_sknn.core.graph import END, START, UNKNOWN
from spacy_sknn.views import Graph, plain

AWKWARD = ['"]; x [label="', "</text><script>", "&amp;", "\\N\\", "a\nb\x00", "\u202eab", "東京", "START"]


def chain(labels):
    nodes = START, *labels, END
    return Graph(nodes, {edge: i + 1 for i, edge in enumerate(pairwise(nodes))})


def found(svg, tag):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(f".//{{*}}{tag}")]


@pytest.mark.parametrize("extra", [0, 20])
def test_labels_stay_text_in_both_drawings(extra):
    graph = chain([*AWKWARD, *range(extra)])
    assert set(map(plain, AWKWARD)) <= set(found(graph.to_svg(), "text"))
    assert bool(found(graph.to_svg(), "polyline")) == (not extra)
    assert "<script" not in graph.to_html() and " id=" not in graph._repr_html_()


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_labels_as_they_are():
    graph = chain(AWKWARD)
    svg = subprocess.run(["dot", "-Tsvg"], input=graph.to_dot().encode(), capture_output=True, check=True)
    expected = [plain(str(text)) for text in (*graph.nodes, *graph.edges.values())]
    assert sorted(found(svg.stdout, "text")) == sorted(expected)


@given(st.lists(st.text("aW語", max_size=50), max_size=11, unique=True), st.data())
def test_every_edge_is_drawn(labels, data):
    pairs = st.tuples(st.sampled_from([START, UNKNOWN, *labels]), st.sampled_from([*labels, END]))
    edges = data.draw(st.dictionaries(pairs, st.integers(1, 10**7), max_size=30))
    titles = found(Graph((START, *labels, UNKNOWN, END), edges).to_svg(), "title")[1:]
    assert sorted(titles) == sorted(f"{a} → {b}: {n:,}" for (a, b), n in edges.items())


def test_fifty_labels_fit_a_screen():
    labels = [f"TAG{i}" for i in range(50)]
    svg = Graph((START, *labels, END), dict.fromkeys(product(labels, labels[:28]), 5)).to_svg()
    assert [text for text in found(svg, "text") if text in labels] == labels * 2
    assert len(found(svg, "title")) == 1401
    assert all(float(ElementTree.fromstring(svg).get(side)) < 1000 for side in ("width", "height"))


def test_of_a_thousand_labels_the_rare_share_a_row_and_the_page_lists_all():
    graph = chain([f"L{i}" for i in range(1000)])
    svg = graph.to_svg()
    assert {"L999", "937 rarer labels"} <= set(found(svg, "text")) and len(svg) < 100_000
    counts = [int(title.split(": ")[1].replace(",", "")) for title in found(svg, "title")[1:]]
    assert sum(counts) == sum(graph.edges.values())
    assert graph.to_html().count("<bdi>") == graph.to_dot().count("->") == 1001


def test_a_structured_knn_has_the_same_pictures():
    graph = StructuredKNN().fit([[[0.0], [1.0], [1.1]]], [[1, "1", "1"]]).graph
    assert found(graph.to_svg(), "title")[1:].count("1 → 1: 1") == 2
