"""The examples in an examples file, read without its pipeline."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..model.examples import ExampleStore, StoredExample
from ..model.mentions import term_label
from ..targets.registry import TARGETS, create_target
from .examples_file import ExamplesFile
from .journal import Journal


def read_stores(path: str | os.PathLike, names: Iterable[str] | None = None) -> dict[str, ExampleStore]:
    """Return the examples of these components, or of all, with the answers that no save has taken in yet."""
    place = Path(path).expanduser().resolve()
    if not place.is_file():
        raise ValueError(f"{path} does not exist. An examples file lies beside its pipeline's folder.")
    with ExamplesFile.open(place) as file, file.transaction(write=False):
        return {name: _stored(file, name) for name in names or sorted(file.components())}


def _stored(file: ExamplesFile, component: str) -> ExampleStore:
    store = ExampleStore().updated(list({e.id: e for e in file.examples(component)}.values()))
    changes = Journal(file, component).changes()
    lessons = [lesson for change in changes if not change.is_learned(store) for lesson in change.lessons]
    store = store.updated(lessons)
    return store.without(example_id for change in changes for example_id in change.replaced(store))


def stored_terms(name: str, store: ExampleStore) -> list[dict[str, Any]]:
    """Return a component's terms as `learn_terms` takes them. Its name must tell its target."""
    if not len(store.terms):
        return []
    if (target := name.removeprefix("sknn_")) not in TARGETS:
        raise ValueError(f"the name {name} tells no target. Export its terms with sknn list --to terms.")
    scheme = create_target(target).schemes[-1]

    def as_given(term: StoredExample) -> dict[str, Any]:
        label = term_label(term)
        return {
            "label": min(scheme.public([label]), default=label),
            "pattern": term.text and term.text.words[0],
            "id": term.entity_id or None,
            "case_sensitive": term.case_sensitive,
            "source": term.origin,
        }

    return list(map(as_given, store.terms))
