"""The bytes of a saved model: plain data with arrays in it, compressed and checksummed. No pickle.

    "SKNN" | format version, uint32 | SHA-256 of the rest | length of the header, uint64 | header | arrays

The header is JSON in which {"$array": [dtype, shape, offset, size]} stands for an array. Each part is
compressed by zlib, and numbers are little-endian.
"""

import hashlib
import json
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

Data = dict[str, Any]

FORMAT_VERSION = 3
_MAGIC = b"SKNN"
_START = struct.Struct("<4sI32s")
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<i4", "<i8", "<u4", "<u8", "<f4", "<f8"}


def pack(data: Any) -> bytes:
    """Serialise data of JSON's types and NumPy arrays."""
    blobs = bytearray()

    def add(array: np.ndarray) -> dict[str, Any]:
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        # Quantised vectors have a skewed distribution, but few repeats to find.
        strategy = zlib.Z_HUFFMAN_ONLY if array.dtype == np.int8 else zlib.Z_DEFAULT_STRATEGY
        packer = zlib.compressobj(zlib.Z_BEST_SPEED, strategy=strategy)
        blob = packer.compress(array.tobytes()) + packer.flush()
        blobs.extend(blob)
        return {"$array": [array.dtype.str, array.shape, len(blobs) - len(blob), len(blob)]}

    header = zlib.compress(json.dumps(data, default=add, separators=(",", ":")).encode())
    body = len(header).to_bytes(8, "little") + header + blobs
    return _START.pack(_MAGIC, FORMAT_VERSION, hashlib.sha256(body).digest()) + body


def version_of(packed: bytes) -> int:
    return int(_START.unpack_from(packed)[1])


def version_in(file: Path) -> int | None:
    """Return the format version of a saved model's file, or None if there is no such file of ours."""
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        start = stream.read(_START.size)
    return version_of(start) if len(start) == _START.size and start.startswith(_MAGIC) else None


def checksum_of(packed: bytes) -> bytes:
    """Return the SHA-256 in the header, which identifies a saved model."""
    return packed[_START.size - 32 : _START.size]


def require(valid: object, problem: str) -> None:
    """Raise ValueError with this problem unless `valid` is true."""
    if not valid:
        raise ValueError(problem)


@contextmanager
def reading(what: str, remedy: str) -> Iterator[None]:
    """Turn whatever malformed data raises into one ValueError, which names the data and the remedy."""
    try:
        yield
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError, zlib.error) as error:
        if str(error).startswith("cannot load"):  # It is about other data, which this has read from.
            raise
        reason = str(error) if type(error) is ValueError else f"it is malformed ({error!r})"
        raise ValueError(f"cannot load {what}: {reason}. {remedy}") from None


def unpack(packed: bytes) -> Any:
    """Deserialise what `pack` made, and raise ValueError if it is damaged or of a newer format."""
    if len(packed) < _START.size or not packed.startswith(_MAGIC):
        raise ValueError("it is truncated, or not a spacy-sknn model")
    _, version, checksum = _START.unpack_from(packed)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, newer than this release's {FORMAT_VERSION}; upgrade spacy-sknn"
        )
    body = memoryview(packed)[_START.size :]
    if version < 1 or hashlib.sha256(body).digest() != checksum:
        raise ValueError("its checksum does not match, so it is truncated or altered")
    header_end = 8 + int.from_bytes(body[:8], "little")

    def read(value: dict[str, Any]) -> Any:
        if "$array" not in value:
            return value
        dtype, shape, offset, size = value["$array"]
        if dtype not in _DTYPES:
            raise ValueError(f"it holds an array of type {dtype!r}")
        blob = body[header_end + offset :][:size]
        expected = math.prod(shape) * np.dtype(dtype).itemsize
        return np.frombuffer(zlib.decompressobj().decompress(blob, expected + 1), dtype).reshape(shape).copy()

    return json.loads(zlib.decompress(body[8:header_end]), object_hook=read)
