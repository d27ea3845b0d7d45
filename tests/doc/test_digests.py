"""The digests of sentences, which saved pipelines depend on."""

import numpy as np

from spacy_sknn.doc.digests import digest_prefixes, digest_runs, sealed


def test_the_seal_is_siphash():
    # From `openssl mac -macopt hexkey:00...00 -macopt size:8 SIPHASH`, of the bytes 0 to 7.
    message = np.frombuffer(bytes(range(8)), "<u8")
    assert sealed(message).astype("<u8").tobytes().hex() == "38792ffc241c2bc7"


def test_a_run_has_the_same_digest_wherever_it_is_sought():
    hashes = np.array([5, 7, 7, 5, 7, 9], np.uint64)
    found = np.empty((6, 2), np.uint64)
    digest_prefixes(hashes, np.array([2, 4]), found)
    first, rest = digest_runs(hashes, np.array([0, 2, 6]))
    assert np.argwhere(found == first).tolist() == [[0, 0], [3, 0]]
    assert np.argwhere(found == rest).tolist() == [[2, 1]]
