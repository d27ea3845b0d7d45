"""Fast reading and writing of token attributes for many Docs at once.

`Doc.to_array` and `Doc.from_array` cost microseconds a call, which is a quarter of the time to tag sentences.
So kernels access the tokens' C structs, as a Cython extension would. The layout below is that of spaCy's
`structs.pxd` and `doc.pxd`. It is checked on a trial Doc. If the check fails, spaCy's methods are used.
"""

import ctypes
import sys
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from spacy import attrs
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..jit.compile import kernel, step
from ..jit.simd import CACHE_LINE, intrinsic, prefetch_address

_POINTER = 8  # bytes
_TOKENS_FIELD = object.__basicsize__ + 9 * _POINTER  # In a Doc: after its method table and eight objects.
_PADDING = 5  # Spare tokens before the first.
_TOKEN_SIZE = 120  # A token's first field points to its lexeme.
_WHOLE = -1
_N_FETCHED = 32  # Tokens that are prefetched for the next Doc. The processor foresees any later ones.

# By attribute: whether it is in the lexeme, its offset, its size, and its bit if it is a flag.
_FIELDS = {
    attrs.IS_SPACE: (True, 0, 8, attrs.IS_SPACE),
    attrs.LENGTH: (True, 24, 8, _WHOLE),
    attrs.ORTH: (True, 32, 8, _WHOLE),
    attrs.MORPH: (False, 8, 8, _WHOLE),
    attrs.POS: (False, 16, 4, _WHOLE),
    attrs.SPACY: (False, 20, 4, _WHOLE),
    attrs.TAG: (False, 24, 8, _WHOLE),
    attrs.IDX: (False, 32, 4, _WHOLE),
    attrs.LEMMA: (False, 40, 8, _WHOLE),
    attrs.HEAD: (False, 56, 4, _WHOLE),
    attrs.DEP: (False, 64, 8, _WHOLE),
    attrs.SENT_START: (False, 88, 4, _WHOLE),
    attrs.ENT_IOB: (False, 92, 4, _WHOLE),
    attrs.ENT_TYPE: (False, 96, 8, _WHOLE),
    attrs.ENT_KB_ID: (False, 104, 8, _WHOLE),
    attrs.ENT_ID: (False, 112, 8, _WHOLE),
}
_READABLE = frozenset(_FIELDS)
# For these, `from_array` does nothing but store the value.
_PLAIN = frozenset(
    (attrs.POS, attrs.TAG, attrs.LEMMA, attrs.ENT_IOB, attrs.ENT_TYPE, attrs.ENT_KB_ID, attrs.ENT_ID)
)


def starts_of(docs: Sequence[Doc]) -> np.ndarray:
    """Return the (doc + 1,) token offsets of the Docs. Raise TypeError for anything but a Doc."""
    return np.fromiter(accumulate(map(Doc.__len__, docs), initial=0), np.int64, len(docs) + 1)


