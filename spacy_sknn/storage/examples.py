"""Examples as plain data and back: the listing that a pipeline holds, and their private content."""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from sys import intern

import numpy as np

from ..doc.metadata import Origin
from ..doc.tokens import Text
from ..linking.names import UNOWNED, Link, NameTable
from ..model.examples import (
    KINDS,
    TRANSITIONS,
    Event,
    ExampleStore,
    Group,
    Kind,
    Relabelling,
    Sequences,
    Splits,
    State,
    StoredExample,
    term_text,
)
from ..model.gold import MAX_LABELS
from ..model.segmenting import describe_splits
from ..model.teach.relabel import with_current_labels
from ..phrases.table import Mentions
from ..targets.base import Scheme
from .container import Data, require

_NO_ORIGIN = Origin()


def save_listing(store: ExampleStore) -> Data:
    """Return the examples' ids and hashes, and the labels of lessons and terms. It has no text."""
    examples = sorted(store, key=lambda example: example.id)
    dropped = {lesson.id for lesson in store.lessons if not lesson.state.has_tokens}
    return {
        "next_id": store.next_id,
        "ids": np.array([example.id for example in examples], np.int64),
        "kinds": np.array([KINDS.index(example.kind) for example in examples], np.uint8),
        "sealed_digests": np.array([example.digest for example in examples], np.uint64),
        "checksums": np.array([example.checksum or 0 for example in examples], np.uint64),
        "has_tokens": np.array([example.id not in dropped for example in examples], bool),
        "taught_labels": [example.labels for example in examples if example.kind != "corpus"],
        "splits": [[lesson.id, *lesson.splits] for lesson in store.lessons if lesson.splits],
        "variants": [[term.id, *term.variants] for term in store.terms if term.variants],
        "names": {kind: _save_names(group.names, kind) for kind, group in store.groups.items()},
        "relabellings": store.relabellings,
        "checksum_lags": [[each.id, each.checksum_lag] for each in examples if each.checksum_lag],
    }


def load_listing(data: Data) -> ExampleStore:
    """Return the store as a pipeline that is loaded alone has it, with every sentence detached."""
    ids = data["ids"]
    require((np.diff(ids, prepend=-1, append=data["next_id"]) > 0).all(), "its example ids are out of order")
    kinds = [KINDS[kind] for kind in data["kinds"].tolist()]
    require(len(data["taught_labels"]) == len(kinds) - kinds.count("corpus"), "its lessons are malformed")
    taught = map(_load_labels, data["taught_labels"])
    columns = (data[name].tolist() for name in ("sealed_digests", "checksums", "has_tokens"))
    shared = TRANSITIONS[Event.SHARE]
    splits = {example_id: fields for example_id, *fields in data["splits"]}
    variants = {example_id: tuple(map(int, keys)) for example_id, *keys in data["variants"]}
    names = {kind: _load_names(table) for kind, table in data["names"].items()}
    of_terms = names.get("term", NameTable())
    entity_ids = dict(zip(of_terms.examples.tolist(), of_terms.entity_ids, strict=True))
    edits = tuple(Relabelling(str(old), new and str(new)) for old, new in data.get("relabellings", ()))
    lags = {example_id: int(lag) for example_id, lag in data.get("checksum_lags", ())}
    examples = []
    for example_id, kind, digest, checksum, has_tokens in zip(ids.tolist(), kinds, *columns, strict=True):
        labels = None if kind == "corpus" else next(taught)
        if kind == "term" and labels:
            entity_id = entity_ids.get(example_id)
            links = (Link(0, 1, labels[0][0] or "", entity_id),) if entity_id else ()
            others = variants.get(example_id, ())
            examples.append(
                StoredExample(example_id, kind, digest, None, labels, links=links, variants=others)
            )
            continue
        state = shared[State.LINKED if has_tokens else State.PHRASES_ONLY]
        own = _load_splits(splits[example_id], len(labels[0])) if labels and example_id in splits else None
        example = StoredExample(example_id, kind, digest, checksum or None, labels, state=state, splits=own)
        examples.append(example._replace(checksum_lag=lags[example_id]) if example_id in lags else example)
    groups = {kind: Group(names=names.get(kind, NameTable())) for kind in KINDS}
    return ExampleStore(int(data["next_id"]), groups, relabellings=edits).updated(examples)


def _save_names(table: NameTable, kind: Kind) -> Data:
    """Return a table of names without what shows that two of them share a sentence.

    Only a name that lessons give different ids keeps its lesson, so that each comes back as it was taught.
    """
    is_shown = table.is_disputed if kind == "lesson" else kind == "term"
    return {
        "keys": table.keys,
        "labels": table.labels,
        "entity_ids": table.entity_ids.tolist(),
        "signatures": table.signatures.astype("<u2", copy=False).view("<u8"),
        "examples": np.where(is_shown, table.examples, UNOWNED),
    }


def _load_names(data: Data) -> NameTable:
    entity_ids = np.array(data["entity_ids"], object)
    signatures = data["signatures"].view("<u2")
    table = NameTable(data["keys"], data["labels"], entity_ids, signatures, data["examples"])
    require(table.is_sound(), "its entity ids are malformed")
    return table


