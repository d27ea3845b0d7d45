"""The writer of .spacy files, in level memory.

A DocBin is one compressed msgpack map, so spaCy holds all of its Docs at once. Here each of the map's values
is collected in a temporary file, from small DocBins.
"""

import struct
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO, Any

import srsly
from spacy.tokens import Doc, DocBin

from ...doc.metadata import LAYOUT_KEY, LINES_KEY, RECORD_KEY, SOURCE_KEY

_SOURCE_KEYS = (SOURCE_KEY, RECORD_KEY, LINES_KEY, LAYOUT_KEY)
_BIN_TOKENS = 50_000
_BLOCK_BYTES = 1 << 20
_MAX_BYTES = 2**31 - 1  # Of one value, for spaCy's reader.
_WHOLE = ("version", "attrs", "strings")  # The other values grow with each Doc.
# The first bytes of msgpack's types, each before a length of 32 bits.
_MAP = 0xDF
_ARRAY = 0xDD
_BYTES = 0xC6


def write_docbin(docs: Iterable[Doc], stream: IO[bytes]) -> None:
    """Write the Docs with their user data, except for where they were read."""
    strings: set[str] = set()
    sizes: Counter[str] = Counter()
    spools: dict[str, IO[bytes]] = {}
    with ExitStack() as stack:
        for contents in _small_bins(docs):
            strings.update(contents["strings"])
            for key in (key for key in contents if key not in _WHOLE):
                if key not in spools:
                    spools[key] = stack.enter_context(tempfile.TemporaryFile())
                value = contents[key]
                spools[key].write(value if isinstance(value, bytes) else _packed_items(value))
                sizes[key] += len(value)
            if max(sizes.values()) > _MAX_BYTES:
                raise ValueError(
                    "A .spacy file holds about 20 million tokens. Split the input, or write jsonl."
                )
        contents["strings"] = sorted(strings)
        packer = zlib.compressobj()
        for block in _blocks(contents, spools, sizes):
            stream.write(packer.compress(block))
        stream.write(packer.flush())


def _packed_items(items: list[Any]) -> bytes:
    """Pack the items end to end. It takes one call, as each searches the installed packages for plugins."""
    header = 1 if len(items) < 2**4 else 3 if len(items) < 2**16 else 5  # The array's type and length.
    return bytes(srsly.msgpack_dumps(items)[header:])


def _small_bins(docs: Iterable[Doc]) -> Iterator[dict[str, Any]]:
    """Yield the contents of a DocBin for each run of Docs. There is at least one."""
    docbin = DocBin(store_user_data=True)
    n_tokens = 0
    for doc in docs:
        user_data = doc.user_data
        doc.user_data = {key: value for key, value in user_data.items() if key not in _SOURCE_KEYS}
        try:
            docbin.add(doc)
        finally:
            doc.user_data = user_data
        n_tokens += len(doc) + 1
        if n_tokens >= _BIN_TOKENS:
            yield srsly.msgpack_loads(zlib.decompress(docbin.to_bytes()))
            docbin = DocBin(store_user_data=True)
            n_tokens = 0
    yield srsly.msgpack_loads(zlib.decompress(docbin.to_bytes()))


def _blocks(contents: dict[str, Any], spools: dict[str, IO[bytes]], sizes: Counter[str]) -> Iterator[bytes]:
    """Yield the packed map, with the spooled values in place of those of `contents`."""
    yield struct.pack(">BI", _MAP, len(contents))
    for key, value in contents.items():
        yield srsly.msgpack_dumps(key)
        if key in _WHOLE:
            yield srsly.msgpack_dumps(value)
            continue
        yield struct.pack(">BI", _BYTES if isinstance(value, bytes) else _ARRAY, sizes[key])
        spools[key].seek(0)
        while block := spools[key].read(_BLOCK_BYTES):
            yield block
