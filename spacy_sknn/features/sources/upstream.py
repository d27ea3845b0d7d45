"""The base class of the sources that read an encoder earlier in the pipeline."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from spacy.tokens import Doc, Span
from thinc.api import Model

from ...doc.tokens import Text, Tokens
from .base import Annotator, PipelineContext, Source, to_numpy
from .vectors import Vectors

ENCODER_OUTPUTS = {"doc.tensor", "doc._.trf_data"}
_N_SAMPLES = 16  # from each array of weights
_TOLERANCE = 0.02  # Relative. An encoder's output varies a little with its batch and its device.


class Upstream(Source):
    """A source that reads an encoder's output from the Doc, or else runs the encoder.

    Threads share a source, so each Doc is checked on its own: `__call__` reads only those that `change` has
    found to hold this encoder's output. For any other Doc it runs the encoder, which is never wrong.
    """

    output: str  # as in a factory's `assigns`
    kind: str  # the factory that users know
    _pipe: Any
    _trusted: ClassVar[WeakKeyDictionary[Doc, object]]  # The encoder whose output each Doc holds.
    # The last encoder and vocab whose Docs were compared, and the result. Replaced whole, and read once.
    _checked: tuple[object, object, bool] = None, None, False

    def __init_subclass__(cls) -> None:
        cls._trusted = WeakKeyDictionary()  # One for each kind of output, and no part of a pickle.

    def has_output(self, doc: Doc) -> bool:
        """Return whether some encoder of this kind has written to the Doc."""
        raise NotImplementedError

    def read(self, doc: Doc) -> np.ndarray | None:
        """Return (token, width) from the output on the Doc, or None if that is missing or incomplete."""
        raise NotImplementedError

    def run(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        """Run the encoder, and return (token, width) for each Doc. The Docs are not changed."""
        raise NotImplementedError

    def _encoders(self, context: PipelineContext) -> list[str]:
        """Return the names of the earlier components that write this kind of output."""
        return [name for name in context.earlier() if self.output in context.nlp.get_pipe_meta(name).assigns]

    def _choose(self, context: PipelineContext) -> str:
        """Return the name of the encoder to read: the setting `upstream`, or else the last before us."""
        name = context.upstream
        encoders = self._encoders(context)
        if name is not None:
            if name not in context.earlier():
                raise ValueError(
                    f"the setting upstream must name a component before this one, out of "
                    f"{list(context.earlier())}, not {name!r}."
                )
            if name in encoders or ENCODER_OUTPUTS.isdisjoint(context.nlp.get_pipe_meta(name).assigns):
                return name
        if not encoders:
            raise ValueError(
                f"the feature source {self.name!r} needs a {self.kind} before this component, and the "
                f"pipeline is {context.nlp.component_names}. Add one, or move this component after it."
            )
        return encoders[-1]

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        name = self._choose(context)
        self._pipe = context.nlp.get_pipe(name)
        nodes = _nodes(self._pipe)
        if any(_is_empty(node) for node in nodes):
            raise ValueError(
                f"the component {name!r} has no weights yet. Load or initialise it first. In a config, give "
                "it a `source`, or take it out of frozen_components."
            )
        static = any(node.name == "static_vectors" for node in nodes)
        vectors = Vectors().bind(context) if static else None
        return {"component": name, "weights": _fingerprint(nodes), "vectors": vectors}

    def _find(self, context: PipelineContext) -> str | None:
        """Return the fitted encoder's name or, in case it was renamed, the last encoder's.

        `change` then tells a renamed encoder from another by its weights.
        """
        name = self.state["component"]
        return name if name in context.earlier() else next(reversed(self._encoders(context)), None)

    def annotator(self, context: PipelineContext, texts: Sequence[Text], held_out: bool) -> Annotator:
        self._pipe = context.nlp.get_pipe(self._find(context) or self._choose(context))
        return super().annotator(context, texts, held_out)

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        for doc in docs:
            self._trusted.pop(doc, None)
        name = self._find(context)
        fitted = self.state["component"]
        if name is None:
            problem = "now comes after it" if fitted in context.nlp.component_names else "is missing"
            return f"the component {fitted!r} that it was fitted with {problem}"
        pipe = context.nlp.get_pipe(name)
        if _fingerprint(_nodes(pipe)) != self.state["weights"]:
            return f"the component {name!r} does not have the weights that it was fitted with"
        self._pipe = pipe
        if self.state["vectors"]:
            vectors = Vectors()
            vectors.state = self.state["vectors"]
            if change := vectors.change(context, docs):
                return change
        docs = list(filter(len, docs))
        disabled = context.nlp.disabled
        if name in disabled and not all(map(self.has_output, docs)):
            raise ValueError(
                f"it reads the component {name!r}, which is disabled. Enable it, or disable both."
            )
        encoders = [other for other in self._encoders(context) if other not in disabled]
        if docs and name not in encoders[:-1] and name not in disabled and self._agrees(pipe, docs):
            self._trusted.update(dict.fromkeys(docs, pipe))
        return None

    def _agrees(self, pipe: object, docs: Sequence[Doc]) -> bool:
        """Return whether the output on the Docs is this encoder's, by trying one Doc of each vocab.

        It may not be, as a component that was sourced into another pipeline still sees its old one.
        """
        checked_pipe, checked_vocab, same = self._checked
        if checked_pipe is pipe and checked_vocab is docs[0].vocab:
            return same
        doc = min(docs, key=len)
        given = self.read(doc)
        if given is None:
            return False
        [own] = self.run([doc])
        same = given.shape == own.shape and bool(
            np.linalg.norm(given - own) <= _TOLERANCE * np.linalg.norm(own)
        )
        self._checked = pipe, docs[0].vocab, same
        return same

    def __call__(self, tokens: Tokens) -> np.ndarray:
        docs = list(filter(len, tokens.docs))
        given = [self.read(doc) if self._trusted.get(doc) is self._pipe else None for doc in docs]
        own = iter(self.run([doc for doc, array in zip(docs, given, strict=True) if array is None]))
        return np.concatenate([next(own) if array is None else array for array in given])[tokens.kept]


def bare_copy(tokens: Doc | Span) -> Doc:
    """Return a Doc with only the words, spaces and sentence starts.

    The starts are all set, or an encoder that works by sentence would refuse the Doc.
    """
    return Doc(
        tokens.vocab,
        words=[token.text for token in tokens],
        spaces=[bool(token.whitespace_) for token in tokens],
        sent_starts=[i == 0 or bool(token.is_sent_start) for i, token in enumerate(tokens)],
    )


def _nodes(pipe: object) -> list[Model]:
    """Return the layers of the component's Thinc model, if it has one."""
    model = getattr(pipe, "model", None)
    return list(model.walk()) if isinstance(model, Model) else []


def _is_empty(node: Model) -> bool:
    """Return whether the layer's weights have yet to be initialised."""
    return not all(map(node.has_param, node.param_names)) or any(shim._model is None for shim in node.shims)


def _weights(nodes: list[Model]) -> Iterator[Any]:
    """Yield a sample of each array of weights, those of a wrapped torch model included."""
    for node in nodes:
        yield from (_sample(node.get_param(name)) for name in node.param_names if node.has_param(name))
        for shim in node.shims:
            if hasattr(shim._model, "named_parameters"):
                import torch

                # A checkpoint without a pooler gets a random one, which no token's vector depends on.
                named = shim._model.named_parameters()
                samples = [_sample(array.detach()) for name, array in named if "pooler" not in name]
                yield torch.cat(samples).float().cpu()


def _sample(array: Any) -> Any:
    flat = array.reshape(-1)
    return flat[:: 1 + len(flat) // _N_SAMPLES]


def _fingerprint(nodes: list[Model]) -> int:
    """Return a checksum of a few weights from every array. It is cheap, and one training step changes it."""
    samples = np.concatenate([np.empty(0, np.float32), *map(to_numpy, _weights(nodes))], dtype=np.float32)
    return int(samples.view(np.uint32).sum(dtype=np.uint64))
