"""A batch of Docs on its way through a model: read, search, write."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import mul

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc

from ..core.notes import ROW, find_notes, leave_notes
from ..encoding.tokens import Tokens
from ..targets.base import Batch, Prediction
from .model import Model, with_context
from .settings import Settings
from .stage import Question

CHUNK = 8192  # Tokens searched at once: enough to hide Python's overhead, few enough for the cache.
_NO_WORDS = np.empty(0, np.int32), np.empty(0), np.empty(0)


def _chunks(docs: Sequence[Doc], n_threads: int) -> Iterator[list[Doc]]:
    """Runs of Docs, a few for each thread. Empty Docs need nothing, and are left out."""
    chunk, size = [], 0
    most = CHUNK if n_threads == 1 else min(CHUNK, max(512, sum(map(len, docs)) // (2 * n_threads)))
    for doc in filter(len, docs):
        chunk.append(doc)
        size += len(doc)
        if size >= most:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Job:
    """Only `solve` is slow, and it touches no Doc, so it can run in another thread."""

    def __init__(
        self, model: Model, settings: Settings, docs: Sequence[Doc], *, undo: str | None = None
    ) -> None:
        """undo: the name of a component whose earlier output on the one Doc is not to count as presets."""
        self.model, self.settings, target = model, settings, model.target
        self.tokens = tokens = Tokens.of_docs(docs, [IDX, LENGTH, *target.attributes])
        free = np.full(len(tokens.columns), settings.overwrite)
        if undo:
            sentence_starts = tokens.columns[:, 0].astype(np.int8)
            for i, (offset, length) in enumerate(tokens.columns[:, 1:3].tolist()):
                for name, rows, shift in find_notes(docs[0], offset, offset + length):
                    if name == undo and len(rows):
                        free[i] |= not rows["preset"].all()
                        sentence_starts[i] = rows[0]["sentence_start"] * (rows[0]["offset"] == offset - shift)
            tokens.set_sentence_starts(sentence_starts)
        self.batch = Batch(docs, tokens.doc_starts, tokens.kept, tokens.columns[:, 3:] * ~free[:, None], free)
        self.questions: list[Question] = []
        self.predictions = [Prediction(layer.names, *_NO_WORDS) for layer in model.layers]
        if len(tokens):
            inputs = model.features.of_tokens(tokens)
            for stage, (layer, lessons) in enumerate(zip(model.layers, model.lessons(tokens), strict=True)):
                presets = {} if settings.overwrite else target.presets(self.batch, layer.names, stage)
                self.questions.append(Question(inputs, tokens.starts, tokens.breaks, presets, lessons))

    def solve(self, first: int = 0) -> "Job":
        """Prediction the questions from this one on."""
        for stage, question in enumerate(self.questions[first:], first):
            layer = self.model.layers[stage]
            if stage:
                earlier = [self.predictions[0].names[label] for label in self.predictions[0].labels.tolist()]
                question.inputs = with_context(self.questions[0].inputs, layer.scheme, earlier)
            self.predictions[stage] = layer.prediction(layer.search(question, self.settings), question.inputs)
        return self

    def write(self, name: str) -> None:
        tokens = self.tokens
        rows = np.zeros(len(tokens.columns), ROW)
        offsets, lengths = tokens.columns[:, 1], tokens.columns[:, 2]
        rows["sentence_start"], rows["offset"], rows["confidence"] = tokens.columns[:, 0], offsets, 1
        rows["length"] = lengths
        rows["word"][tokens.kept] = tokens.hashes[tokens.types]
        rows["confidence"][tokens.kept] = reduce(
            mul, (prediction.confidence for prediction in self.predictions)
        )
        rows["preset"] = self.model.target.is_preset(self.batch)
        if (spans := self.model.target.write(self.batch, self.predictions)) is not None:
            rows["span_end"][spans.firsts] = offsets[spans.lasts] + lengths[spans.lasts]
            rows["span_label"][spans.firsts], rows["span_confidence"][spans.firsts] = (
                spans.labels,
                spans.confidence,
            )
        packed, bounds = rows.tobytes(), (tokens.doc_starts * ROW.itemsize).tolist()
        for doc, start, end in zip(tokens.docs, bounds, bounds[1:], strict=False):
            leave_notes(doc, name, packed[start:end])


def solve(model: Model, settings: Settings, docs: Sequence[Doc]) -> Iterator[Job]:
    """Solved jobs that cover the Docs, in order."""
    parts = list(_chunks(docs, settings.n_threads))
    jobs = (Job(model, settings, part) for part in parts)
    if settings.n_threads == 1 or len(parts) < 2:
        yield from map(Job.solve, jobs)
    else:
        with ThreadPoolExecutor(settings.n_threads) as pool:  # A lasting pool would not survive a fork.
            yield from pool.map(Job.solve, jobs)
