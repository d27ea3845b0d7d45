"""Tagging for requests, with memory that stays level."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, TypeVar

from spacy.language import Language

from ..bulk.extraction import Extraction
from ..bulk.stream import Item, Task, next_batch, tag_items
from ..bulk.texts import is_rule_based, is_warm, zone
from ..doc.found import Found
from ..formats.records import Record
from ..formats.text import size_problem
from ..formats.write.jsonl import jsonl_entry
from ..pipeline.lookup import components
from .bodies import MAX_EXPLAINED_CHARS

Data = dict[str, Any]
Result = TypeVar("Result")


class Tagger:
    """A pipeline that only tags. Requests take turns, a batch at a time.

    Each turn has a memory zone, which frees every string that the vocabulary gains meanwhile. So nothing else
    may use this pipeline: lessons and refits need another copy, with which it can `share_models`.
    """

    def __init__(self, nlp: Language) -> None:
        self._nlp = nlp
        self._pipes = components(nlp)
        self._fields = Task(to="jsonl").writing(nlp)["fields"] or ()
        # The allocator keeps freed memory for each thread, so one thread does the work of every request.
        self._worker = ThreadPoolExecutor(1)

    def share_models(self, other: Language) -> None:
        """Tag with the current models of another copy of the pipeline, from now on."""
        for pipe, theirs in zip(self._pipes, components(other), strict=True):
            pipe.holder = theirs.holder

    def _in_turn(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Wait for a turn, and do the work in it."""

        def in_zone() -> Result:
            with zone(self._nlp, active=is_warm(self._nlp)):
                return work(*arguments)

        return self._worker.submit(in_zone).result()

    def extract(self, records: Sequence[Record], min_confidence: float = 0.0) -> list[Data]:
        """Return a row for each entity. There are none while no component has learned anything."""
        if not any(pipe.holder.model.stages for pipe in self._pipes):
            return []
        extraction = Extraction(min_confidence=min_confidence)
        rows = []
        for batch in extraction.batches(records):
            rows += self._in_turn(extraction.rows, self._nlp, batch)
        columns = extraction.columns
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def spans(self, texts: Sequence[str]) -> list[list[Found]]:
        """Return the entities and spans of each text."""
        found: list[list[Found]] = [[] for _ in texts]
        for row in self.extract([Record(*pair) for pair in enumerate(texts)]):
            found[row["id"]].append(Found._make(map(row.get, Found._fields)))
        return found

    def tag(self, records: Sequence[Record]) -> list[Data]:
        """Return each record with its tokens and their annotation."""
        items = iter(self._items(records))
        entries = []
        while batch := next_batch(items, Task.batch_size):
            entries += self._in_turn(self._entries, batch)
        return entries

    def _entries(self, batch: list[Item]) -> list[Data]:
        entries = []
        for item, (doc, _) in zip(batch, tag_items(self._nlp, batch), strict=True):
            assert isinstance(item.origin, Record)
            entries.append(jsonl_entry(doc, item.origin, self._fields, None, Counter()))
        return entries

    def explain(self, records: Sequence[Record]) -> list[Data]:
        """Return each component's evidence for the labels of each record."""
        if sum(len(record.text) for record in records) > MAX_EXPLAINED_CHARS:
            raise ValueError(f"the texts to explain pass the limit of {MAX_EXPLAINED_CHARS:,} characters.")
        explanations = []
        for record, item in zip(records, self._items(records), strict=True):
            for name, tokens in self._in_turn(self._evidence, item).items():
                explanations.append({"id": record.id, "component": name, "tokens": list(map(asdict, tokens))})
        return explanations

    def _evidence(self, item: Item) -> Data:
        [(doc, _)] = tag_items(self._nlp, [item])
        return {pipe.name: pipe.explain(doc) for pipe in self._pipes}

    def _items(self, records: Sequence[Record]) -> list[Item]:
        """Return the records as items to tag whole, or raise ValueError if one is too long for that."""
        for i, record in enumerate(records):
            if problem := size_problem(record.text, any_stretch=not is_rule_based(self._nlp)):
                raise ValueError(f"records.{i}.text: {problem}. Split it, or use /extract.")
        return [Item(record.text, record) for record in records]
