"""Renaming and removing a label, in all that a model knows, and in examples that still have the old one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import cache, partial, reduce

import numpy as np

from ...linking.names import NameTable, label_hashes
from ...phrases.table import DENIED, LABEL_MASK, Mentions, Table, join
from ...search.memory import Memory
from ...search.records import AT_UNKNOWN
from ...targets.base import Scheme
from ..examples import ExampleStore, Group, Relabelling, StoredExample, checksum_of
from ..gold import Gold
from ..mentions import count_corpus, mentions_of, recount_lessons, recount_terms, term_label
from ..model import Model
from ..stage import Stage
from .lessons import forget

Mapper = Callable[[str | None], str | None]  # From a scheme's label to its new one. None is unknown.


def relabel(model: Model, old: str, new: str | None) -> Model:
    """Rename a label as users know it or, if `new` is None, remove it. Raise ValueError for a bad label."""
    model.target.check_relabelling(old, new)
    if old not in model.labels:
        known = ", ".join(model.labels) or "none"
        raise ValueError(f"it has no label {old!r}. Its labels are: {known:.400}.")
    if old == new:
        return model
    scheme = model.target.schemes[-1]
    if new is None:
        if model.labels == (old,) and not scheme.background:
            raise ValueError(f"{old!r} is its only label, so it would know nothing. Rename it instead.")
        model = forget(model, _terms_labelled(model.examples, scheme, old), for_good=False)
    edit = Relabelling(old, new)
    examples = relabelled_store(model.examples, scheme, edit)
    if not model.stages:
        return replace(model, examples=examples)
    stage = _relabelled_stage(model, examples, edit)
    return replace(model, examples=examples, stages=[*model.stages[:-1], stage])


@cache
def _mapper(scheme: Scheme, edit: Relabelling) -> Mapper:
    """Return the edit as a function of the scheme's labels."""
    return cache(lambda label: label and scheme.relabelled(label, *edit))


# Examples


def relabelled_store(store: ExampleStore, scheme: Scheme, edit: Relabelling) -> ExampleStore:
    """Return the store with the edit made and recorded."""
    if edit.new is None:
        store = store.without(_terms_labelled(store, scheme, edit.old), for_good=False)
    groups = {}
    for kind, group in store.groups.items():
        by_id = {example.id: _relabelled_held(scheme, example, edit) for example in group}
        groups[kind] = Group(by_id, group.by_digest, _relabelled_names(group.names, scheme, edit))
    sample = store.sample
    if sample and sample.labels:
        sample = replace(
            sample, labels=[*sample.labels[:-1], list(map(_mapper(scheme, edit), sample.labels[-1]))]
        )
    if sample and edit.new and edit.old in (counts := Counter(sample.term_counts)):
        counts[edit.new] += counts.pop(edit.old)
        sample = replace(sample, term_counts=dict(counts))
    return replace(store, groups=groups, sample=sample, relabellings=(*store.relabellings, edit))


def _terms_labelled(store: ExampleStore, scheme: Scheme, public: str) -> list[int]:
    label = scheme.unit_label(public)
    return [term.id for term in store.terms if term_label(term) == label]


def _relabelled_held(scheme: Scheme, example: StoredExample, edit: Relabelling) -> StoredExample:
    """Relabel one of the store's examples, with its phrases. Without its words, its checksum lags behind."""
    edited = relabelled(scheme, example, edit)
    if edited.text is None and edited.checksum:
        edited = edited._replace(checksum_lag=edited.checksum_lag + 1)
    if not example.mentions or edited.labels == example.labels:
        return edited
    mentions = example.mentions[-1]
    if edit.new is None and edited.text:
        mentions = _mentions_anew(scheme, edited, mentions)
    else:
        labels = list(map(_phrase_mapper(scheme, edit), mentions.labels))
        kept = np.flatnonzero([label is not None for label in labels])
        mentions = mentions._replace(labels=[label or "" for label in labels]).select(kept)
    return edited._replace(mentions=(*example.mentions[:-1], mentions))


def relabelled(scheme: Scheme, example: StoredExample, edit: Relabelling) -> StoredExample:
    """Return an example with the edit made in its labels, its links and, given its words, its checksum."""
    if example.labels is None:
        return example
    mapper = _mapper(scheme, edit)
    labels = (*example.labels[:-1], tuple(map(mapper, example.labels[-1])))
    if labels == example.labels:
        return example
    links = (link._replace(label=mapper(link.label) or "") for link in example.links)
    text = None if example.kind == "term" else example.text
    return example._replace(
        labels=labels,
        links=tuple(link for link in links if link.label != scheme.background),
        checksum=checksum_of(text.words, labels) if text else example.checksum,
    )


def _mentions_anew(scheme: Scheme, lesson: StoredExample, old: Mentions) -> Mentions:
    """Return a lesson's mentions from its labels, with the corrections and denials that it had."""
    n_schemes = len(lesson.labels or ())
    new = mentions_of(scheme, Gold.of_examples([lesson], n_schemes), n_schemes - 1)
    new = new._replace(corrects=np.isin(new.keys, old.keys[old.corrects]))
    whole = join([new, old.select(np.flatnonzero([label == DENIED for label in old.labels]))])
    return whole.select(np.argsort(whole.starts, kind="stable"))


def _relabelled_names(names: NameTable, scheme: Scheme, edit: Relabelling) -> NameTable:
    """Return the table of entity ids with the label's rows renamed or removed."""
    old, new = label_hashes([scheme.unit_label(edit.old), scheme.unit_label(edit.new or edit.old)])
    if edit.new is None:
        return NameTable(*(getattr(names, column.name)[names.labels != old] for column in fields(names)))
    return replace(names, labels=np.where(names.labels == old, new, names.labels))


