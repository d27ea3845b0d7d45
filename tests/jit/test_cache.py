"""Machine code is kept between runs, and is never stale. The runs use a tiny copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spacy_sknn
from spacy_sknn.jit.cache import kernel_sources

PACKAGE = Path(spacy_sknn.__file__).parent
HEAD = "import math\nfrom .jit.compile import kernel\n"
SOURCES = {
    "constants.py": "STEP = 1\n",
    "inner.py": HEAD + "from .constants import STEP\n@kernel\ndef inner(x):\n    return x + STEP\n",
    "outer.py": HEAD + "from .inner import inner\n@kernel\ndef outer(x):\n    return 2 * inner(x)\n",
    "command.py": "from .outer import outer\nprint(outer(10))\n",
}


@pytest.fixture
def tiny(tmp_path):
    folder = tmp_path / "tiny"
    (folder / "jit").mkdir(parents=True)
    for name in "cache.py", "collector.py", "compile.py", "listener.py":
        shutil.copy(PACKAGE / "jit" / name, folder / "jit")
    for name, source in SOURCES.items():
        (folder / name).write_text(source)
    return folder


def run(folder, **variables):
    """What the kernel returned, and whether it was compiled."""
    environment = {**os.environ, "NUMBA_CACHE_DIR": "", **variables}
    command = [sys.executable, "-B", "-m", "tiny.command"]
    done = subprocess.run(command, cwd=folder.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and len(done.stderr.splitlines()) <= 1, done.stderr
    return int(done.stdout), "compiling" in done.stderr


def test_only_kernel_source_compiles_again_and_old_code_is_removed(tiny):
    assert run(tiny) == (22, True)
    old = set(tiny.rglob("*.nbc"))
    (tiny / "command.py").write_text(SOURCES["command.py"].replace("10", "20"))
    assert run(tiny) == (42, False)
    (tiny / "constants.py").write_text("STEP = 2\n")
    (tiny / "jit" / "__pycache__" / "outer.outer-4.py311.nbi").write_text("an index of Numba's own")
    assert run(tiny) == (44, True)
    new = set(tiny.rglob("*.nb?"))
    assert len(new) == len(old) == 2 and not new & old


def test_damaged_and_unwritable_files_in_a_chosen_folder(tiny, tmp_path):
    chosen = tmp_path / "chosen"
    assert run(tiny, NUMBA_CACHE_DIR=str(chosen)) == (22, True)
    assert not list(tiny.rglob("*.nbc"))
    damaged, blocked = chosen.rglob("*.nbc")
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 1
    damaged.write_bytes(content)
    blocked.unlink()
    blocked.mkdir()
    assert run(tiny, NUMBA_CACHE_DIR=str(chosen)) == (22, True)
    assert damaged.read_bytes() != content


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder is not set by a variable")
def test_without_any_writable_folder(tiny):
    blocked = tiny / "jit" / "__pycache__"
    blocked.touch()
    assert run(tiny, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (22, True)


def misname(folder, name):
    """Make the copy ask Numba for a name that it does not have, as if the name had moved."""
    [file] = [path for path in (folder / "jit").glob("*.py") if re.search(rf"{name}\b", path.read_text())]
    file.write_text(re.sub(rf"({name})\b", r"\1_moved", file.read_text()))


@pytest.mark.parametrize(
    "name", ["core.caching", "NullCache", "get_cache_path", "magic_tuple", "_reduce", "_rebuild"]
)
def test_a_moved_private_name_costs_only_the_cache(tiny, name):
    misname(tiny, name)
    assert run(tiny) == (22, True)
    if name == "_rebuild":  # Only loading needs it.
        assert run(tiny) == (22, True)


@pytest.mark.parametrize("name", ["_nrt", "CPUTargetOptions"])
def test_an_option_that_numba_may_lack_is_not_passed(tiny, name):
    misname(tiny, name)
    assert run(tiny) == (22, True)


def test_without_compile_events_only_the_notice_is_lost(tiny):
    misname(tiny, "event.register")
    assert run(tiny) == (22, False)
    assert len(list(tiny.rglob("*.nbc"))) == 2


def test_the_key_covers_every_kernel_and_no_command_or_view():
    found = kernel_sources(str(PACKAGE)).keys()
    files = [path for path in PACKAGE.rglob("*.py") if "import kernel" in path.read_text("utf-8")]
    assert {path.relative_to(PACKAGE).with_suffix("").parts for path in files} <= found
    assert {("jit", "simd"), ("jit", "compile"), ("hashing",)} <= found
    assert not {module[0] for module in found} & {"cli", "views", "formats"}
