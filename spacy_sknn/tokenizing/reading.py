"""Reading a gold Doc for the tokenizer: its raw text, and the labels of that text's atoms."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spacy.tokens import Doc

from ..doc.metadata import layout_of
from ..doc.multiwords import multiwords
from .atoms import Atoms, split_atoms
from .labels import SPACED, TOKEN_BREAK, WORD, WORD_BREAK, edit_of, folded, places
from .pieces import divide

MAX_PARAGRAPH = 500_000  # Characters: half of what spaCy takes at once.


class SurfaceToken(NamedTuple):
    """A token as the text has it: one word, or a multiword token."""

    start: int  # the offset of its characters
    text: str
    first: int  # its first word among the Doc's tokens
    forms: Sequence[str]

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def surface(doc: Doc) -> tuple[str, list[SurfaceToken]]:
    """Return the raw text and its tokens. It is `doc.text`, but for the multiword tokens of CoNLL-U."""
    several = {multiword.start: multiword for multiword in multiwords(doc)}
    parts = []
    tokens = []
    offset = 0
    first = 0
    while first < len(doc):
        text = doc[first].text
        forms: Sequence[str] = [text]
        if first in several:
            _, text, forms = several[first]
        if core := text.strip():
            tokens.append(SurfaceToken(offset + text.index(core), core, first, forms))
        first += len(forms)
        parts.append(text + doc[first - 1].whitespace_)
        offset += len(parts[-1])
    return "".join(parts), tokens


def records_spacing(doc: Doc) -> bool:
    """Return whether the Doc has real spacing, and not just a space after each token as in a column file."""
    tokens = surface(doc)[1]
    is_joined = any(token.end == following.start for token, following in pairwise(tokens))
    return is_joined or any(len(token.forms) > 1 or " " in token.text for token in tokens)


def _rewritten(token: SurfaceToken) -> list[str]:
    """Return what each character of a multiword token becomes, so that together they spell its words."""
    pieces = divide(token.text, token.forms)
    if pieces is None:
        return [WORD_BREAK.join(token.forms)] + [""] * (len(token.text) - 1)
    characters = []
    for i, (piece, form) in enumerate(zip(pieces, token.forms, strict=True)):
        own = list(piece) if folded(piece) == folded(form) else [form] + [""] * (len(piece) - 1)
        own[0] = WORD_BREAK * (i > 0) + own[0]
        characters += own
    return characters


def _runs(atoms: Atoms, tokens: Sequence[SurfaceToken]) -> Iterator[range]:
    """Yield the ranges of atoms from each one that starts a token up to the next."""
    token_starts = {token.start for token in tokens}
    breaks = atoms.text.sentence_starts
    firsts = [i for i, start in enumerate(atoms.starts.tolist()) if start in token_starts or breaks[i] == 1]
    return (range(first, end) for first, end in pairwise([*firsts, len(breaks)]))


def labelled_atoms(doc: Doc) -> tuple[Atoms, list[str]]:
    """Split the Doc's raw text into atoms, and return them with the labels that give its tokens back."""
    text, tokens = surface(doc)
    atoms = split_atoms(text)
    starts = atoms.starts.tolist()
    ends = atoms.ends.tolist()
    atom_starts = set(starts)
    characters = list(text)
    for token in tokens:
        if len(token.forms) > 1:
            characters[token.start : token.end] = _rewritten(token)
        if token.start not in atom_starts:
            characters[token.start] = TOKEN_BREAK + characters[token.start]
    labels = []
    for run in _runs(atoms, tokens):
        if any(starts[atom] > ends[atom - 1] for atom in run[1:]):
            labels += places(len(run), SPACED)
            continue
        for atom, place in zip(run, places(len(run), WORD), strict=True):
            own = slice(starts[atom], ends[atom])
            marked = "".join(characters[own])
            labels.append(place if marked == text[own] else place + edit_of(text[own], marked))
    return atoms, labels


def paragraphs(docs: Iterable[Doc]) -> Iterator[tuple[list[Doc], str]]:
    """Yield a corpus's Docs by paragraph, with its raw text. Sentences run on until one is marked."""
    held: list[Doc] = []
    parts: list[str] = []
    length = 0
    for doc in docs:
        text = surface(doc)[0]
        is_sentence = not any(token.is_sent_start is not False for token in doc[1:])
        starts_paragraph, space_after = layout_of(doc) or (not is_sentence, True)
        if held and (starts_paragraph or length + len(text) > MAX_PARAGRAPH):
            yield held, "".join(parts[:-1])
            held = []
            parts = []
            length = 0
        held.append(doc)
        parts += [text, " " * (space_after and not text[-1:].isspace())]
        length += len(text) + 1
    if held:
        yield held, "".join(parts[:-1])
