import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_sknn.phrases.keys import HASH_SHIFT, phrase_keys, spell
from spacy_sknn.phrases.table import LABEL_MASK, Mentions, Table


def phrase(text):
    """Its hash. A bar parts tokens."""
    words = text.split("|")
    keys, _ = phrase_keys(
        spell(words), np.arange(len(words), dtype=np.int32), np.array([0]), np.array([len(words)])
    )
    return int(keys[0] >> HASH_SHIFT)


@pytest.mark.parametrize(
    "forms",
    [
        ["co-codamol", "co|-|codamol", "CO-CODAMOL", "Co - Codamol", "co‐codamol"],
        ["folic acid", "Folic|Acid", "folic\u00a0 acid"],
        ["5mg", "5|mg", "５ mg"],
        ["O’Neill", "o|'|neill"],
        ["Zoë", unicodedata.normalize("NFD", "ZOË")],
        ["İzmir", "izmir", "IZMIR", "ızmır"],
        ["北京大学", "北京|大学"],
        ["Οδός", "ΟΔΌΣ"],
    ],
)
def test_case_and_tokenisation_do_not_matter(forms):
    assert len(set(map(phrase, forms))) == 1


def test_different_phrases_differ():
    texts = ["apart", "a|part", "B12", "B16", "B1|2", "ab", "ba", "a", "aa", "résumé", "resume", "\0a"]
    assert len(set(map(phrase, texts))) == len(texts)


@given(
    st.lists(
        st.lists(st.tuples(st.integers(1, 3), st.sampled_from("xyz"), st.booleans()), max_size=5), max_size=4
    )
)
def test_a_table_counts_as_a_plain_dictionary_does(batches):
    table, counts, latest = Table(), Counter(), {}
    for batch in batches:
        keys = np.array([key for key, _, _ in batch], np.uint64) << HASH_SHIFT
        corrects = np.array([row[2] for row in batch], bool)
        table = table.added(Mentions(keys, [row[1] for row in batch], np.arange(len(batch)), corrects, 1))
        counts.update(row[:2] for row in batch)
        latest |= {key: label for key, label, is_correction in batch if is_correction}
    rows = [(int(key >> HASH_SHIFT), table.names[key & LABEL_MASK]) for key in table.keys]
    assert table.is_sound() and dict(zip(rows, table.counts.tolist(), strict=True)) == counts
    assert [row for row, flag in zip(rows, table.latest, strict=True) if flag] == sorted(latest.items())
