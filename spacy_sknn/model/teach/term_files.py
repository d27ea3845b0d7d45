"""Following the edits of a file of terms that is given again."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from ..examples import StoredExample
from ..model import Model
from .lessons import forget
from .relabel import lasting_edits, relabelled
from .terms import Term, add_terms, term_examples

ListKey = tuple[str, object]  # A file's absolute path, and the column of its terms if that was chosen.


class TermChanges(NamedTuple):
    """What giving some terms has done."""

    ids: list[int]  # Of the new terms.
    n_removed: int  # Terms whose rows have gone or changed.
    n_left_out: int  # Rows whose term was forgotten, or whose label was removed.


def follow_terms(model: Model, terms: Sequence[Term]) -> tuple[Model, TermChanges]:
    """Make the model's terms from each of these terms' files the same as the given ones.

    A row that has not changed undoes nothing: its term keeps its id, or stays forgotten or relabelled.
    A term from no file is added unless the model has it.
    """
    store = model.examples
    given = _by_list(term_examples(terms, 0), partial(_identify, ()))
    held = _by_list(store.terms, partial(_identify, given))
    forgotten = {digest for _, digest in store.forgotten}
    edits = lasting_edits(model)
    scheme = model.target.schemes[-1]
    new = []
    gone = []
    n_left_out = 0
    for key, rows in given.items():
        own = held.get(key, {}) if key else {}
        for digest, wanted in rows.items():
            n_rows = len(wanted)
            for edit in edits if own else ():
                label = scheme.unit_label(edit.old)
                kept = (term for term in wanted if edit.new or term.labels != ((label,),))
                wanted = [relabelled(scheme, term, edit) for term in kept]
            if own and digest in forgotten and digest not in store.terms.by_digest:
                wanted = []
            n_left_out += n_rows - len(wanted)
            old = own.get(digest, [])
            if not old:
                # Another file's copy may be deleted from that file, so it does not stand in for this one's.
                others = held.get(None, {}).get(digest, []) if key else store.terms.copies(digest)
                new += [term for term in wanted if not any(_is_same(other, term) for other in others)]
            elif len(old) != len(wanted) or not all(map(_is_same, old, wanted)):
                # The order of a phrase's terms decides its label and its id, so they are replaced together.
                gone += old
                new += wanted
        gone += [term for digest, old in own.items() if digest not in rows for term in old]
    new.sort(key=lambda term: term.id)
    new = [term._replace(id=example_id) for example_id, term in enumerate(new, store.next_id)]
    model = forget(add_terms(model, new), [term.id for term in gone], for_good=False)
    return model, TermChanges([term.id for term in new], len(gone), n_left_out)


def _by_list(
    terms: Iterable[StoredExample], identify: Callable[[str, object], ListKey | None]
) -> dict[ListKey | None, dict[int, list[StoredExample]]]:
    """Group terms by their list, and then by digest. identify: gives the list of a file and a column."""
    identify = cache(identify)
    lists: dict[ListKey | None, dict[int, list[StoredExample]]] = {}
    for term in terms:
        origin = term.origin
        key = identify(origin.file, origin.record) if origin and origin.file else None
        lists.setdefault(key, {}).setdefault(term.digest, []).append(term)
    return lists


def _identify(given: Iterable[ListKey | None], file: str, column: object) -> ListKey | None:
    """Return a file's list, or None for a stream. A file that has gone counts as a given one of its name."""
    if os.path.isfile(file):
        return os.path.realpath(file), column
    name = os.path.basename(file), column
    return next((key for key in given if key and (os.path.basename(key[0]), key[1]) == name), None)


def _is_same(held: StoredExample, given: StoredExample) -> bool:
    """Return whether two terms with one digest agree in all that is known of the held one."""
    is_spelled_alike = held.text is None or (held.text, held.case_sensitive) == (
        given.text,
        given.case_sensitive,
    )
    return is_spelled_alike and (held.labels, held.entity_id) == (given.labels, given.entity_id)
