"""The metric's forward pass for tagging. It is one kernel, so threads seldom wait for the GIL.

The part that depends on a word alone is computed once, and cached as the word's *entry*. That is a row of
uint32: the embedding rows of the features that the word gives its neighbours, and then the bits of the
int16 sum of its own embeddings.
"""

from typing import NamedTuple

import numpy as np

from ..features.inputs import Inputs
from ..features.lexical import FORM, N_ATOMS, REACH, TEMPLATES, neighbour, token_keys, word_key
from ..hashing import look_up
from ..jit.compile import allocator, inlined, routine, step
from ..jit.resident import Resident
from ..jit.shorts import add_shorts, high_shorts, load_shorts, low_shorts
from ..jit.simd import CACHE_LINE, LANES, aligned, load, maximum, multiply_add, prefetch, splat, store
from ..word_cache import WordCache, claim
from .fixed_point import Layer, add_layer
from .layers import find_taps, multiply

RADIUS = 127  # Vectors are whole numbers, so they fit in int8 and their squared distances are exact.
STEP = 1 / 40  # Embeddings are kept as int8 multiples of this.
_SINGLES = TEMPLATES.singles
_OFFSETS = tuple(_SINGLES[N_ATOMS:, 1].tolist())  # of the neighbours that give a token features
_N_GIVEN = len(_OFFSETS)
_BLOCK = 512  # Tokens encoded at once, so that activations stay in the cache.
_PREFETCH = 3  # Embeddings are prefetched this many tokens ahead.


class Network(NamedTuple):
    """A metric's weights, laid out for the kernel."""

    table: np.ndarray  # See `hashing.make_table`.
    embeddings: np.ndarray
    dilations: np.ndarray  # (layer,)
    weights: np.ndarray  # those of each `Layer`, end to end
    starts: np.ndarray  # (layer + 1,) rows of `weights`
    scales: np.ndarray  # (layer,)
    output: np.ndarray


class _Tokens(NamedTuple):
    """The input of the kernel. All but the last five fields are as in `Inputs`."""

    joint: np.ndarray
    atoms: np.ndarray
    words: np.ndarray
    runs: np.ndarray
    categories: np.ndarray
    links: np.ndarray
    places: np.ndarray  # (word + 1,) its row of `entries`, or none without lexical features
    entries: np.ndarray  # (row, entry)
    sums: np.ndarray  # the same memory, as int16
    by_token: np.ndarray  # (token, hidden): what dense features add to the first layer, or no rows
    by_word: np.ndarray  # (word, hidden) likewise


class _Buffers(NamedTuple):
    """The working memory for one block of tokens."""

    keys: np.ndarray  # (token, joint feature or category)
    flat_keys: np.ndarray
    rows: np.ndarray  # (token, feature): the embedding rows that are not in its word's sum
    taps: np.ndarray
    own_rows: np.ndarray
    hidden: np.ndarray
    shorts: np.ndarray  # See `add_layer`.
    pairs: np.ndarray
    projected: np.ndarray