def has_content(example: StoredExample) -> bool:
    """Return whether more is known of the example than the listing holds."""
    return example.text is not None or (example.kind != "term" and not example.state.is_detached)


def save_example(example: StoredExample) -> Data:
    """Return an example as data for JSON. The fields of its origin are left out where they are unknown."""
    text = example.text
    origin = zip(Origin._fields, example.origin or (), strict=False)
    return {
        "id": example.id,
        "kind": example.kind,
        "digest": example.digest,
        "checksum": example.checksum or 0,
        "words": text and text.words,
        "spaces": text and list(text.spaces),
        "sentence_starts": text and memoryview(text.sentence_starts).cast("b").tolist(),
        "blanks": example.blanks,
        **({"splits": text.splits} if text and text.splits else {}),
        "labels": example.labels,
        **({"links": example.links} if example.links else {}),
        **({"variants": example.variants} if example.variants else {}),
        **({} if example.case_sensitive is None else {"case_sensitive": example.case_sensitive}),
        "phrases": example.mentions and list(map(_save_mentions, example.mentions)),
        **{name: value for name, value in origin if value is not None},
    }


def load_example(data: Data) -> StoredExample:
    labels = _load_labels(data["labels"])
    blanks = tuple(data["blanks"])
    text = None
    if data["kind"] == "term" and data["words"] is not None:
        [pattern] = data["words"]
        text = term_text(pattern)
    elif data["words"] is not None:
        starts = array("b", data["sentence_starts"]).tobytes()
        text = Text(
            tuple(map(intern, data["words"])), bytes(data["spaces"]), starts, tuple(data.get("splits", ()))
        )
        lengths = {*map(len, text[:3]), *(len(some) + len(blanks) for some in labels)}
        are_inside = all(0 < token < len(text.words) for token in text.splits)
        require(len(lengths) == 1 and are_inside, f"its example {data['id']} is malformed")
    links = tuple(Link(a, b, intern(label), name) for a, b, label, name in data.get("links", ()))
    are_spans = all(0 <= link.start < link.end <= len(labels[-1]) for link in links)
    require(are_spans, f"its example {data['id']} is malformed")
    file, *place = map(data.get, Origin._fields)
    origin = Origin(file and intern(file), *place)
    return StoredExample(
        id=data["id"],
        kind=KINDS[KINDS.index(data["kind"])],
        digest=data["digest"],
        checksum=data["checksum"] or None,
        labels=labels,
        text=text,
        origin=None if origin == _NO_ORIGIN else origin,
        mentions=data["phrases"] and tuple(map(_load_mentions, data["phrases"])),
        blanks=blanks,
        splits=describe_splits(text) if text and data["kind"] == "lesson" else None,
        links=links,
        case_sensitive=data.get("case_sensitive"),
        variants=tuple(data.get("variants", ())),
    )


def listed_in(store: ExampleStore, scheme: Scheme, examples: Iterable[StoredExample]) -> list[StoredExample]:
    """Return those of the examples that the store lists, in order of id, with the labels and state it has."""
    found = {}
    for example in examples:
        listed = store.get(example.id)
        if not listed or (listed.kind, listed.digest) != (example.kind, example.digest):
            continue
        same: StoredExample | None = example
        if listed.kind == "term":
            same = listed._replace(
                text=example.text, origin=example.origin, case_sensitive=example.case_sensitive
            )
        elif listed.checksum is not None and (store.relabellings or listed.checksum != example.checksum):
            same = with_current_labels(store, scheme, example, listed)
        if same:
            is_alike = (same.state, same.splits) == (listed.state, listed.splits)
            found[same.id] = same if is_alike else same._replace(state=listed.state, splits=listed.splits)
    return sorted(found.values(), key=lambda example: example.id)


def save_states(store: ExampleStore) -> Data:
    """Return what the listing and the examples' content do not say of their states, and what is forgotten."""
    sentences = store.sentences
    return {
        "detached": np.array([each.id for each in sentences if each.state.is_detached], np.int64),
        "unpaired": np.array([each.id for each in sentences if each.state is State.UNPAIRED], np.int64),
        "forgotten": sorted(store.forgotten),
    }


def restore(
    listing: ExampleStore, scheme: Scheme, states: Data, examples: Iterable[StoredExample]
) -> ExampleStore:
    """Return the store as it was saved. An example that was detached then stays so, without its text."""
    detached = set(states["detached"].tolist())
    unpaired = set(states["unpaired"].tolist())
    store = listing.updated(
        [
            example.after(Event.MISMATCH if example.id in unpaired else Event.ATTACH)
            for example in listed_in(listing, scheme, examples)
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
    if len(sequences) == 1 and len(sequences[0]) == 1:
        return _one_label(sequences[0][0])
    return tuple(tuple([label and intern(label) for label in labels]) for labels in sequences)


@lru_cache(MAX_LABELS)
def _one_label(label: str | None) -> Sequences:
    """Return the labels of one word, as an object that a million terms can share."""
    return ((label and intern(label),),)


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
