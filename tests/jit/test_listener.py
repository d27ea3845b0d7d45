import gc

import numba
import pytest
from numba.core import event

from spacy_sknn.jit.compile import kernel
from spacy_sknn.jit.listener import CompileListener


def made_by_exec(module):
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)
    namespace["double"].__module__ = module
    return namespace["double"]


@pytest.fixture(autouse=True)
def unprinted(monkeypatch):
    [listener] = [item for item in event._registered["numba:compile"] if type(item) is CompileListener]
    monkeypatch.setattr(listener, "has_printed", False)


@pytest.mark.parametrize("module", [None, "spacy_sknn_extras"])
def test_other_functions_compile_undisturbed(module, capsys):
    assert numba.njit(made_by_exec(module))(4) == 8
    assert capsys.readouterr().err == ""


def test_our_kernels_print_one_notice(monkeypatch, capsys):
    monkeypatch.setattr("spacy_sknn.jit.compile._FOLDER", None)
    double = kernel(made_by_exec("spacy_sknn.hashing"))
    assert (double(4), double(1.5)) == (8, 3.0)
    assert capsys.readouterr().err.count("compiling") == 1
    assert gc.isenabled()
