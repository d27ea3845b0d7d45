"""A batch of Docs on its way through a model: read, search, write."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from operator import attrgetter, mul
from threading import Lock

import numpy as np
from spacy.attrs import IDX, LENGTH, SENT_START
from spacy.tokens import Doc

from ..doc.confidence import find_rows, write_table
from ..doc.confidence_rows import add_spans, token_rows
from ..doc.metadata import document_bounds, is_linked
from ..doc.pieces import add_cut
from ..doc.splitting import split_tokens
from ..doc.tokens import Tokens
from ..priors.base import LabelPriors
from ..targets.base import Batch, Target
from .decoder import DecoderInput
from .linking import LinkedSpans, link_spans
from .model import Model, stage_inputs
from .segmenting import find_edges, whole_token_presets
from .settings import Settings
from .taught import segment

CHUNK = 8192  # Tokens searched at once: enough to hide Python's overhead, few enough for the cache.
MIN_CHUNK = 1024  # A smaller one is not worth a thread.
_CONFIDENCE = attrgetter("confidence")


def _chunks(docs: list[Doc], n_threads: int) -> Iterator[list[Doc]]:
    """Yield runs of Docs, as many for each thread."""
    ends = list(accumulate(map(len, docs)))
    n_tokens = ends[-1] if docs else 0
    n_threads = max(min(n_threads, n_tokens // MIN_CHUNK), 1)
    n_chunks = n_threads * -(-n_tokens // (n_threads * CHUNK))
    start = 0
    for chunk in range(1, n_chunks + 1):
        end = bisect_left(ends, n_tokens * chunk / n_chunks) + 1
        while end < len(docs) and is_linked(docs[end - 1]):
            end += 1
        if end > start:
            yield docs[start:end]
        start = end


def _read(docs: Sequence[Doc], target: Target) -> Tokens:
    return Tokens.of_docs(docs, [IDX, LENGTH, *target.attributes])


def _batch_of(tokens: Tokens, words: np.ndarray, free: np.ndarray) -> Batch:
    """Return the batch as a target sees it. words: (word,) its token. free: see `Batch`."""
    columns = tokens.columns[:, 3:]
    is_bare = not np.count_nonzero(columns)
    return Batch(
        tokens.docs, tokens.doc_starts, words, columns if is_bare else columns * ~free[:, None], free, is_bare
    )


class TaggingBatch:
    """Some Docs as arrays. Only `decode` is slow, and it touches no Doc, so threads can run it at once."""

    def __init__(
        self, model: Model, settings: Settings, docs: Sequence[Doc], *, undo: str | None = None
    ) -> None:
        """Read the Docs. undo: a component whose earlier output on the one Doc is not to count as presets."""
        self.model = model
        self.settings = settings
        target = model.target
        tokens = _read(docs, target)
        overwrite = settings.overwrite
        free = (np.ones if overwrite and not target.extends else np.zeros)(len(tokens.columns), bool)
        if undo:
            sentence_starts = tokens.columns[:, 0].astype(np.int8)
            for i, (offset, length) in enumerate(tokens.columns[:, 1:3].tolist()):
                for name, rows, shift in find_rows(docs[0], offset, offset + length):
                    if name == undo and len(rows):
                        free[i] |= not rows["preset"].all()
                        sentence_starts[i] = rows[0]["sentence_start"] * (rows[0]["offset"] == offset - shift)
            tokens.set_sentence_starts(sentence_starts)
        if overwrite and SENT_START in target.attributes:
            tokens.set_sentence_starts(np.zeros(len(free), np.int8))
        self.priors: list[LabelPriors | None] = [None] * len(model.stages)
        self.decoder_inputs: list[DecoderInput] = []
        self.predictions = [stage.decoder.no_prediction for stage in model.stages]
        self.linked: LinkedSpans | None = None
        has_words = len(tokens.kept) > 0
        self.tokens, taught, self._lessons = segment(model, tokens) if has_words else (tokens, [], [])
        tokens = self.tokens
        self.batch = _batch_of(tokens, tokens.kept, free)
        if has_words:
            inputs = model.features.of_tokens(tokens)
            written = tokens.written if target.marks_spans else {}
            documents = tokens.starts[document_bounds(docs)]
            for index, (stage, lessons) in enumerate(zip(model.stages, taught, strict=True)):
                presets = {} if overwrite else target.presets(self.batch, stage.names, index)
                if tokens.pieces and not target.splits_tokens:
                    presets = whole_token_presets(stage.scheme, stage.names, tokens.pieces) | presets
                self.decoder_inputs.append(
                    DecoderInput(
                        inputs,
                        tokens.starts,
                        tokens.breaks,
                        presets,
                        lessons,
                        documents,
                        target.recall_bias,
                        written,
                    )
                )

    def decode(self, first: int = 0) -> "TaggingBatch":
        """Make the predictions of the stages from this one on."""
        for index, given in enumerate(self.decoder_inputs[first:], first):
            stage = self.model.stages[index]
            if index:
                names, labels = self.predictions[0][:2]
                earlier = [names[label] for label in labels.tolist()]
                inputs = stage_inputs(self.decoder_inputs[0].inputs, stage.scheme, index, earlier)
                given = self.decoder_inputs[index] = replace(given, inputs=inputs)
            self.predictions[index], self.priors[index], _ = stage.decoder.decode(given, self.settings)
        if self.decoder_inputs and self.model.examples.name_indexes:
            self.linked = link_spans(self.model, self.tokens, self.predictions[-1], self._lessons)
            self.predictions[-1] = self.predictions[-1]._replace(entity_ids=self.linked.entity_ids())
        return self

    def is_current(self) -> bool:
        """Return whether the Docs still have the tokens that were read."""
        now = _read(self.tokens.docs, self.model.target)
        then = self.tokens.whole
        return np.array_equal(now.doc_starts, then.doc_starts) and np.array_equal(
            now.columns[:, 1:3], then.columns[:, 1:3]
        )

    def write(self, name: str) -> None:
        """Write the predictions to the Docs, with their confidence under the component's name."""
        tokens, batch = self._split_at_edges()
        target = self.model.target
        confidence = reduce(mul, map(_CONFIDENCE, self.predictions))
        rows = token_rows(tokens, batch.words, confidence, target.is_preset(batch))
        if (spans := target.write(batch, self.predictions)) is not None:
            add_spans(rows, *spans)
        write_table(tokens.docs, name, rows, tokens.doc_starts)

    def _split_at_edges(self) -> tuple[Tokens, Batch]:
        """Split the tokens that have a span's edge inside them, and return the Docs as they then are."""
        tokens = self.tokens
        if tokens.pieces is None:
            return tokens, self.batch
        [prediction] = self.predictions
        is_split = find_edges(self.model.stages[0].scheme, prediction) & (tokens.pieces.offsets > 0)
        if not is_split.any():
            return tokens, self.batch
        places = tokens.kept[is_split]
        owners = tokens.doc_starts.searchsorted(places, "right") - 1
        by_doc: dict[int, dict[int, tuple[int, ...]]] = {}
        columns = owners, places - tokens.doc_starts[owners], tokens.pieces.offsets[is_split]
        for doc, token, offset in np.stack(columns, axis=1).tolist():
            add_cut(by_doc.setdefault(doc, {}), token, offset)
        for doc, cuts in by_doc.items():
            split_tokens(tokens.docs[doc], cuts)
        free = np.repeat(self.batch.free, 1 + np.bincount(places, minlength=len(self.batch.free)))
        split = _read(tokens.docs, self.model.target)
        return split, _batch_of(split, tokens.kept + is_split.cumsum(), free)


def decode(
    model: Model, settings: Settings, docs: Sequence[Doc], finish: Callable[[TaggingBatch], object]
) -> None:
    """Give `finish` decoded batches that cover the Docs, one at a time and in any order.

    Each thread takes a chunk all the way, and the caller's is one of them. Were one to read and write for the
    others, it would hold the GIL for which they wait between kernels.
    """
    docs = list(filter(len, docs))  # Empty Docs need nothing.
    parts = [docs] if len(docs) == 1 else list(_chunks(docs, settings.n_threads))
    waiting = iter(parts)
    touching_docs = Lock()

    def work() -> None:
        for part in waiting:
            with touching_docs:
                batch = TaggingBatch(model, settings, part)
            batch.decode()
            with touching_docs:
                finish(batch)

    n_helpers = min(settings.n_threads, len(parts)) - 1
    if n_helpers < 1:
        return work()
    with ThreadPoolExecutor(n_helpers) as pool:  # A lasting pool would not survive a fork.
        helpers = [pool.submit(work) for _ in range(n_helpers)]
        work()
    for helper in helpers:
        helper.result()
