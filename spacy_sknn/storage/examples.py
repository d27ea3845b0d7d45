"""Examples as plain data and back: the listing that a pipeline holds, and their private content."""

from collections.abc import Iterable
from dataclasses import replace
from sys import intern

import numpy as np

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..model.examples import KINDS, TRANSITIONS, Event, ExampleStore, Sequences, Splits, State, StoredExample
from ..model.segmenting import describe_splits
from ..phrases.table import Mentions
from .container import Data, require


def save_listing(store: ExampleStore) -> Data:
    """Return the examples' ids and hashes, and the labels of lessons and terms. It has no text."""
    examples = sorted(store, key=lambda example: example.id)
    dropped = {lesson.id for lesson in store.lessons if not lesson.state.has_tokens}
    return {
        "next_id": store.next_id,
        "ids": np.array([example.id for example in examples], np.int64),
        "kinds": np.array([KINDS.index(example.kind) for example in examples], np.uint8),
        "digests": np.array([example.digest for example in examples], np.uint64),
        "checksums": np.array([example.checksum or 0 for example in examples], np.uint64),
        "has_tokens": np.array([example.id not in dropped for example in examples], bool),
        "taught_labels": [example.labels for example in examples if example.kind != "corpus"],
        "splits": [[lesson.id, *lesson.splits] for lesson in store.lessons if lesson.splits],
    }


def load_listing(data: Data) -> ExampleStore:
    """Return the store as a pipeline that is loaded alone has it, with every sentence detached."""
    ids = data["ids"]
    require((np.diff(ids, prepend=-1, append=data["next_id"]) > 0).all(), "its example ids are out of order")
    kinds = [KINDS[kind] for kind in data["kinds"].tolist()]
    require(len(data["taught_labels"]) == len(kinds) - kinds.count("corpus"), "its lessons are malformed")
    taught = map(_load_labels, data["taught_labels"])
    columns = (data[name].tolist() for name in ("digests", "checksums", "has_tokens"))
    shared = TRANSITIONS[Event.SHARE]
    splits = {example_id: fields for example_id, *fields in data["splits"]}
    examples = []
    for example_id, kind, digest, checksum, has_tokens in zip(ids.tolist(), kinds, *columns, strict=True):
        labels = None if kind == "corpus" else next(taught)
        state = State.LINKED if has_tokens else State.PHRASES_ONLY
        state = state if kind == "term" else shared[state]
        own = _load_splits(splits[example_id], len(labels[0])) if labels and example_id in splits else None
        examples.append(
            StoredExample(example_id, kind, digest, checksum or None, labels, state=state, splits=own)
        )
    return ExampleStore(int(data["next_id"])).updated(examples)


def has_content(example: StoredExample) -> bool:
    """Return whether more is known of the example than the listing holds."""
    return example.text is not None or (example.kind != "term" and not example.state.is_detached)


def save_example(example: StoredExample) -> Data:
    """Return an example as data for JSON. The fields of its origin are left out where they are unknown."""
    text = example.text
    origin = example.origin._asdict() if example.origin else {}
    return {
        "id": example.id,
        "kind": example.kind,
        "digest": example.digest,
        "checksum": example.checksum or 0,
        "words": text and text.words,
        "spaces": text and list(text.spaces),
        "sentence_starts": text and np.frombuffer(text.sentence_starts, np.int8).tolist(),
        "blanks": example.blanks,
        **({"splits": text.splits} if text and text.splits else {}),
        "labels": example.labels,
        "phrases": example.mentions and list(map(_save_mentions, example.mentions)),
        **{name: value for name, value in origin.items() if value is not None},
    }


def load_example(data: Data) -> StoredExample:
    labels = _load_labels(data["labels"])
    blanks = tuple(data["blanks"])
    text = None
    if data["words"] is not None:
        starts = np.array(data["sentence_starts"], np.int8).tobytes()
        text = Text(
            tuple(map(intern, data["words"])), bytes(data["spaces"]), starts, tuple(data.get("splits", ()))
        )
        lengths = {*map(len, text[:3]), *(len(some) + len(blanks) for some in labels)}
        are_inside = all(0 < token < len(text.words) for token in text.splits)
        require(len(lengths) == 1 and are_inside, f"its example {data['id']} is malformed")
    origin = Origin._make(map(data.get, Origin._fields))
    if origin.file is not None:
        origin = origin._replace(file=intern(origin.file))
    return StoredExample(
        id=data["id"],
        kind=KINDS[KINDS.index(data["kind"])],
        digest=data["digest"],
        checksum=data["checksum"] or None,
        labels=labels,
        text=text,
        origin=None if origin == Origin() else origin,
        mentions=data["phrases"] and tuple(map(_load_mentions, data["phrases"])),
        blanks=blanks,
        splits=describe_splits(text) if text and data["kind"] == "lesson" else None,
    )


def listed_in(store: ExampleStore, examples: Iterable[StoredExample]) -> list[StoredExample]:
    """Return those of the examples that the store lists, in order of id and in the state it has them in."""
    found = {}
    for example in examples:
        listed = store.get(example.id)
        is_same = listed and (listed.kind, listed.digest) == (example.kind, example.digest)
        if listed and is_same and listed.checksum in (example.checksum, None):
            found[example.id] = example._replace(state=listed.state, splits=listed.splits)
    return sorted(found.values(), key=lambda example: example.id)


def save_states(store: ExampleStore) -> Data:
    """Return what the listing and the examples' content do not say of their states, and what is forgotten."""
    sentences = store.sentences
    return {
        "detached": np.array([each.id for each in sentences if each.state.is_detached], np.int64),
        "unpaired": np.array([each.id for each in sentences if each.state is State.UNPAIRED], np.int64),
        "forgotten": sorted(store.forgotten),
    }


def restore(listing: ExampleStore, states: Data, examples: Iterable[StoredExample]) -> ExampleStore:
    """Return the store as it was saved. An example that was detached then stays so, without its text."""
    detached = set(states["detached"].tolist())
    unpaired = set(states["unpaired"].tolist())
    store = listing.updated(
        [
            example.after(Event.MISMATCH if example.id in unpaired else Event.ATTACH)
            for example in listed_in(listing, examples)
            if example.id not in detached
        ]
    )
    missing = {example.id for example in store.sentences if example.state.is_detached} - detached
    require(not missing, f"its examples file lacks example {min(missing, default=0)}")
    forgotten = frozenset((int(example_id), int(digest)) for example_id, digest in states["forgotten"])
    return replace(store, forgotten=forgotten)


def _load_splits(fields: list, n_words: int) -> Splits:
    digest, places, kinds = fields
    require(all(0 < word < n_words and offset > 0 for word, offset in places), "its lessons are malformed")
    return Splits(
        int(digest), tuple((int(word), int(offset)) for word, offset in places), tuple(map(str, kinds))
    )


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
