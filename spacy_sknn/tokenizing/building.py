"""Building a Doc from its atoms' labels. Tokens are slices of the text, so `doc.text` is the text."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IDX, LENGTH, ORTH, SENT_START
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.arrays import read_columns
from ..doc.confidence import ROW, write_table
from ..doc.multiwords import Multiword, mark_multiword
from ..targets import edits
from .atoms import Atoms
from .labels import TOKEN_BREAK, WORD_BREAK, folded, full_edit
from .pieces import divide, recased

_MAX_CACHED_LENGTH = 64  # characters
_PLAIN_GAPS = frozenset(("", " "))


class AtomLabels(NamedTuple):
    """The predicted labels of one text's atoms."""

    opens: np.ndarray  # bool: whether it starts a run
    has_edit: np.ndarray  # bool
    labels: np.ndarray
    names: Sequence[str]


class Split(NamedTuple):
    """The words of a run of atoms that has edits."""

    pieces: list[str]
    multiwords: list[Multiword]  # counted in the pieces


def _marked(atom: str, label: str) -> str:
    """Return the atom in lower case, with the boundaries and the rewriting of its label's edit."""
    edited = edits.apply(full_edit(label), atom)
    return folded(atom) if edited is None else edited


def _split(atoms: tuple[str, ...], labels: tuple[str, ...]) -> Split:
    """Apply the edits of a run of atoms, and divide its text among the words that result."""
    text = "".join(atoms)
    marked = "".join(map(_marked, atoms, labels))
    tokens = [list(filter(None, token.split(WORD_BREAK))) for token in marked.split(TOKEN_BREAK)]
    words = [word for token in tokens for word in token]
    pieces = divide(text, words) if len(words) > 1 and not {TOKEN_BREAK, WORD_BREAK} & set(text) else None
    if pieces is None:
        return Split([text], [])
    multiwords = []
    first = 0
    for token in tokens:
        own = pieces[first : first + len(token)]
        if len(token) > 1:
            whole = "".join(own)
            forms = [recased(word, piece, whole) for word, piece in zip(token, own, strict=True)]
            multiwords.append(Multiword(first, whole, forms))
        first += len(token)
    return Split(pieces, multiwords)


_cached_split = lru_cache(maxsize=1 << 12)(_split)


def _splits(atoms: Atoms, labelling: AtomLabels, firsts: np.ndarray) -> Iterator[tuple[int, Split]]:
    """Yield the index and the words of each run that has an edit. firsts: (run,) each one's first atom."""
    edited = firsts.searchsorted(labelling.has_edit.nonzero()[0], "right") - 1
    for run in dict.fromkeys(edited.tolist()):
        own = slice(firsts[run], firsts[run + 1] if run + 1 < len(firsts) else None)
        spellings = tuple(map(str.lstrip, atoms.text.words[own]))
        labels = tuple(labelling.names[label] for label in labelling.labels[own].tolist())
        is_short = sum(map(len, spellings)) <= _MAX_CACHED_LENGTH
        yield run, (_cached_split if is_short else _split)(spellings, labels)


def build_doc(vocab: Vocab, text: str, atoms: Atoms, labelling: AtomLabels) -> Doc:
    """Create the Doc of a text, with its multiword tokens, from its atoms and their labels."""
    [firsts] = labelling.opens.nonzero()
    if not len(firsts):
        return Doc(vocab, words=[text] if text else [], spaces=[False] if text else [])
    starts = atoms.starts[firsts].tolist()
    ends = atoms.ends[firsts - 1].tolist()
    ends.append(ends.pop(0))  # The atom before the first is the last.
    runs = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    gaps = [text[end:start] for end, start in zip(ends, [*starts[1:], len(text)], strict=True)]
    splits = dict(_splits(atoms, labelling, firsts))
    if not splits and not starts[0] and _PLAIN_GAPS.issuperset(gaps):
        return Doc(vocab, words=runs, spaces=list(map(bool, gaps)))
    words = [text[: starts[0]]] if starts[0] else []
    spaces = [False] * len(words)
    multiwords = []
    done = 0
    for run in [run for run, gap in enumerate(gaps) if run in splits or gap not in _PLAIN_GAPS]:
        words += runs[done:run]
        spaces += map(bool, gaps[done:run])
        done = run + 1
        pieces, own = splits.get(run) or Split([runs[run]], [])
        multiwords += [multiword._replace(start=multiword.start + len(words)) for multiword in own]
        words += pieces
        spaces += [False] * (len(pieces) - 1) + [gaps[run].startswith(" ")]
        # As with spaCy's tokenizer, one space belongs to the token, and more whitespace is a token.
        if rest := gaps[run].removeprefix(" "):
            words.append(rest)
            spaces.append(False)
    words += runs[done:]
    spaces += map(bool, gaps[done:])
    doc = Doc(vocab, words=words, spaces=spaces)
    sentence_starts: Any = doc.to_array(SENT_START)  # Setting each token's own would scan the whole Doc.
    for multiword in multiwords:
        mark_multiword(doc, multiword)
        sentence_starts.view(np.int64)[multiword.start + 1 : multiword.end] = -1
        for token, form in enumerate(multiword.forms, multiword.start):
            if form != words[token]:
                doc[token].norm_ = form.lower()
    return doc.from_array([SENT_START], sentence_starts) if multiwords else doc


def write_confidence(docs: Sequence[Doc], name: str, split: Sequence[Atoms], confidence: np.ndarray) -> None:
    """Record each token's confidence, which is the lowest of its atoms'.

    Each Doc must have an atom. confidence: (atom,) for all the Docs, end to end.
    """
    table, doc_starts = read_columns(docs, (IDX, LENGTH, ORTH))
    rows = np.zeros(len(table), ROW)
    rows["offset"] = table[:, 0]
    rows["length"] = table[:, 1]
    rows["word"] = table[:, 2]
    # Offsets are counted as if the texts stood end to end.
    ends = (rows["offset"] + rows["length"])[doc_starts[1:] - 1].astype(np.int64)
    shifts = ends.cumsum() - ends
    offsets = rows["offset"] + shifts.repeat(np.diff(doc_starts))
    atom_shifts = shifts.repeat([len(atoms.ends) for atoms in split])
    atom_starts = np.concatenate([atoms.starts for atoms in split]) + atom_shifts
    atom_ends = np.concatenate([atoms.ends for atoms in split]) + atom_shifts
    firsts = atom_ends.searchsorted(offsets, "right")
    is_word = np.append(atom_starts, ends.sum())[firsts] <= offsets  # Whitespace lies before its next atom.
    rows["confidence"] = 1
    rows["confidence"][is_word] = np.minimum.reduceat(confidence, firsts[is_word])
    write_table(docs, name, rows, doc_starts)
