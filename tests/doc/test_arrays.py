import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy import attrs
from spacy.tokens import Doc

from spacy_sknn.doc import arrays
from spacy_sknn.doc.arrays import layout_holds, read_columns, write_columns

NLP = spacy.blank("en")
EVERY = sorted(attrs.IDS.values())
TEXTS = st.lists(st.text("aÉ字 \n.", max_size=60), min_size=1, max_size=4)


def test_this_spacy_has_the_layout():
    assert layout_holds()


@pytest.mark.parametrize(
    ("name", "value"), [("_TOKENS_FIELD", 80), ("_TOKENS_FIELD", 8000), ("_TOKEN_SIZE", 128), ("_PADDING", 4)]
)
def test_another_layout_is_noticed(monkeypatch, name, value):
    monkeypatch.setattr(arrays, name, value)
    assert not layout_holds.__wrapped__()


def test_a_moved_field_is_noticed(monkeypatch):
    monkeypatch.setitem(arrays._FIELDS, attrs.ENT_IOB, arrays._FIELDS[attrs.SENT_START])
    monkeypatch.setattr(arrays, "_fields", arrays._fields.__wrapped__)
    assert not layout_holds.__wrapped__()


@pytest.mark.parametrize("name", ["Vocab", "_pointer_at", "_read"])
def test_an_error_in_the_check_means_to_array(monkeypatch, name):
    monkeypatch.setattr(arrays, name, None)
    monkeypatch.setattr(arrays, "layout_holds", layout_holds.__wrapped__)
    doc = NLP("a b")
    write_columns([doc], [attrs.TAG], np.array([5, 6], np.uint64))
    assert not arrays.layout_holds()
    assert read_columns([doc], [attrs.TAG])[0].tolist() == [[5], [6]]


@pytest.mark.parametrize("is_direct", [True, False])
@given(texts=TEXTS, seed=st.integers(0, 9))
def test_it_does_what_spacy_does_and_touches_nothing_else(is_direct, texts, seed):
    ours, theirs = (list(map(NLP, texts)) for _ in range(2))
    rng = np.random.default_rng(seed)
    written = [attrs.POS, attrs.TAG, attrs.LEMMA, attrs.ENT_IOB, attrs.ENT_TYPE]
    values = [rng.integers(0, [100, 2**63, 2**63, 4, 2**63], (len(doc), 5)).astype(np.uint64) for doc in ours]
    for doc, some in zip(theirs, values, strict=True):
        doc.from_array(written, some)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "layout_holds", lambda: is_direct)
        write_columns(ours, written, np.concatenate(values))
        found, starts = read_columns(ours, list(arrays._FIELDS))
    assert found.tolist() == [row for doc in theirs for row in doc.to_array(list(arrays._FIELDS)).tolist()]
    assert np.diff(starts).tolist() == list(map(len, theirs))
    assert [doc.to_array(EVERY).tolist() for doc in ours] == [doc.to_array(EVERY).tolist() for doc in theirs]


def test_what_is_no_doc_or_has_changed_is_refused():
    doc = Doc(NLP.vocab, words=["a", "b"])
    with pytest.raises(TypeError):
        read_columns([doc[:]], [attrs.ORTH])
    with pytest.raises(ValueError, match="retokenised"):
        write_columns([doc], [attrs.TAG], np.ones(3, np.uint64))
