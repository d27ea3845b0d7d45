"""Joining a saved model to what its examples file has."""

from dataclasses import replace

from ..model.examples import ExampleStore, StoredExample
from ..model.model import Model, Setup
from ..model.teach.attach import attach
from . import saving
from .examples import own
from .examples_file import Found


def load_with_examples(setup: Setup, packed: bytes, found: Found) -> Model | None:
    """None if the file is another model's.

    A model that spaCy alone has saved since is not known to the file, and finds its tokens by `attach`.
    """
    model = saving.load(packed, setup.target, setup.settings, found.private)
    store = model.examples
    if not found.is_known:
        if not _descends(store, found.examples):
            return None
        gone = {(example.id, example.digest) for example in found.examples if example.id not in store}
        store = replace(store, forgotten=store.forgotten | gone)
    texts = [example for example in own(store, found.examples) if example.text and not store[example.id].text]
    store = store.updated([example for example in texts if example.kind == "term"])
    sentences = [e._replace(linked=store[e.id].linked, mentions=None) for e in texts if e.kind != "term"]
    return attach(setup, replace(model, examples=store), sentences)


def _descends(store: ExampleStore, earlier: list[StoredExample]) -> bool:
    """Whether learning and forgetting could have led from these examples to the store."""
    held = [example for example in earlier if example.id in store]
    return (
        all(example.id < store.next_id for example in earlier)
        and len(own(store, held)) == len({example.id for example in held})
        and (bool(held) or not earlier)
    )
