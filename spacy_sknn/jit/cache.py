"""A cache of the kernels' machine code between runs.

Numba's own cache checks only the file that defines a function, although it inlines kernels and freezes
constants from other files. It also trusts whatever a cache file holds. So we use its folder and its
serialisation, but name the files by a digest of all the kernel source, and verify each before running it.
"""

import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_DEFINES_KERNELS = re.compile(rb"\n(?:@kernel|@inlined|@step|@routine|@allocator|from numba|import numba)")
_RELATIVE_IMPORT = re.compile(rb"\nfrom (\.+)([\w.]*) import (\([^)]*\)|.*)")
_DIGEST_SIZE = sha256().digest_size
_NAME_LENGTH = 16  # Hex digits of a digest in a file's name. Windows limits the length of a path.

Module = tuple[str, ...]  # The parts of its name below the package.


def _read_modules(folder: str, package: Module = ()) -> dict[Module, bytes]:
    """Return the source of every module under the folder."""
    sources = {}
    for name in os.listdir(folder):
        path = folder + os.sep + name
        if name.endswith(".py") and name[:-3].isidentifier():
            with open(path, "rb", buffering=0) as file:
                sources[(*package, name[:-3])] = file.read()
        elif name != "__pycache__" and os.path.isdir(path):
            sources |= _read_modules(path, (*package, name))
    return sources


def _imports(module: Module, source: bytes) -> set[Module]:
    """Return every module that the top-level relative imports could mean.

    `from a import b` may import the module `a.b`, so both are listed.
    """
    found: set[Module] = set()
    for dots, path, names in _RELATIVE_IMPORT.findall(source):
        origin = (*module[: -len(dots)], *filter(None, path.decode().split(".")))
        found.add(origin)
        found.update((*origin, name) for name in ["__init__", *re.findall(r"\w+", names.decode())])
    return found


def kernel_sources(folder: str) -> dict[Module, bytes]:
    """Return the source of the modules that use Numba, and of all that they import from the package."""
    sources = _read_modules(folder)
    pending = [module for module, source in sources.items() if _DEFINES_KERNELS.search(source)]
    found = {}
    while pending:
        module = pending.pop()
        if module in sources and module not in found:
            found[module] = sources[module]
            pending += _imports(module, sources[module])
    return found


def _short_digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:_NAME_LENGTH]


class CacheFolder:
    """The one folder for all kernels. The constructor raises if no folder can be written."""

    def __init__(self) -> None:
        # Numba picks NUMBA_CACHE_DIR, else beside this file, else the user's cache folder. The folder
        # belongs to this file's directory, so it holds no other package's code.
        self.path = Path(CompileResultCacheImpl(kernel_sources).locator.get_cache_path())
        sources = kernel_sources(os.path.dirname(os.path.dirname(__file__)))
        parts = [numba.__version__.encode(), *(sources[module] for module in sorted(sources))]
        self.stamp = _short_digest(b"\0".join(parts))

    def attach(self, dispatcher: Any) -> None:
        """Make a Numba dispatcher load and save its machine code here."""
        dispatcher._cache = KernelCache(dispatcher.py_func, self)


class KernelCache(NullCache):
    """The cache of one kernel, with a file for each signature.

    Numba's dispatcher calls it before and after compiling. Any failure counts as a cache miss.
    """

    def __init__(self, function: Callable[..., Any], folder: CacheFolder) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"
        self.folder = folder

    def load_overload(self, *args: Any, **kwargs: Any) -> Any:
        """Return the compiled code for a signature, or None if it must be compiled."""
        with suppress(Exception):
            return self._load(*args, **kwargs)
        return None

    def save_overload(self, *args: Any, **kwargs: Any) -> None:
        """Save the compiled code for a signature, if possible."""
        with suppress(Exception):
            self._save(*args, **kwargs)

    def _locate(self, signature: Any, codegen: Any) -> tuple[bytes, Path]:
        """Return the key of a signature's code on this processor, and its file."""
        key = repr((self.name, signature, codegen.magic_tuple(), sys.implementation.cache_tag)).encode()
        return key, self.folder.path / f"{self.folder.stamp}-{_short_digest(key)}.nbc"

    def _load(self, signature: Any, context: Any) -> Any:
        key, file = self._locate(signature, context.codegen())
        content = file.read_bytes()
        data = content[_DIGEST_SIZE:]
        if sha256(key + data).digest() != content[:_DIGEST_SIZE]:  # It is damaged, or still being written.
            return None
        rtsys.initialize(context)  # A routine would crash without Numba's runtime, which compiling sets up.
        saved_signature, reduced = pickle.loads(data)
        # Two named tuples of different classes can print alike.
        return CompileResult._rebuild(context, *reduced) if saved_signature == signature else None

    def _save(self, signature: Any, result: Any) -> None:
        """Write the code, and remove the files compiled from any other source."""
        if result.library.has_dynamic_globals:  # Those are addresses in this process.
            return
        key, file = self._locate(signature, result.codegen)
        data = dumps((signature, result._reduce()))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(sha256(key + data).digest() + data)
        for other in file.parent.glob("*.nb[ci]"):
            if not other.name.startswith(self.folder.stamp):
                other.unlink(missing_ok=True)
