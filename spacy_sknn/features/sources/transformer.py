"""The layers of a transformer in the pipeline, averaged over each token's word pieces.

It may be from spacy-transformers, or from spacy-curated-transformers as in spaCy's own `*_trf` pipelines.
"""

from collections.abc import Sequence
from copy import deepcopy
from threading import Lock
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from spacy.tokens import Doc
from spacy.training.batchers import minibatch_by_words

from .base import PipelineContext, to_numpy
from .upstream import Upstream, bare_copy

_BATCH = 1024  # Tokens, padding included. Every layer's output is held for them at once.
_OVERLAP = 16  # Tokens that each half of an overlong Doc sees of the other.
# Thinc turns dropout back on after each prediction, which would spoil one still running in another thread.
_PREDICTING = Lock()


class Transformer(Upstream):
    """The source `transformer`."""

    name = "transformer"
    output = "doc._.trf_data"
    kind = "transformer"

    def __init__(self, layers: Sequence[int] | None = None) -> None:
        """Create the source.

        layers: 0 is the embeddings and -1 the last. By default, the last and one two thirds of the way up.
        """
        valid = isinstance(layers, list | tuple) and layers and all(type(layer) is int for layer in layers)
        if not (valid or layers is None):
            raise ValueError(f"the transformer's layers must be a list such as [8, -1], not {layers!r}.")
        self.layers = layers
        self._copy: tuple[object, Any] = None, None

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        state = super().bind(context)
        if _is_curated(self._pipe):
            if not self._pipe.all_layer_outputs:
                return {**state, "layers": self._last_layer_alone()}
            depth = len(_run_curated(self._pipe, [Doc(context.nlp.vocab, words=["a"])])[0]) - 1
        elif hasattr(getattr(self._pipe, "model", None), "transformer"):
            depth = self._depth
        else:
            raise ValueError(
                f"the component {state['component']!r} is not a transformer from spacy-transformers or "
                "spacy-curated-transformers. Use one of those, or register your own feature source."
            )
        layers = self.layers or [round(2 * depth / 3), depth]
        if not all(-depth - 1 <= layer <= depth for layer in layers):
            raise ValueError(f"the transformer has layers 0 to {depth}, so it cannot give {list(layers)}.")
        return {**state, "layers": sorted({layer % (depth + 1) for layer in layers})}

    def _last_layer_alone(self) -> list[int]:
        """Return the layers of an encoder that gives only its last. Raise ValueError if others are set."""
        if self.layers is not None and list(self.layers) != [-1]:
            raise ValueError(
                f"the transformer gives its last layer alone, and not {list(self.layers)}. Leave layers out, "
                "or set its all_layer_outputs to true."
            )
        return [-1]

    def _pool_curated(self, outputs: Sequence[Any]) -> np.ndarray:
        """Return (token, layer * width) from a curated transformer's Ragged of word pieces for each layer."""
        if max(self.state["layers"]) >= len(outputs):
            raise ValueError(
                "it reads several layers of the transformer. Set all_layer_outputs to true again."
            )
        layers = [outputs[layer] for layer in self.state["layers"]]
        pieces = np.hstack([to_numpy(layer.dataXd) for layer in layers], dtype=np.float32)
        return _mean_of_pieces(pieces, np.arange(len(pieces)), to_numpy(layers[0].lengths))

    @property
    def _depth(self) -> int:
        return self._pipe.model.transformer.config.num_hidden_layers

    def has_output(self, doc: Doc) -> bool:
        return getattr(doc._, "trf_data", None) is not None

    def read(self, doc: Doc) -> np.ndarray | None:
        data: Any = doc._.trf_data if self.has_output(doc) else None
        if _is_curated(self._pipe):
            outputs = getattr(data, "all_outputs", None)
            return self._pool_curated(outputs) if outputs and len(outputs[0].lengths) == len(doc) else None
        if not hasattr(data, "align") or len(data.align.lengths) != len(doc) or self._is_cut(data, doc):
            return None
        enough = data.model_output.get("hidden_states") or self.state["layers"] == [self._depth]
        return self._pool(data) if enough else None

    def run(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        copies = list(map(bare_copy, docs))
        if _is_curated(self._pipe):
            with _PREDICTING:
                return list(map(self._pool_curated, _run_curated(self._pipe, copies)))

        from spacy_transformers.util import batch_by_length

        arrays = {}
        for batch in batch_by_length(copies, min(_BATCH, self._pipe.cfg["max_batch_items"])) if docs else ():
            with _PREDICTING:
                outputs = self._model().predict([copies[i] for i in batch]).doc_data
            for i, data in zip(batch, outputs, strict=True):
                arrays[i] = self._in_halves(copies[i]) if self._is_cut(data, copies[i]) else self._pool(data)
        return [arrays[i] for i in range(len(docs))]

    def _model(self) -> Any:
        """Return a copy of the encoder that shares its weights and outputs every layer.

        Asking the original for its layers would leave hooks in it that cannot be pickled.
        """
        model = self._pipe.model
        key = model.transformer, model.transformer.device
        if self._copy[0] != key:
            shared = model.tokenizer, *model.transformer.parameters(), *model.transformer.buffers()
            copy = deepcopy(model, {id(part): part for part in shared})
            copy.transformer.config.output_hidden_states = True
            self._copy = key, copy
        return self._copy[1]

    def _is_cut(self, data: Any, doc: Doc) -> bool:
        """Return whether spacy-transformers dropped word pieces that lay beyond the model's window."""
        full = max(data.wordpieces.lengths) >= self._pipe.model.tokenizer.model_max_length
        return full and len(doc) > 1 and not to_numpy(data.align.lengths).all()

    def _in_halves(self, doc: Doc) -> np.ndarray:
        """Encode an overlong Doc as two halves that overlap."""
        middle = len(doc) // 2
        overlap = min(_OVERLAP, len(doc) // 4)
        left, right = self.run([bare_copy(doc[: middle + overlap]), bare_copy(doc[middle - overlap :])])
        return np.concatenate([left[:middle], right[overlap:]])

    def _pool(self, data: Any) -> np.ndarray:
        """Return (token, layer * width) from the output of spacy-transformers.

        A token that is in overlapping spans has its pieces from each.
        """
        output = data.model_output
        depth = self._depth
        layers = [
            to_numpy(output["last_hidden_state"] if layer == depth else output["hidden_states"][layer])
            for layer in self.state["layers"]
        ]
        pieces = np.hstack([layer.reshape(-1, layer.shape[-1]) for layer in layers], dtype=np.float32)
        return _mean_of_pieces(pieces, to_numpy(data.align.data).ravel(), to_numpy(data.align.lengths))


def _is_curated(pipe: object) -> bool:
    """Return whether the component is from spacy-curated-transformers."""
    return hasattr(pipe, "all_layer_outputs")


def _run_curated(pipe: Any, docs: Sequence[Doc]) -> list[list[Any]]:
    """Return for each Doc the layers that the component outputs: all of them, or the last alone."""
    by_length = sorted(docs, key=len)  # So there is little padding.
    outputs: dict[Doc, list[Any]] = {}
    for batch in minibatch_by_words(by_length, _BATCH, discard_oversize=False):
        outputs.update(zip(batch, pipe.predict(batch).all_outputs, strict=True))
    return [outputs[doc] for doc in docs]


def _mean_of_pieces(pieces: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Average each token's word pieces. A token without any gets zeros.

    rows: the indices of each token's pieces, end to end. counts: (token,) how many each has.
    """
    shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return csr_array((shares, rows, np.append(0, counts.cumsum())), (len(counts), len(pieces))) @ pieces
