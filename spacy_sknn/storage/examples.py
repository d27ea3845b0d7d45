"""Examples as plain data and back: the little that a pipeline holds of them, and the rest."""

from collections.abc import Iterable
from dataclasses import replace
from sys import intern
from typing import Any

import numpy as np

from ..doc.tokens import Text
from ..model.examples import KINDS, ExampleStore, Origin, Sequences, StoredExample
from ..phrases.table import Mentions
from .container import require

Data = dict[str, Any]


def save_listing(store: ExampleStore) -> Data:
    """Ids and hashes, and the labels that a taught sentence must come back with."""
    examples = sorted(store, key=lambda example: example.id)
    return {
        "next_id": store.next_id,
        "ids": np.array([example.id for example in examples], np.int64),
        "kinds": np.array([KINDS.index(example.kind) for example in examples], np.uint8),
        "digests": np.array([example.digest for example in examples], np.uint64),
        "checksums": np.array([example.checksum for example in examples], np.uint64),
        "stored": np.array([example.stored for example in examples], bool),
        "taught_labels": [example.labels for example in examples if example.kind != "corpus"],
    }


def load_listing(data: Data) -> ExampleStore:
    ids = data["ids"]
    require((np.diff(ids, prepend=-1, append=data["next_id"]) > 0).all(), "its example ids are out of order")
    kinds = [KINDS[kind] for kind in data["kinds"].tolist()]
    require(len(data["taught_labels"]) == len(kinds) - kinds.count("corpus"), "its lessons are malformed")
    taught = map(_load_labels, data["taught_labels"])
    columns = (data[name].tolist() for name in ("digests", "checksums", "stored"))
    examples = [
        # A term needs no text to be forgotten: its key is its row.
        StoredExample(
            i,
            kind,
            digest,
            checksum,
            None if kind == "corpus" else next(taught),
            None,
            None,
            kind == "term",
            stored,
        )
        for i, kind, digest, checksum, stored in zip(ids.tolist(), kinds, *columns, strict=True)
    ]
    return ExampleStore(int(data["next_id"])).updated(examples)


def has_content(example: StoredExample) -> bool:
    """Whether more is known of it than the listing holds."""
    return example.text is not None or (example.linked and example.kind != "term")


def save_example(example: StoredExample) -> Data:
    text = example.text
    return {
        "id": example.id,
        "kind": example.kind,
        "digest": example.digest,
        "checksum": example.checksum,
        "words": text and text.words,
        "spaces": text and list(text.spaces),
        "sentence_starts": text and np.frombuffer(text.sentence_starts, np.int8).tolist(),
        "blanks": example.blanks,
        "labels": example.labels,
        "file": example.origin and example.origin.file,
        "line": example.origin and example.origin.line,
        "phrases": example.mentions and list(map(_save_mentions, example.mentions)),
    }


def load_example(data: Data) -> StoredExample:
    labels = _load_labels(data["labels"])
    blanks = tuple(data["blanks"])
    text = None
    if data["words"] is not None:
        starts = np.array(data["sentence_starts"], np.int8).tobytes()
        text = Text(tuple(map(intern, data["words"])), bytes(data["spaces"]), starts)
        lengths = {*map(len, text), *(len(some) + len(blanks) for some in labels)}
        require(len(lengths) == 1, f"its example {data['id']} is malformed")
    return StoredExample(
        id=data["id"],
        kind=KINDS[KINDS.index(data["kind"])],
        digest=data["digest"],
        checksum=data["checksum"],
        labels=labels,
        text=text,
        origin=None if data["file"] is None else Origin(intern(data["file"]), data["line"]),
        mentions=data["phrases"] and tuple(map(_load_mentions, data["phrases"])),
        blanks=blanks,
    )


def own(store: ExampleStore, examples: Iterable[StoredExample]) -> list[StoredExample]:
    """Those that are examples of the store, in order of id."""
    found = {}
    for example in examples:
        listed = store.get(example.id)
        if listed and listed[:3] == example[:3] and listed.checksum in (example.checksum, 0):
            found[example.id] = example._replace(stored=listed.stored)
    return sorted(found.values(), key=lambda example: example.id)


def save_standing(store: ExampleStore) -> Data:
    return {
        "untied": np.array([example.id for example in store.sentences if not example.linked], np.int64),
        "forgotten": sorted(store.forgotten),
    }


def restore(store: ExampleStore, standing: Data, examples: Iterable[StoredExample]) -> ExampleStore:
    """The store as it was saved. The text of an example that was untied is left for `attach`."""
    unlinked = set(standing["untied"].tolist())
    store = store.updated([example for example in own(store, examples) if example.id not in unlinked])
    missing = [example.id for example in store.sentences if not example.linked and example.id not in unlinked]
    require(not missing, f"its examples file lacks example {min(missing, default=0)}")
    return replace(store, forgotten=frozenset((int(a), int(b)) for a, b in standing["forgotten"]))


def _load_labels(sequences: list[list[str | None]]) -> Sequences:
    return tuple(tuple([label and intern(label) for label in labels]) for labels in sequences)


def _save_mentions(mentions: Mentions) -> Data:
    return {
        "keys": mentions.keys.tolist(),
        "labels": mentions.labels,
        "starts": mentions.starts.tolist(),
        "corrects": mentions.corrects.tolist(),
        "longest": mentions.longest,
    }


def _load_mentions(data: Data) -> Mentions:
    require(
        len(data["keys"]) == len(data["labels"]) == len(data["starts"]) == len(data["corrects"]),
        "its phrases are malformed",
    )
    keys = np.array(data["keys"], np.uint64)
    return Mentions(
        keys,
        data["labels"],
        np.array(data["starts"], np.int64),
        np.array(data["corrects"], bool),
        int(data["longest"]),
    )