# Stages


def _relabelled_stage(model: Model, examples: ExampleStore, edit: Relabelling) -> Stage:
    """Return the model's last stage with the edit made. examples: the store that has it already."""
    stage = model.stages[-1]
    scheme = stage.scheme
    index = len(model.stages) - 1
    mapper = _mapper(scheme, edit)
    names = list(dict.fromkeys(name for name in map(mapper, stage.names) if name is not None))
    memory = stage.memory
    sizes = stage.fitted_sizes
    if len(names) == len(stage.names):
        sizes = {mapper(name) or name: size for name, size in sizes.items()}
    else:  # The sizes stay as the metric saw them, so that a large change makes a refit due.
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        memory = _renumbered(memory, [numbers.get(mapper(name), AT_UNKNOWN) for name in stage.names])
        memory = memory.hiding(examples.hidden(examples.lessons.by_digest, scheme, index))

    phrases = stage.phrases
    changed = {term.digest for term in examples.terms if term is not model.examples.terms.by_id[term.id]}
    terms = recount_terms(phrases.terms, model.examples.terms, examples.terms, changed, scheme)
    tables = {field.name: getattr(phrases, field.name) for field in fields(phrases)}
    tables = {name: _relabelled_table(table, _phrase_mapper(scheme, edit)) for name, table in tables.items()}
    if edit.new is None and all(example.text for example in examples.corpus):
        tables["corpus"] = count_corpus(
            scheme, Gold.of_examples(examples.counted_in_corpus, index + 1), index
        )
    phrases = recount_lessons(replace(phrases, **tables | {"terms": terms}), examples, scheme, index)

    rates = dict(stage.short_form_rates)
    if (own := rates.pop(edit.old, None)) and edit.new:
        rates.setdefault(edit.new, own)
    return replace(
        stage, names=names, memory=memory, fitted_sizes=sizes, phrases=phrases, short_form_rates=rates
    )


def _renumbered(memory: Memory, numbers: Sequence[int]) -> Memory:
    """Return the memory with a new number for each label. The tokens of one that is AT_UNKNOWN go."""
    table = np.array(numbers, np.int16)
    records = memory.records
    previous = np.where(records.previous < 0, records.previous, table[records.previous.clip(0)])
    records = replace(records, labels=table[records.labels], previous=previous)
    kept = records.labels >= 0
    return Memory.create(memory.space, records[kept], int(kept[: memory.n_fitted].sum()), max(numbers) + 1)


def _phrase_mapper(scheme: Scheme, edit: Relabelling) -> Mapper:
    """Return the edit for the labels of phrases. A removed label's phrases go, as their words are unknown."""
    mapper = _mapper(scheme, edit)
    return mapper if edit.new else lambda label: label if mapper(label) == label else None


def _relabelled_table(table: Table, mapper: Mapper) -> Table:
    """Return the table with new labels. Rows that become alike are added up, and those of None go."""
    mapped = list(map(mapper, table.names))
    if mapped == list(table.names):
        return table
    names = tuple(sorted({name for name in mapped if name is not None}))
    numbers = np.array([-1 if name is None else names.index(name) for name in mapped])[
        table.keys & LABEL_MASK
    ]
    kept = numbers >= 0
    keys, rows = np.unique(
        table.keys[kept] & ~LABEL_MASK | numbers[kept].astype(np.uint64), return_inverse=True
    )
    counts = np.bincount(rows, table.counts[kept], len(keys)).astype(np.int32)
    latest = np.bincount(rows, table.latest[kept], len(keys)) > 0
    return Table(names, keys, counts, latest, table.longest)


# Examples from outside, whose labels may be older than the model's


def with_current_labels(
    store: ExampleStore, scheme: Scheme, given: StoredExample, held: StoredExample
) -> StoredExample | None:
    """Return `given` with today's labels if it is `held` from before or after some relabellings, or None."""
    edits = store.relabellings
    apply = partial(reduce, partial(relabelled, scheme))
    n_hashed = len(edits) - held.checksum_lag  # The edits that the held checksum reflects.
    for past in _bridges(edits, n_hashed):
        hashed = apply(past, given)
        if hashed.checksum == held.checksum:
            return apply(edits[n_hashed:], hashed)
    return None


def _bridges(edits: Sequence[Relabelling], n: int) -> Iterator[Sequence[Relabelling]]:
    """Yield the edits that lead from each point of the history to that after the first n."""
    for start in range(n, -1, -1):
        yield edits[start:n]
    for end in range(n + 1, len(edits) + 1):
        yield [Relabelling(new, old) for old, new in reversed(edits[n:end]) if new]


def lasting_edits(model: Model) -> list[Relabelling]:
    """Return the model's relabellings whose old label has not come back since, oldest first."""
    living = set(model.labels)
    return [edit for edit in model.examples.relabellings if edit.old not in living]


def up_to_date(model: Model, given: Sequence[StoredExample]) -> Sequence[StoredExample]:
    """Return sentences from outside with the model's relabellings made, so that an old file undoes none.

    In a sentence that the model does not have, only the labels that it no longer has are changed.
    """
    store = model.examples
    if not store.relabellings:
        return given
    scheme = model.target.schemes[-1]
    gone = lasting_edits(model)
    updated = []
    for example in given:
        versions = (
            with_current_labels(store, scheme, example, held) for held in store.copies(example.digest)
        )
        updated.append(
            next(filter(None, versions), None) or reduce(partial(relabelled, scheme), gone, example)
        )
    return updated
