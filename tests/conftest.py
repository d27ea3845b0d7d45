import os
from pathlib import Path

# Set before NumPy loads. The number of threads changes rounding, which can change a tiny model's labels.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pytest
from hypothesis import settings

from spacy_sknn.jit.listener import CompileListener

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

CompileListener.has_printed = True  # Whichever test compiles first would find the notice in its stderr.

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, laid out as docs/benchmarks.md describes."""
    folder = Path(os.environ.get("SKNN_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set SKNN_DATA to a folder of public corpora")
    return folder


@pytest.fixture
def exact_vectors(monkeypatch):
    """Store vectors without noise, for a test that needs a model to recognise its own training tokens."""
    monkeypatch.setattr("spacy_sknn.tuning.SPAN_NOISE", (0, 0))
    monkeypatch.setattr("spacy_sknn.tuning.TAG_NOISE", (0, 0))
