"""A component's feature sources, and how their output is joined into the metric's inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..doc.tokens import Text, Tokens
from ..word_cache import WordCache
from .inputs import NO_STATIC, Inputs, Static, Words
from .lexical import N_ATOMS, PAST_THE_END, spell
from .segmentation import Segmentation, runs_of_lines
from .sources import create_source
from .sources.base import PipelineContext, Source, StaticSource
from .word_vectors import WordVectors

MAX_DENSE_WIDTH = 8192
MAX_VALUE = 1e12  # Larger ones would overflow float32 when squared and summed.
_BATCH = 256  # Docs whose upstream output is held at once.
_NO_ATOMS = np.empty((0, N_ATOMS), np.uint64)
_ATOMS = WordCache(N_ATOMS, np.uint64)


class Features:
    """The feature sources of one model, with any word vectors that it learned from raw text."""

    def __init__(
        self,
        specs: Sequence[dict[str, Any]],
        word_vectors: WordVectors | None = None,
        segmentation: Segmentation | None = None,
    ) -> None:
        """Create the sources. specs: each one's "name" and arguments. segmentation: for spans alone."""
        self.segmentation = segmentation
        self.word_vectors = word_vectors
        self.specs = list(specs)
        self.lexical = {"name": "lexical"} in specs
        self.sources = [
            create_source(spec["name"], {key: value for key, value in spec.items() if key != "name"})
            for spec in specs
            if spec != {"name": "lexical"}
        ]
        # The metric takes dense features in the order of their sources, with the static ones last.
        self._by_word: list[StaticSource] = []
        for source in reversed(self.sources):
            if isinstance(source, StaticSource):
                self._by_word.insert(0, source)
            elif not source.categorical:
                break
        self._by_token = [source for source in self.sources if source not in self._by_word]

    @classmethod
    def lexical_only(cls, segmentation: Segmentation | None = None) -> "Features":
        return cls([{"name": "lexical"}], None, segmentation)

    @property
    def is_static(self) -> bool:
        """Whether all the features can be computed from the words alone."""
        return not self._by_token

    @property
    def read_components(self) -> set[str]:
        """The names of the earlier components whose labels are features."""
        return {name for source in self.sources for name in source.state.get("factories", ())}

    def bind(self, context: PipelineContext, earlier: "Features | None" = None) -> None:
        """Set each source's state before a fit. earlier: the bound features of the last fit, for a refit."""
        if earlier is None or earlier.specs != self.specs:
            for source in self.sources:
                source.state = source.bind(context)
        else:
            for source, old in zip(self.sources, earlier.sources, strict=True):
                source.state = source.rebind(context, old.state)

    def survey(self, labelled: Tokens) -> None:
        """Let each source count what it needs in the labelled examples."""
        for source in self.sources:
            source.survey(labelled)

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        """Describe the first change to the pipeline that makes the stored vectors stale, or return None."""
        for source in self.sources:
            if change := source.change(context, docs):
                return change
        return None

    def of_tokens(self, tokens: Tokens) -> Inputs:
        """Return the inputs for Docs that the earlier components have already processed."""
        return self._join(tokens, tokens.docs[0].vocab, *self._columns(tokens.whole))

    def of_texts(
        self, texts: Sequence[Text], tokens: Tokens, context: PipelineContext, *, held_out: bool
    ) -> Inputs:
        """Return the inputs for stored texts, running the earlier components on unannotated Docs of them.

        held_out: see `Source.annotator`.
        """
        vocab = context.nlp.vocab
        whole = tokens.whole
        if not self._by_token:
            return self._join(tokens, vocab, *self._columns(whole))
        annotators = [source.annotator(context, texts, held_out) for source in self._by_token]
        columns: list[np.ndarray] = []
        for start in range(0, len(texts), _BATCH):
            docs = [text.to_doc(vocab) for text in texts[start : start + _BATCH]]
            for annotate in annotators:
                annotate(docs)
            rows = slice(whole.starts[start], whole.starts[start + len(docs)])
            if rows.start < rows.stop:
                parts = self._columns(Tokens.of_docs(docs))
                columns = columns or [np.empty((len(whole), part.shape[1]), part.dtype) for part in parts]
                for column, part in zip(columns, parts, strict=True):
                    column[rows] = part
        return self._join(tokens, vocab, *columns)

    def _columns(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return the categories and the dense features of the sources that are computed for each token."""
        n_words = len(tokens.kept)
        bias = np.empty((n_words, 1), np.uint64)
        bias.fill(1)
        if not self._by_token:
            return bias, np.empty((n_words, 0), np.float32)
        categories = [bias]
        dense = []
        for source in self._by_token:
            values = source(tokens)
            if source.categorical:
                categories.append(values)
            else:
                dense.append(_checked(source, values))
        return _hstack(categories), _hstack(dense or [np.empty((n_words, 0), np.float32)])

    def _join(self, tokens: Tokens, vocab: Vocab, categories: np.ndarray, dense: np.ndarray) -> Inputs:
        """Add the lexical and the static features to those of `_columns`, which pieces inherit."""
        if tokens.pieces:
            categories = categories[tokens.pieces.owners]
            dense = dense[tokens.pieces.owners]
        atoms = _atoms(tokens) if self.lexical or self.word_vectors else _NO_ATOMS
        static = self._static(tokens, vocab, atoms)
        links = np.empty((len(dense), 0), np.int32)
        atoms = atoms if self.lexical else _NO_ATOMS
        segmentation = self.segmentation
        if spacing := segmentation.features(tokens, atoms) if segmentation else []:
            categories = np.column_stack([categories, *spacing])
        has_short_lines = bool(segmentation and segmentation.parts_lines and tokens.has_line_breaks)
        return Inputs(
            atoms,
            tokens.types,
            runs_of_lines(tokens) if has_short_lines else tokens.runs,
            categories,
            dense,
            links,
            static,
            tokens.hashes,
            tokens.spell_some,
            (lambda: tokens.gaps) if segmentation else None,
            bool(spacing),
            has_short_lines,
        )

    def _static(self, tokens: Tokens, vocab: Vocab, atoms: np.ndarray) -> Static:
        """Return the static sources' features and the learned word vectors, to be computed on demand."""
        learned = self.word_vectors
        if not self._by_word and learned is None:
            return NO_STATIC
        rows = learned.rows(atoms[:-1]) if learned else np.empty(0)

        def of_words(some: Words) -> np.ndarray:
            parts = [_checked(source, source.of_words(tokens, vocab, some)) for source in self._by_word]
            return _hstack([*parts, learned.values(rows[some])] if learned else parts)

        is_fixed = all(source.is_fixed for source in self._by_word)
        if learned is None:
            first, *others = self._by_word
            return Static(tokens.hashes if others else first.keys(tokens, vocab), of_words, is_fixed)
        return Static(tokens.hashes, of_words, is_fixed, learned.vectors.shape[1], learned.absence(rows))


def _hstack(arrays: list[np.ndarray]) -> np.ndarray:
    """Join the arrays' columns, without copying a lone array."""
    return arrays[0] if len(arrays) == 1 else np.hstack(arrays)


def _checked(source: Source, values: np.ndarray) -> np.ndarray:
    """Return a source's vectors as float32. Raise ValueError for a wrong width or a value out of range."""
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
        return values.astype(np.float32, copy=False)
    raise ValueError(f"the vectors from the feature source {source.name!r} {problem}.")


def _atoms(tokens: Tokens) -> np.ndarray:
    """Return `spell` of the tokens' distinct words, through a cache."""
    atoms = _ATOMS.get(tokens.hashes, lambda new: spell(tokens.spell_some(new)), n_spare=1)
    atoms[-1] = PAST_THE_END
    return atoms
