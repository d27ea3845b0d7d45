"""Joins the feature sources' output into the metric's inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.tokens import Doc

from .inputs import Inputs
from .lexical import N_ATOMS, spell
from .sources import create_source
from .sources.base import PipelineContext, Source
from .tokens import Text, Tokens

MAX_DENSE_WIDTH = 8192
MAX_VALUE = 1e12  # Larger ones would overflow float32 when squared and summed.
_BATCH = 256  # Docs whose upstream output is held at once.


class Features:
    def __init__(self, specs: Sequence[dict[str, Any]]) -> None:
        """specs: each source's "name" and arguments."""
        self.specs = list(specs)
        self.lexical = {"name": "lexical"} in specs
        self.sources = [
            create_source(spec["name"], {key: value for key, value in spec.items() if key != "name"})
            for spec in specs
            if spec != {"name": "lexical"}
        ]

    @classmethod
    def lexical_only(cls) -> "Features":
        return cls([{"name": "lexical"}])

    def bind(self, context: PipelineContext) -> None:
        for source in self.sources:
            source.state = source.bind(context)

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        return next(filter(None, (source.change(context, docs) for source in self.sources)), None)

    def of_tokens(self, tokens: Tokens) -> Inputs:
        """For Docs that have been through the pipeline up to us."""
        if not self.sources:
            return self._join(
                tokens, np.ones((len(tokens), 1), np.uint64), np.empty((len(tokens), 0), np.float32)
            )
        return self._join(tokens, *self._columns(tokens))

    def of_texts(
        self, texts: Sequence[Text], tokens: Tokens, context: PipelineContext, *, held_out: bool
    ) -> Inputs:
        """Runs the upstream components, on copies that hold no annotation."""
        if not self.sources:
            return self.of_tokens(tokens)
        annotators = [source.annotator(context, texts, held_out) for source in self.sources]
        columns: list[np.ndarray] = []
        for start in range(0, len(texts), _BATCH):
            docs = [text.to_doc(context.nlp.vocab) for text in texts[start : start + _BATCH]]
            for annotate in annotators:
                annotate(docs)
            rows = slice(tokens.starts[start], tokens.starts[start + len(docs)])
            if rows.start < rows.stop:
                parts = self._columns(Tokens.of_docs(docs))
                columns = columns or [np.empty((len(tokens), part.shape[1]), part.dtype) for part in parts]
                for column, part in zip(columns, parts, strict=True):
                    column[rows] = part
        return self._join(tokens, *columns)

    def _columns(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        categories = [np.ones((len(tokens), 1), np.uint64)]
        dense = []
        for source in self.sources:
            values = source(tokens)
            if source.categorical:
                categories.append(values)
            else:
                _check(source, values)
                dense.append(values.astype(np.float32, copy=False))
        if len(dense) != 1:
            dense = [np.hstack([np.empty((len(tokens), 0), np.float32), *dense])]
        return np.hstack(categories), dense[0]

    def _join(self, tokens: Tokens, categories: np.ndarray, dense: np.ndarray) -> Inputs:
        atoms = spell(tokens.spellings()) if self.lexical else np.empty((0, N_ATOMS), np.uint64)
        return Inputs(
            atoms, tokens.types, tokens.runs, categories, dense, np.empty((len(tokens), 0), np.int32)
        )


def _check(source: Source, values: np.ndarray) -> None:
    width = source.state.setdefault("width", values.shape[1])
    if not 0 < values.shape[1] <= MAX_DENSE_WIDTH:
        problem = f"have width {values.shape[1]}, and must have 1 to {MAX_DENSE_WIDTH}. Project them to fewer"
    elif values.shape[1] != width:
        problem = (
            f"have width {values.shape[1]}, but it was fitted on width {width}. Restore those, or fit again"
        )
    elif not -MAX_VALUE < values.min() <= values.max() < MAX_VALUE:
        problem = f"hold NaN, infinity or a value beyond {MAX_VALUE:g}. Replace those, with zeros for example"
    else:
        return
    raise ValueError(f"the vectors from the feature source {source.name!r} {problem}.")
