import pytest
from helpers import bare, blank, sample, trained
from hypothesis import given
from hypothesis import strategies as st
from spacy import displacy
from spacy.tokens import Doc

from spacy_sknn.targets import hexatags
from spacy_sknn.targets.lifting import lift, lower


@st.composite
def trees(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 12)))))
    heads = {word: draw(st.sampled_from(order[:i] or [word])) for i, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


def roots_reached(heads):
    """Each word's root. A cycle would leave a word that is not its own head."""
    reached = list(heads)
    for _ in heads:
        reached = [heads[word] for word in reached]
    assert all(heads[word] == word for word in reached)
    return reached


def is_projective(heads):
    arcs = [sorted((word, head if head != word else -1)) for word, head in enumerate(heads)]
    return not any(a < c < b < d for a, b in arcs for c, d in arcs)


def is_legal(labels):
    depth = 0
    for label in labels:
        depth = dict(hexatags.moves(label)).get(depth)
    return depth == hexatags.FINAL


@given(trees())
def test_a_projective_tree_comes_back(heads):
    lifted, _ = lift(heads, ["x"] * len(heads))
    assert is_projective(lifted) and (lifted == heads) == is_projective(heads)
    labels = hexatags.encode(lifted)
    assert is_legal(labels)
    assert hexatags.decode(labels) == lifted


@given(st.lists(st.sampled_from(hexatags.LABELS), min_size=1, max_size=15), st.data())
def test_any_labels_give_one_tree_a_sentence(labels, data):
    relations = [data.draw(st.sampled_from(["a", "b", "a||b", "b||a", "a||a"])) for _ in labels]
    sentences = [sum(label[1] == "." for label in labels[:i]) for i in range(len(labels))]
    for heads in hexatags.decode(labels), lower(hexatags.decode(labels), relations):
        roots = roots_reached(heads)
        assert len(set(roots)) == len(set(sentences)) == len(set(zip(roots, sentences, strict=True)))


@pytest.fixture(scope="module")
def parser():
    return trained("sknn_parser")


WORDS = st.sampled_from(["The", "dog", "saw", "us", "in", ".", " ", "\n", "Zq"])


@given(st.lists(st.tuples(WORDS, st.sampled_from([None, None, True, False])), min_size=1, max_size=14))
def test_any_doc_is_parsed_within_its_known_boundaries(parser, tokens):
    nlp, pipe = parser
    words, starts = map(list, zip(*tokens, strict=True))
    doc = pipe(Doc(nlp.vocab, words=words, sent_starts=starts))
    roots = roots_reached([token.head.i for token in doc])
    for sentence in doc.sents:
        assert set(roots[sentence.start : sentence.end]) == {sentence.root.i}
        assert [token.dep_ == "ROOT" for token in sentence] == [token == sentence.root for token in sentence]
    for token, start in zip(doc[1:], starts[1:], strict=True):
        assert start is None or token.is_sent_start == start
    assert all(token.dep_ for token in doc)


def test_alternatives_are_whole_trees(parser):
    nlp, pipe = parser
    doc = nlp("The dog\nsaw us.")
    trees = [list(zip(tree.heads, tree.labels, strict=True)) for tree in pipe.n_best(doc, 4)]
    assert trees[0] == parse(doc) and len(set(map(tuple, trees))) == 4


def test_audit_speaks_of_heads():
    nlp, pipe = blank("sknn_parser", epochs=30)
    trees = [[1, 2, 2]] * 11 + [[2, 2, 2]]
    deps = ["det", "nsubj", "ROOT"]
    pipe.fit(
        [Doc(nlp.vocab, ["the", f"n{i}", "ran"], heads=heads, deps=deps) for i, heads in enumerate(trees)]
    )
    found = [(s.example_id, s.start, s.label, s.suggestion) for s in pipe.audit()]
    assert (11, 0, "head +2", "head +1") in found


def parse(doc):
    return [(token.head.i, token.dep_) for token in doc]


def test_a_crossing_arc_is_learned(parser):
    nlp, pipe = trained("sknn_parser")
    words, deps = ["A", "man", "came", "who", "sang"], ["det", "nsubj", "ROOT", "nsubj", "acl"]
    gold = Doc(nlp.vocab, words=words, heads=[1, 2, 2, 4, 1], deps=deps)
    pipe.learn([gold])
    assert parse(pipe(bare(gold))) == parse(gold)
    assert "acl" in pipe.labels and not any("|" in label for label in pipe.labels)


def test_a_partial_tree_is_counted_and_whitespace_is_no_part_of_one():
    nlp, pipe = blank("sknn_parser")
    partial = Doc(nlp.vocab, words=["a", "b", "c"], heads=[1, 1, None], deps=["x", "ROOT", None])
    spaced = Doc(nlp.vocab, words=["d", "\n", "e"], heads=[1, 2, 2], deps=["y", "dep", "ROOT"])
    with pytest.warns(UserWarning, match="skipped 3 of 5"):
        pipe.fit([partial, spaced])
    assert parse(nlp("d e")) == [(1, "y"), (1, "ROOT")]


def test_without_overwrite_a_whole_tree_stays():
    nlp, pipe = trained("sknn_parser", overwrite=False)
    odd = Doc(nlp.vocab, words=["The", "dog", "ran"], heads=[0, 0, 1], deps=["ROOT", "new", "det"])
    assert parse(pipe(odd.copy())) == parse(odd) != parse(pipe(bare(odd)))


def test_a_paragraph_gets_sentences_chunks_and_a_picture():
    nlp, pos = blank("sknn_pos")
    gold = sample("sknn_parser", nlp.vocab)
    pos.fit(gold)
    nlp.add_pipe("sknn_parser").fit(gold)
    doc = nlp(" ".join(some.text.strip() for some in gold[:3]))
    assert [sentence.text for sentence in doc.sents] == [some.text.strip() for some in gold[:3]]
    assert [chunk.text for chunk in doc.noun_chunks] == [
        c.text for some in gold[:3] for c in some.noun_chunks
    ]
    assert "nsubj" in displacy.render(doc)
