"""Features of a word's spelling and of its neighbours', in any script."""

from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import is_normalized, normalize

import numpy as np

from ..characters import CharacterTable
from ..hashing import mix, to_key
from ..jit.compile import inlined, kernel, step
from ..jit.simd import LANES, prefetch

# A word's atoms: the attributes of its spelling that are hashed, and that features are made of.
# Affixes and trigrams are of the lower-case form with digits as 0.
FORM, LOWER, SHAPE, SHORT_SHAPE, FIRST_PART, LAST_PART, LENGTH, PREFIX = range(8)
SUFFIX = PREFIX + 5  # after prefixes of 1 to 5 characters
TRIGRAM = SUFFIX + 6  # after suffixes of 1 to 6
N_ATOMS = TRIGRAM + 6  # after the first 6 inner trigrams

_MAX_RUN = 4  # A shape keeps this many characters of one class in a row, as spaCy's does.
_MAX_LENGTH = 12  # Longer words all count as this long.
_JOINT_SEED = 1000  # Sets the keys of joint features apart from those of single ones.
_PREFETCH = 12  # How many tokens in advance a word's features are loaded.

# A feature is (atom, offset), or several of those together. Changing any of this changes the
# meaning of saved tables, so it needs a new `metric.FEATURE_VERSION`.
REACH = 2  # No offset is larger.
_SINGLES = [(atom, 0) for atom in range(N_ATOMS)]
_SINGLES += [(LOWER, offset) for offset in (-2, -1, 1, 2)]
_SINGLES += [(atom, offset) for atom in (SUFFIX + 2, SHORT_SHAPE) for offset in (-1, 1)]
_JOINT = [(LOWER, -1, 0), (LOWER, 0, 1), (SHORT_SHAPE, -1, 1)]  # (atom, first offset, last offset)

PAST_THE_END = 1  # Every atom of what lies beyond a sentence.


class Templates(NamedTuple):
    """The feature templates: those that read one word, and those that join several."""

    singles: np.ndarray  # (feature, 3): atom, offset, and the number that sets its keys apart
    joint: np.ndarray  # (feature, 3)


# The last number is unique to an atom and an offset of -4 to 3. Trigrams share one, wherever they stand.
TEMPLATES = Templates(
    np.array([(atom, offset, 8 * min(atom, TRIGRAM) + offset + 4) for atom, offset in _SINGLES]),
    np.array(_JOINT),
)
NO_TEMPLATES = Templates(*(array[:0] for array in TEMPLATES))


def _describe(character: str) -> tuple[int, int]:
    """Return the code points of a character's lower-case form, and of its class in a word's shape."""
    if character.isdigit():
        return ord("0"), ord("d")
    if character.isalpha():
        case = "X" if character.isupper() else "x" if character.islower() else "a"
        return ord(character.lower()[0]), ord(case)
    plain = {"’": "'", "‘": "'", "“": '"', "”": '"'}.get(character, character)
    return ord(plain), ord(plain) or 1


_CHARACTERS = CharacterTable(_describe)


def spell(words: Sequence[str]) -> np.ndarray:
    """Hash the words' atoms, as (word + 1, atom), with 0 where a word is too short for one.

    The last row is PAST_THE_END.
    """
    if not is_normalized("NFC", "".join(words)):  # An accent typed on its own is part of its letter.
        words = [normalize("NFC", word) for word in words]
    atoms = np.zeros((len(words) + 1, N_ATOMS), np.uint64)
    atoms[-1] = PAST_THE_END
    _spell(*_CHARACTERS.read(words), _CHARACTERS.rows, atoms)
    return atoms


