"""The tokenizer's labels.

"O" is an atom that is a token of its own. "B-word", "I-word" and "L-word" begin, continue and end a run
of atoms that belong together, and "B-spaced" and so on one that has a space inside. After that, a label
may have an edit (see `targets.edits`) that puts boundaries into the atom and rewrites it: "O du>de¦le",
or "B-word …n>¦n" for the first atom of "don't".
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from sys import intern
from unicodedata import normalize

from spacy.tokens import Doc

from ..targets import edits
from ..targets.alignment import Alignment
from ..targets.base import FOREIGN, Batch, Labels, Preset, Scheme, Target
from ..targets.tuning import TOKENS

ALONE = "O"
WORD = "word"
SPACED = "spaced"
TOKEN_BREAK = "‖"
WORD_BREAK = "¦"  # between the words of a multiword token
MIN_REWRITTEN_STEM = 3  # An edit that rewrites an atom and keeps less of it holds for that atom alone.
_CASE = "lower"


def folded(text: str) -> str:
    """Return the text in lower case and NFC, the form on which edits work."""
    return edits.CASES[_CASE](normalize("NFC", text))


def edit_of(atom: str, marked: str) -> str:
    """Return the end of a label, from its space on, that turns the atom into `marked`, or "" if they agree.

    marked: the atom's words, with TOKEN_BREAK or WORD_BREAK between them.
    """
    atom = folded(atom)
    marked = folded(marked)
    if atom == marked:
        return ""
    n_front = edits.n_shared(atom, marked)
    n_back = edits.n_shared(atom[::-1], marked[::-1])
    is_spelled = marked.replace(TOKEN_BREAK, "").replace(WORD_BREAK, "") == atom
    edit = edits.parse(edits.find(atom, marked))
    assert edit
    if is_spelled and n_front and 2 * n_front >= n_back:  # Endings are split off more often than fronts.
        edit = edits.Edit(_CASE, old_back=atom[n_front:], new_back=marked[n_front:])
    elif is_spelled and n_back:
        edit = edits.Edit(_CASE, old_front=atom[:-n_back], new_front=marked[:-n_back])
    elif len(atom) - len(edit.old_front + edit.old_back) < MIN_REWRITTEN_STEM:
        edit = edits.Edit(_CASE, old_back=atom, new_back=marked, is_whole=True)
    return edit._replace(case=_CASE).label.removeprefix(_CASE)


def full_edit(label: str) -> str:
    """Return the label's edit as `targets.edits` spells it, or "" if it has none."""
    _, space, edit = label.partition(" ")
    return f"{_CASE} {edit}" if space else ""


def place_of(label: str) -> str:
    """Return the label without its edit, such as "B-word"."""
    return label.partition(" ")[0]


def places(n_atoms: int, kind: str) -> list[str]:
    """Return the labels, without edits, of a run of atoms."""
    return [ALONE] if n_atoms == 1 else [f"B-{kind}", *[f"I-{kind}"] * (n_atoms - 2), f"L-{kind}"]


def opens_run(label: str) -> bool:
    """Return whether an atom with this label is the first of a run."""
    return label[:1] not in ("I", "L")


class Boundaries(Scheme):
    """Labels for runs of atoms, which the phrase memory counts as spans.

    The automaton's state is the kind of the open run, or 0.
    """

    background = ALONE
    tuning = TOKENS
    priors = ("phrases", "contractions")

    def complete(self, labels: Iterable[str]) -> set[str]:
        labels = set(labels)
        kinds = {place_of(label)[2:] for label in labels} - {""}
        return {FOREIGN, ALONE, *labels, *(f"{place}-{kind}" for kind in kinds for place in "BILU")}

    def moves(self, label: str) -> Iterable[tuple[Hashable, Hashable]]:
        kind = place_of(label)[2:]
        return [(0 if opens_run(label) else kind, kind if label[:1] in ("B", "I") else 0)]

    def units(self, labels: Sequence[str | None]) -> Iterator[tuple[int, int, str]]:
        """Yield the runs that have no edit. The phrase prior cannot hold edits, and would undo them."""
        start = None
        for i, label in enumerate(labels):
            if not label or " " in label:
                start = None
            elif label[0] == "B":
                start = i
            elif label[0] == "L" and start is not None:
                yield start, i + 1, label[2:]

    def claims(self, labels: Sequence[str | None]) -> Iterator[tuple[int, int, str]]:
        yield from self.units(labels)
        yield from ((i, i + 1, label) for i, label in enumerate(labels) if label and " " in label)

    def unit_label(self, public: str) -> str:
        return f"U-{public}"

    def spread(self, label: str) -> tuple[str, str, str, str]:
        kind = place_of(label)[2:]
        return (f"U-{kind}", f"B-{kind}", f"I-{kind}", f"L-{kind}") if kind else super().spread(label)

    def parts(self, label: str) -> list[str]:
        return [label[:1], "edit" if " " in label else "plain"]

    def fitting(self, names: Sequence[str]) -> Callable[[str], Iterable[int]]:
        """Return a function from an atom's spelling to the indices of the labels that fit it.

        An edit must match the atom, and only a spaced run, which has no edits, continues across a space.
        """
        index = edits.EditIndex(list(map(full_edit, names)))
        plain = [label for label, name in enumerate(names) if name and " " not in name]
        after_space = {label for label, name in enumerate(names) if opens_run(name) or name.endswith(SPACED)}
        plain_after_space = [label for label in plain if label in after_space]

        def fitting(spelling: str) -> Iterable[int]:
            atom = spelling.lstrip()
            edited = [label for label, _ in index.lemmas(atom)]
            if atom == spelling:
                return plain + edited
            return plain_after_space + [label for label in edited if label in after_space]

        return fitting


class Tokenization(Target):
    """The tokenizer's target.

    It reads Docs whose tokens are atoms, with their labels as tags. `building` creates the real Docs.
    """

    name = "tokenizer"
    annotation = "tokens with their spacing"
    attributes = ()
    schemes = (Boundaries(blank=ALONE),)
    splits_text = True

    def is_annotated(self, doc: Doc) -> bool:
        return True

    def read(self, gold: Doc, alignment: Alignment, skipped: Counter[str]) -> list[Labels]:
        return [[intern(token.tag_) or None for token in gold]]

    def ends_lesson(self, last: str, following: str, follows_lesson: bool) -> bool:
        return following[0].isspace()

    def presets(self, batch: Batch, names: Sequence[str], stage: int) -> dict[int, Preset]:
        return {}
