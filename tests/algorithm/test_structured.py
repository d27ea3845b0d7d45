import math
import pickle

import numpy as np
import pytest
from scipy.spatial import distance

from spacy_sknn import StructuredKNN
from spacy_sknn.core.graph import END, START, Labelling

SEQUENCES = [[[0, 1], [5, 1]], [[1, 1], [6, 1], [7, 2]]]
LABELS = [["a", "b"], ["a", "b", "b"]]


def fitted(*settings, **options):
    return StructuredKNN(*settings, **options).fit(SEQUENCES, LABELS)


def test_the_graph_counts_what_each_edge_stores():
    graph = fitted().graph
    assert graph.nodes == (START, "a", "b", END)
    assert graph.edges == {(START, "a"): 2, ("a", "b"): 2, ("b", "b"): 1, ("b", END): 2}


def test_the_last_label_needs_an_edge_to_end():
    model = StructuredKNN().fit([[0, 0, 9]], ["aab"])
    assert model.decode([0, 0], n=5) == [Labelling(["a", "b"], 9.0)]


def test_a_sparse_edge_repeats_its_farthest():
    model = StructuredKNN(k=3).fit([[1], [4], [2], [2], [2], [50]], "aabbbb")
    assert model.decode([0], n=2) == [Labelling(["b"], 2.0), Labelling(["a"], 3.0)]


def test_empty_sequences_and_generators_are_ordinary_input():
    model = StructuredKNN().fit((iter(row) for row in [[], *SEQUENCES]), iter([[], *LABELS]))
    assert model.graph == fitted().graph
    assert model.predict(iter([[], np.array(SEQUENCES[1])])) == [[], LABELS[1]]
    assert model.decode([], n=2) == [Labelling([], 0.0)]


def test_the_model_keeps_its_own_copy_of_vectors():
    vectors = np.array([[[0.0]], [[9.0]]])
    model = StructuredKNN().fit(vectors, ["a", "b"])
    vectors[:] = 100
    assert model.decode([[8]]) == [Labelling(["b"], 1.0)]


def test_a_long_sequence_is_scanned_in_blocks():
    values = np.arange(1.0, 1501.0)
    model = StructuredKNN("canberra").fit([values], [["a"] * 1500])
    assert model.decode(values + 0.25)[0].cost == pytest.approx((0.25 / (2 * values + 0.25)).sum())