def entry_width(embeddings: np.ndarray) -> int:
    """Return the number of uint32 in a word's entry."""
    return int(_N_GIVEN + embeddings.shape[1] // 2)


@step
def _fetch(embeddings: np.ndarray, rows: np.ndarray) -> None:
    """Prefetch these rows of the embeddings."""
    for row in rows:
        for column in range(0, embeddings.shape[1], CACHE_LINE):
            prefetch(embeddings, row, column)


@step
def _fill_entries(network: Network, tokens: _Tokens, first: int, rows: np.ndarray) -> None:
    """Write the entries of some words, from row `first` on. rows: (word, feature), their embedding rows."""
    embeddings = network.embeddings
    for i in range(len(rows)):
        for feature in range(_N_GIVEN):
            tokens.entries[first + i, feature] = rows[i, N_ATOMS + feature]
        _fetch(embeddings, rows[min(i + 1, len(rows) - 1), :N_ATOMS])
        for left in range(0, embeddings.shape[1], 2 * LANES):
            sums = splat(0)
            for feature in range(N_ATOMS):
                sums = add_shorts(sums, load_shorts(embeddings, rows[i, feature], left))
            store(tokens.sums, first + i, 2 * _N_GIVEN + left, low_shorts(sums))
            store(tokens.sums, first + i, 2 * _N_GIVEN + left + LANES, high_shorts(sums))


@step
def _find_word_rows(table: np.ndarray, atoms: np.ndarray, words: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the embedding rows of each word's features, end to end."""
    for i, word in enumerate(words):
        for feature in range(len(_SINGLES)):
            out[i * len(_SINGLES) + feature] = word_key(atoms, _SINGLES, word, feature)
    look_up(table, out)


def forward(
    network: Resident,
    inputs: Inputs,
    cache: WordCache,
    by_token: np.ndarray,
    by_word: np.ndarray,
    width: int,
) -> np.ndarray:
    """Return the (token, width) vectors.

    network: a `Network`. cache: of the words' entries. by_token, by_word: see `_Tokens`.
    """
    columns = inputs.templates.joint, inputs.atoms, inputs.words, inputs.runs, inputs.categories, inputs.links
    out = np.empty((len(inputs.words), width), np.float32)
    table = cache.borrow(len(inputs.atoms))
    _encode(network, *columns, *table, by_token, by_word, out)
    cache.give_back(table)
    return out


@routine
def _encode(
    resident: Resident,
    joint: np.ndarray,
    atoms: np.ndarray,
    words: np.ndarray,
    runs: np.ndarray,
    categories: np.ndarray,
    links: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    entries: np.ndarray,
    by_token: np.ndarray,
    by_word: np.ndarray,
    out: np.ndarray,
) -> None:
    network = resident.value
    places = np.empty(len(atoms), np.uint32)
    sums = entries.view(np.int16)
    tokens = _Tokens(joint, atoms, words, runs, categories, links, places, entries, sums, by_token, by_word)

    missing = np.empty(len(atoms), np.int64)
    first, n_new = claim(slots, keys, atoms[:, FORM], places, missing)  # A form decides the other atoms.
    rows = np.empty(n_new * len(_SINGLES), np.uint32)
    _find_word_rows(network.table, atoms, missing[:n_new], rows)
    _fill_entries(network, tokens, first, rows.reshape((n_new, len(_SINGLES))))

    reach = _reach(network.dilations, links)
    size = max(_BLOCK, 8 * reach)
    _forward(
        network, tokens, size, reach, _new_buffers(network, tokens, min(size + 2 * reach, len(words))), out
    )


@step
def _reach(dilations: np.ndarray, links: np.ndarray) -> int:
    """Return how far away a token can affect another's vector."""
    reach = 0
    for t in range(len(links)):
        for link in links[t]:
            reach = max(reach, abs(link))
    for dilation in dilations:
        reach += dilation
    return reach + REACH


@allocator
def _new_buffers(network: Network, tokens: _Tokens, n: int) -> _Buffers:
    """Allocate the buffers for a block of n tokens."""
    n_keys = len(tokens.joint) + tokens.categories.shape[1]
    flat_keys = np.empty(n * n_keys, np.uint32)
    pairs = aligned(n + 1, len(network.output) // 2, np.float32)
    return _Buffers(
        flat_keys.reshape((n, n_keys)),
        flat_keys,
        np.empty((n, n_keys + (_N_GIVEN if len(tokens.places) else 0)), np.uint32),
        np.empty((n, max(3, tokens.links.shape[1])), np.int32),
        np.empty((n, 1), np.int32),
        aligned(n + 1, len(network.output), np.float32),
        pairs.view(np.int16),
        pairs,
        aligned(n, network.output.shape[1], np.float32),
    )


@step
def _forward(
    network: Network, tokens: _Tokens, size: int, reach: int, buffers: _Buffers, out: np.ndarray
) -> None:
    """Encode the tokens in blocks of `size`, each with `reach` tokens of context on both sides."""
    for first in range(0, len(out), size):
        start = max(first - reach, 0)
        end = min(first + size + reach, len(out))
        n = end - start
        _find_rows(network, tokens, start, end, buffers)
        _embed(network.embeddings, tokens, start, buffers.rows[:n], buffers.hidden)
        for i in range(len(network.dilations)):
            find_taps(tokens.runs[start:end], network.dilations[i], tokens.links[start:end], buffers.taps)
            layer = Layer(network.weights[network.starts[i] : network.starts[i + 1]], network.scales[i])
            add_layer(layer, buffers.taps[:n], buffers.shorts, buffers.pairs, buffers.hidden[: n + 1])
        n_own = min(size, len(out) - first)
        for t in range(n_own):
            buffers.own_rows[t, 0] = first - start + t
        multiply(buffers.hidden, buffers.own_rows[:n_own], network.output, buffers.projected)
        _to_sphere(buffers.projected, out[first : first + n_own])


@inlined
def _find_rows(network: Network, tokens: _Tokens, start: int, end: int, buffers: _Buffers) -> None:
    """Fill `buffers.rows` with the embedding rows that depend on each token's context."""
    words = tokens.words[start:end]
    runs = tokens.runs[start:end]
    n_keys = buffers.keys.shape[1]
    token_keys(tokens.joint, tokens.atoms, words, runs, tokens.categories[start:end], buffers.keys)
    for word in words if len(tokens.places) else words[:0]:
        for column in range(0, tokens.entries.shape[1], LANES):
            prefetch(tokens.entries, tokens.places[word], column)
    look_up(network.table, buffers.flat_keys[: len(words) * n_keys])
    for t in range(len(words)):
        for feature in range(n_keys):
            buffers.rows[t, feature] = buffers.keys[t, feature]
    for t in range(len(words) if len(tokens.places) else 0):
        for feature in range(_N_GIVEN):
            word = neighbour(words, runs, t, _OFFSETS[feature], len(tokens.places))
            buffers.rows[t, n_keys + feature] = tokens.entries[tokens.places[word], feature]


@inlined
def _embed(embeddings: np.ndarray, tokens: _Tokens, start: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Compute the first layer, and write a row of zeros after it.

    Embeddings are summed as int16, which holds ten times the largest activation that a layer can read.
    """
    zero = splat(0)
    for t in range(len(rows)):
        _fetch(embeddings, rows[min(t + _PREFETCH, len(rows) - 1)])
        word = tokens.words[start + t]
        place = tokens.places[word] if len(tokens.places) else 0  # Row 0 is all zeros.
        for left in range(0, embeddings.shape[1], 2 * LANES):
            sums = load_shorts(tokens.sums, place, 2 * _N_GIVEN + left)
            for row in rows[t]:
                sums = add_shorts(sums, load_shorts(embeddings, row, left))
            for column, summed in ((left, low_shorts(sums)), (left + LANES, high_shorts(sums))):
                dense = load(tokens.by_token, start + t, column) if len(tokens.by_token) else zero
                if len(tokens.by_word):
                    dense = dense + load(tokens.by_word, word, column)
                store(out, t, column, maximum(multiply_add(summed, splat(STEP), dense), zero))
    for column in range(0, embeddings.shape[1], LANES):
        store(out, len(rows), column, zero)


@inlined
def _to_sphere(vectors: np.ndarray, out: np.ndarray) -> None:
    """Scale each vector to the length RADIUS, and round it. Columns that `out` lacks are ignored."""
    for t in range(len(out)):
        square = np.float32(1e-12)
        for d in range(out.shape[1]):
            square += vectors[t, d] * vectors[t, d]
        scale = np.float32(RADIUS) / np.sqrt(square)
        for d in range(out.shape[1]):
            out[t, d] = np.rint(vectors[t, d] * scale)