@kernel
def _spell(codes: np.ndarray, ends: np.ndarray, characters: np.ndarray, atoms: np.ndarray) -> None:
    """Fill `atoms[word]`, which is zero, from the words' code points laid end to end."""
    seed = np.uint64(2)
    for word, end in enumerate(ends):
        start = ends[word - 1] if word else 0
        form = lower = shape = short = part = seed
        kind = run = 0
        for i in range(start, end):
            letter = characters[codes[i], 0]
            run = run + 1 if characters[codes[i], 1] == kind else 1
            kind = characters[codes[i], 1]
            if letter == 32 or letter == 45:  # A space or a hyphen.
                if atoms[word, FIRST_PART] == 0:
                    atoms[word, FIRST_PART] = lower
                part = seed
            else:
                part = mix(part, letter)
            form = mix(form, codes[i])
            lower = mix(lower, letter)
            shape = mix(shape, kind) if run <= _MAX_RUN else shape
            short = mix(short, kind) if run == 1 else short
            if i - start < SUFFIX - PREFIX:
                atoms[word, PREFIX + i - start] = lower
        if atoms[word, FIRST_PART] == 0:
            atoms[word, FIRST_PART] = lower
        atoms[word, FORM] = form
        atoms[word, LOWER] = lower
        atoms[word, LAST_PART] = part
        atoms[word, SHAPE] = shape
        atoms[word, SHORT_SHAPE] = short
        atoms[word, LENGTH] = 2 + min(end - start, _MAX_LENGTH)
        suffix = seed
        for i in range(min(end - start, TRIGRAM - SUFFIX)):
            suffix = mix(suffix, characters[codes[end - 1 - i], 0])
            atoms[word, SUFFIX + i] = suffix
        for i in range(min(end - start - 4, N_ATOMS - TRIGRAM)):
            trigram = seed
            for j in range(start + i + 1, start + i + 4):
                trigram = mix(trigram, characters[codes[j], 0])
            atoms[word, TRIGRAM + i] = trigram


@step
def word_key(atoms: np.ndarray, singles: np.ndarray, word: int, feature: int) -> np.uint32:
    """Return the key of a feature that comes from one word, or 0 if the word is too short for it."""
    atom = atoms[word, singles[feature, 0]]
    return to_key(mix(atom, singles[feature, 2])) * np.uint32(atom != 0)


@kernel
def word_keys(atoms: np.ndarray, singles: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[word, feature]` with the keys of the features that come from one word."""
    for word in range(len(atoms)):
        for feature in range(len(singles)):
            out[word, feature] = word_key(atoms, singles, word, feature)


@step
def neighbour(words: np.ndarray, runs: np.ndarray, t: int, offset: int, n_words: int) -> np.uint32:
    """Return the word at an offset from token t, or the last row if that lies outside t's run."""
    other = np.uint64(t + offset)
    return np.uint32(words[other] if other < np.uint64(len(runs)) and runs[other] == runs[t] else n_words - 1)


@inlined
def token_keys(
    joint: np.ndarray,
    atoms: np.ndarray,
    words: np.ndarray,
    runs: np.ndarray,
    extra: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[token, feature]` with the keys of joint features, then of other sources' hashes."""
    for feature in range(len(joint)):
        atom, first, last = joint[feature]
        for t in range(len(words)):
            state = mix(_JOINT_SEED, feature)
            for offset in range(first, last + 1):
                state = mix(state, atoms[neighbour(words, runs, t, offset, len(atoms)), atom])
            out[t, feature] = to_key(state)
    for feature in range(len(joint), out.shape[1]):
        for t in range(len(words)):
            out[t, feature] = to_key(mix(mix(_JOINT_SEED, feature), extra[t, feature - len(joint)]))


@kernel
def gather(
    singles: np.ndarray,
    by_word: np.ndarray,
    by_token: np.ndarray,
    words: np.ndarray,
    runs: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the start of `out[token]`, which is zero, with all of its features."""
    n_own = min(N_ATOMS, len(singles))
    for t in range(len(words)):
        row = out[t]
        n = np.uint64(0)
        if n_own:
            for column in range(0, len(singles), LANES):
                prefetch(by_word, words[min(t + _PREFETCH, len(words) - 1)], column)
            for value in by_word[words[t], :n_own]:
                row[n] = value
                n += np.uint64(value != 0)
        for feature in range(n_own, len(singles)):
            row[n] = value = by_word[neighbour(words, runs, t, singles[feature, 1], len(by_word)), feature]
            n += np.uint64(value != 0)
        for value in by_token[t]:
            row[n] = value
            n += np.uint64(value != 0)


def lower_case_keys(atoms: np.ndarray) -> np.ndarray:
    """Return (word,) the key of the feature that is each word's lower-case form."""
    keys = np.empty((len(atoms), 1), np.uint32)
    word_keys(atoms, TEMPLATES.singles[LOWER : LOWER + 1], keys)
    return keys.ravel()
