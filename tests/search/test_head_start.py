"""The second process of a first run."""

import pytest
from helpers import trained

from spacy_sknn.search import head_start
from spacy_sknn.search.coarse import coarse_costs
from spacy_sknn.search.rehearsal import rehearse
from spacy_sknn.search.viterbi import relax, trace_back


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(head_start, "_started", processes := [])
    monkeypatch.setattr(head_start, "is_cache_empty", lambda: True)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    return processes


def test_the_rehearsal_compiles_what_tagging_runs():
    kernels = coarse_costs, relax, trace_back
    trained("sknn_pos")[0]("It is.")
    before = [list(kernel.signatures) for kernel in kernels]
    rehearse()
    assert [kernel.signatures for kernel in kernels] == before


def test_it_runs_once_and_succeeds(started):
    head_start.begin()
    head_start.begin()
    head_start.finish()
    assert [process.returncode for process in started] == [0]


def test_it_is_stopped_when_patience_ends(started):
    head_start.begin()
    head_start.finish(0)
    assert started[0].returncode not in (0, None)


@pytest.mark.parametrize("executable", ["", None, "/usr/bin/uwsgi", "/nowhere/python"])
def test_without_an_interpreter_nothing_starts(started, monkeypatch, executable):
    monkeypatch.setattr("sys.executable", executable)
    head_start.begin()
    assert started == []


def test_a_later_run_starts_nothing(monkeypatch):
    rehearse()
    monkeypatch.setattr(head_start, "_started", started := [])
    head_start.begin()
    assert started == []
