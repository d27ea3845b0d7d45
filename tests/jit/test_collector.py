import gc
import threading
from contextlib import ExitStack

import pytest

from spacy_sknn.jit.collector import collector_paused


@pytest.fixture(autouse=True)
def restored():
    yield
    gc.enable()


def test_the_last_to_leave_resumes():
    first = ExitStack()
    first.enter_context(collector_paused())
    with collector_paused():
        first.close()
        assert not gc.isenabled()
    assert gc.isenabled()


def test_a_collector_that_was_off_stays_off():
    gc.disable()
    with collector_paused():
        pass
    assert not gc.isenabled()


def test_an_error_resumes():
    with pytest.raises(KeyError), collector_paused():
        raise KeyError
    assert gc.isenabled()


def test_a_thread_may_leave_just_after_another_has_read_the_state(monkeypatch):
    first = ExitStack()
    first.enter_context(collector_paused())
    leaver = threading.Thread(target=first.close)
    is_enabled = gc.isenabled

    def read_then_let_it_leave():
        state = is_enabled()
        leaver.start()
        leaver.join(1)
        return state

    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", read_then_let_it_leave)
        with collector_paused():
            pass
    leaver.join()
    first.close()
    assert gc.isenabled()