@pytest.mark.parametrize("name", ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"])
def test_boolean_metrics(name):
    stored, query = np.array([[1, 0, 1, 1, 0], [1, 1, 0, 1, 0]], dtype=bool)
    (path,) = StructuredKNN(name).fit([[stored]], ["a"]).decode([query])
    assert path.cost == pytest.approx(getattr(distance, name)(query, stored))


def test_proportional_vectors_are_at_jensenshannon_distance_zero():
    vectors = np.random.default_rng(0).random((50, 1, 4))
    model = StructuredKNN("jensenshannon").fit(vectors, [[index] for index in range(50)])
    assert model.predict(vectors * 3) == [[index] for index in range(50)]


@pytest.mark.parametrize(
    ("metric", "declared"),
    [("euclidean", False), ("mahalanobis", False), (math.dist, False), (math.dist, True)],
)
def test_pickle(metric, declared):
    model = fitted(metric, 2, true_metric=declared)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.graph == model.graph
    assert loaded.decode([[2, 2], [4, 4], [6, 1]]) == model.decode([[2, 2], [4, 4], [6, 1]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *[({"k": k}, f"k must be .* got {k!r}") for k in (0, -1, 1.5, "3", True, None)],
        ({"metric": "levenshtein"}, "no metric 'levenshtein'"),
        ({"metric": 3}, "metric must be .* got 3"),
        ({"metric": "cosine", "true_metric": True}, "true_metric describes a function"),
        ({"metric": math.dist, "true_metric": "no"}, "True or False, got 'no'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        StructuredKNN(**settings)


@pytest.mark.parametrize(
    ("sequences", "labels", "message"),
    [
        ([], [], "nothing to store"),
        ([[]], [[]], "nothing to store"),
        (SEQUENCES, LABELS[:1], "2 sequences but 1 label sequences"),
        (SEQUENCES, LABELS[::-1], r"2 elements in sequences\[0\] but 3 labels"),
        (SEQUENCES, [0, 1], r"label_sequences\[0\] must be a list .* got 0"),
        ([[1]], [[["a"]]], r"unhashable label \['a'\]"),
        ([[1]], [[END]], "END, which cannot be a label"),
        ([[1]], [[math.nan]], "nan, which cannot be a label"),
        ([[], [1, math.nan]], ["", "ab"], r"element 1 of sequences\[1\] contains NaN"),
        ([[[1, 2, 3]], [[1]]], ["a", "b"], r"sequences\[1\] has vectors of width 1, .* width 3"),
        ([[[1, 2], [1]]], ["ab"], "differ in width"),
        *[([[element]], ["a"], "real numbers.*pass a function") for element in ("1", 1j, None, [], [[1]])],
    ],
)
def test_a_failed_fit_names_the_cause_and_leaves_the_model_whole(sequences, labels, message):
    model = fitted()
    with pytest.raises(ValueError, match=message):
        model.fit(sequences, labels)
    assert model.decode([[0, 1], [5, 3]]) == [Labelling(["a", "b"], 2.0)]


def test_an_error_in_the_users_function_passes_through_and_leaves_the_model_whole():
    model = fitted(math.dist, true_metric=True)
    with pytest.raises(TypeError):
        model.fit([[[1, 2], None]], ["xy"])
    assert model.predict(SEQUENCES) == LABELS


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: StructuredKNN().predict([]), "not fitted"),
        (lambda: StructuredKNN().decode([1]), "not fitted"),
        (lambda: StructuredKNN().graph, "not fitted"),
        (lambda: fitted().decode(SEQUENCES[0], n=0), "n must be .* got 0"),
        (lambda: fitted().predict(SEQUENCES[0]), "width 1, .* width 2"),
        (lambda: fitted().decode([[0, 1], [math.inf, 1]]), "element 1 of the sequence contains NaN or inf"),
        (lambda: fitted().predict([SEQUENCES[0], [[0, 1]]]), r"no path of length 1 .* sequences\[1\]"),
        (lambda: fitted(lambda a, b: math.inf).predict(SEQUENCES), "no path of finite cost"),
        (lambda: fitted(lambda a, b: math.inf, true_metric=True), "returned inf .* finite"),
        (lambda: fitted("cosine").decode([[1, 1], [0, 0]]), "element 1 .* zero vector"),
        (lambda: StructuredKNN("cos").fit([[[0, 0]]], ["a"]), "element 0 .* zero vector"),
        (lambda: fitted("correlation"), r"element 0 of sequences\[1\] is a constant vector"),
        (lambda: fitted("jensenshannon").decode([[-1, 2], [1, 1]]), "negative value"),
        (lambda: fitted("dice").predict(SEQUENCES), "'dice' gives -"),
        (lambda: StructuredKNN("braycurtis").fit([[0]], ["a"]).decode([0]), "'braycurtis' gives nan"),
        (lambda: StructuredKNN("seuclidean").fit([[[1, 2], [3, 2]]], ["ab"]), "column 1 is constant"),
        (lambda: StructuredKNN("mahalanobis").fit([[[1, 2], [2, 4], [4, 8]]], ["abc"]), "only 1 of 2"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("value", [-1, math.nan, None, "far"])
def test_a_bad_distance_is_shown_with_its_elements(value, declared):
    with pytest.raises(ValueError, match=rf"returned {value!r} for \[0, 1\] and \["):
        fitted(lambda a, b: value, true_metric=declared).predict(SEQUENCES)
