import re
from pathlib import Path

import numpy as np
import pytest

from spacy_sknn import StructuredKNN
from spacy_sknn.core.graph import END, START

DOCS = Path(__file__).parents[2] / "docs" / "structured-knn.md"


def differ(a, b):
    return float(a != b)


def test_a_class_is_the_cheapest_for_the_whole_sequence():
    model = StructuredKNN().fit_classes([[0, 0, 0], [10, 10, 10]], ["low", "high"])
    assert model.classify([[4, 4, 4, 10], [6, 6, 6, 0], [1]]) == ["high", "low", "low"]
    assert [path.cost for path in model.decode([4, 4, 4, 10], n=5)] == [18, 22]


@pytest.mark.parametrize("declared", [False, True])
def test_stages_follow_the_clusters_and_make_order_count(declared):
    sequences, classes = ["xxaaabbbxx", "xxxaabbbbxx", "xxbbbaaaxx", "xxbbaaaxxx"], ["ab", "ab", "ba", "ba"]
    queries = ["xaabbbbx", "xbbbbaax"]
    model = StructuredKNN(differ, true_metric=declared)
    assert [path.cost for path in model.fit_classes(sequences, classes).decode(queries[1], 2)] == [0, 0]
    assert model.fit_classes(sequences, classes, n_stages=4).classify(queries) == ["ab", "ba"]
    assert [label.stage for label in model.predict(queries)[0]] == [0, 1, 1, 2, 2, 2, 2, 3]


def test_stages_need_not_be_equally_long():
    model = StructuredKNN().fit_classes([[0] * 8 + [9] * 3, [0] * 7 + [9] * 3], "aa", n_stages=2)
    first, second = ("a", 0), ("a", 1)
    assert model.graph.edges == {
        (START, first): 2,
        (first, first): 13,
        (first, second): 2,
        (second, second): 4,
        (second, END): 2,
    }


def test_a_training_sequence_may_be_shorter_than_the_stages():
    model = StructuredKNN().fit_classes([[1], [1, 2, 3, 4, 5], [8, 9]], ["a", "a", "b"], n_stages=3)
    assert model.classify([[1], [8, 9], [1, 3, 5]]) == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.fit_classes([[1]], ["a"], n_stages=0), "n_stages must be .* got 0"),
        (lambda model: model.fit_classes([[1]], ["a", "b"]), "1 sequences but 2 classes"),
        (lambda model: model.fit_classes([[1], []], ["a", "b"]), r"sequences\[1\] is empty"),
        (lambda model: model.fit_classes([[1]], [["a"]]), r"classes\[0\] has the unhashable"),
        (lambda model: model.fit_classes([[np.nan]], ["a"]), "NaN"),
        (lambda model: model.classify([[]]), r"sequences\[0\] is empty"),
        (lambda model: model.classify([[1, 2]]), "no path of length 2 .* fewer stages"),
        (lambda model: StructuredKNN().fit([[1]], [["a"]]).classify([[1]]), "no classes.*fit_classes"),
    ],
)
def test_mistakes(call, message):
    model = StructuredKNN().fit_classes([[1, 2, 3, 4]], ["kept"], n_stages=3)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert model.classify([[1, 2, 3]]) == ["kept"]


def test_the_examples_in_the_docs_print_what_the_docs_say(capsys):
    page = DOCS.read_text(encoding="utf8")
    examples = re.findall(r"```python\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL)
    assert len(examples) == page.count("```python") == 3
    for code, output in examples:
        exec(code, {})
        assert capsys.readouterr().out == output