def read_columns(docs: Sequence[Doc], attributes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the attributes as a (token, attribute) uint64 array, and the Docs' token offsets."""
    starts = starts_of(docs)
    if _READABLE.issuperset(attributes) and layout_holds():
        return _read_directly(docs, starts, attributes), starts
    wanted: Any = list(map(int, attributes))
    return np.concatenate([doc.to_array(wanted).reshape(-1, len(wanted)) for doc in docs]), starts


def write_columns(docs: Sequence[Doc], attributes: Sequence[int], columns: np.ndarray) -> None:
    """Set the attributes from a uint64 array: (token, attribute), or (token,) for one attribute."""
    starts = starts_of(docs)
    if starts[-1] != len(columns):
        raise ValueError("the Docs have been retokenised since the prediction. Predict again.")
    columns = np.ascontiguousarray(columns).reshape(len(columns), len(attributes))
    if _PLAIN.issuperset(attributes) and layout_holds():
        _write(_addresses(docs), starts, _fields(tuple(attributes)), columns)
        return
    wanted: Any = list(map(int, attributes))
    bounds = starts.tolist()
    for doc, start, end in zip(docs, bounds, bounds[1:], strict=False):
        doc.from_array(wanted, columns[start:end])  # type: ignore[arg-type]


@cache
def layout_holds() -> bool:
    """Return whether the structs can be accessed directly. Any error in the check means that they cannot."""
    try:
        return _check_layout()
    except Exception:
        return False


def _check_layout() -> bool:
    """Read a trial Doc both ways and compare. Each pointer is validated before it is followed."""
    if sys.implementation.name != "cpython" or ctypes.sizeof(ctypes.c_void_p) != _POINTER:
        return False
    doc: Any = Doc(
        Vocab({attrs.IS_SPACE: str.isspace}),  # type: ignore[arg-type]
        words=["Ada", "\t", "Ada"],
        spaces=[True, False, True],
        morphs=["A=a", "B=b", "C=c"],
        pos=["PROPN", "SPACE", "VERB"],
        tags=["d", "e", "f"],
        lemmas=["g", "h", "i"],
        heads=[2, 0, 2],
        deps=["j", "k", "l"],
        ents=["B-m", "I-m", "O"],
    )
    doc[0].ent_kb_id_ = "n"
    doc[0].ent_id_ = "o"
    if Doc.__basicsize__ < _TOKENS_FIELD + _POINTER:
        return False
    first = _pointer_at(id(doc) + _TOKENS_FIELD)
    if doc.mem.addresses.get(first - _PADDING * _TOKEN_SIZE, 0) < (_PADDING + len(doc)) * _TOKEN_SIZE:
        return False
    lexemes = [_pointer_at(first + i * _TOKEN_SIZE) for i in range(len(doc))]
    if not lexemes[0] == lexemes[2] != lexemes[1]:  # Those two have nothing else in common.
        return False
    known = list(_FIELDS)
    return np.array_equal(_read_directly([doc], starts_of([doc]), known), doc.to_array(known))


def _pointer_at(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def _addresses(docs: Sequence[Doc]) -> np.ndarray:
    return np.fromiter(map(id, docs), np.int64, len(docs))


@cache
def _fields(attributes: tuple[int, ...]) -> np.ndarray:
    return np.array([_FIELDS[attribute] for attribute in attributes], np.int64)


def _read_directly(docs: Sequence[Doc], starts: np.ndarray, attributes: Sequence[int]) -> np.ndarray:
    columns = np.empty((starts[-1], len(attributes)), np.uint64)
    _read(_addresses(docs), starts, _fields(tuple(attributes)), columns)
    return columns


def _accessors(bits: int) -> tuple[Any, Any]:
    """Return the intrinsics that load and store a signed integer of this size at an address."""
    kind = ir.IntType(bits)

    @intrinsic
    def load(_: Any, address: Any) -> Any:
        def build(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
            return builder.sext(builder.load(builder.inttoptr(args[0], kind.as_pointer())), ir.IntType(64))

        return types.int64(types.int64), build

    @intrinsic
    def store(_: Any, address: Any, value: Any) -> Any:
        def build(_c: Any, builder: Any, _s: Any, args: Any) -> None:
            builder.store(builder.trunc(args[1], kind), builder.inttoptr(args[0], kind.as_pointer()))

        return types.void(types.int64, types.uint64), build

    return load, store


_load32, _store32 = _accessors(32)
_load64, _store64 = _accessors(64)


@step
def _fetch_tokens(doc: int, n: int) -> None:
    """Prefetch the first n tokens of the Doc at this address."""
    first = _load64(doc + _TOKENS_FIELD)
    for line in range(first, first + n * _TOKEN_SIZE, CACHE_LINE):
        prefetch_address(line)


@kernel
def _read(docs: np.ndarray, starts: np.ndarray, fields: np.ndarray, out: np.ndarray) -> None:
    """Copy the fields of every token into `out`. `docs` holds the addresses of the Docs."""
    for doc in range(len(docs)):
        if doc + 1 < len(docs):
            _fetch_tokens(docs[doc + 1], min(starts[doc + 2] - starts[doc + 1], _N_FETCHED))
        token = _load64(docs[doc] + _TOKENS_FIELD)
        for t in range(starts[doc], starts[doc + 1]):
            for i in range(len(fields)):
                address = (_load64(token) if fields[i, 0] else token) + fields[i, 1]
                value = _load64(address) if fields[i, 2] == 8 else _load32(address)
                out[t, i] = value if fields[i, 3] == _WHOLE else value >> fields[i, 3] & 1
            token += _TOKEN_SIZE


@kernel
def _write(docs: np.ndarray, starts: np.ndarray, fields: np.ndarray, columns: np.ndarray) -> None:
    """Copy `columns` into the fields of every token. `docs` holds the addresses of the Docs."""
    for doc in range(len(docs)):
        token = _load64(docs[doc] + _TOKENS_FIELD)
        for t in range(starts[doc], starts[doc + 1]):
            for i in range(len(fields)):
                if fields[i, 2] == 8:
                    _store64(token + fields[i, 1], columns[t, i])
                else:
                    _store32(token + fields[i, 1], columns[t, i])
            token += _TOKEN_SIZE
