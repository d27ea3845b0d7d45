"""A Hugging Face model as a teacher: its encoder, and its own entity labels if it has any."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import spacy
from spacy.language import Language

from ...doc.tokens import Text
from ...targets.base import Labels, Scheme
from .distant import span_labels

_BATCH = 16  # Passages that are encoded at once.
_MAX_PIECES = 512  # The longest window, also for a model whose tokenizer states none.
_TAG = re.compile(r"(?:([BILUES])[-_])?(.+)", re.DOTALL)  # A place in a span, if any, and the span's type.


def transformer_pipeline(name: str) -> Language:
    """Return a pipeline that has only this model's encoder."""
    nlp = spacy.blank("xx")
    if not nlp.has_factory("transformer"):
        raise ValueError(
            f"the teacher {name!r} is no installed spaCy pipeline, and a Hugging Face model needs "
            'spacy-transformers. In a clone of spacy-sknn, run: pip install ".[transformers]"'
        )
    try:
        nlp.add_pipe("transformer", config={"model": {"name": name}})
        nlp.initialize()
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(
            f"cannot get the teacher {name!r}: {reason}. Give the name or folder of a Hugging Face model, or "
            "of a spaCy pipeline."
        ) from None
    nlp.get_pipe("transformer").model.transformer.float()  # type: ignore[attr-defined]  # NumPy lacks bfloat16.
    return nlp


class EntityTagger:
    """A model that was fine-tuned to tag entities. Its classifier is loaded when it is first needed."""

    def __init__(self, name: str, encoder: Any) -> None:
        """Wrap the model of this name. encoder: the Thinc model in its `transformer_pipeline`."""
        self._name = name
        self._encoder = encoder
        self._tags: dict[int, str] = encoder.transformer.config.id2label
        self.labels = {_parse(tag)[1] for tag in self._tags.values() if tag != "O"}

    @classmethod
    def find(cls, name: str, nlp: Language) -> "EntityTagger | None":
        """Return the tagger, or None if the model tags no entities. nlp: its `transformer_pipeline`."""
        encoder = nlp.get_pipe("transformer").model  # type: ignore[attr-defined]
        config = encoder.transformer.config
        tags_tokens = any(kind.endswith("ForTokenClassification") for kind in config.architectures or ())
        return cls(name, encoder) if tags_tokens and "O" in config.id2label.values() else None

    @cached_property
    def _classifier(self) -> Any:
        from transformers import AutoModelForTokenClassification

        model = AutoModelForTokenClassification.from_pretrained(self._name)
        return model.float().to(self._encoder.transformer.device).eval()

    def label(self, scheme: Scheme, texts: Sequence[Text]) -> Labels:
        """Return the labels of the texts' words, end to end."""
        passages = [[word for word in text.words if not word.isspace()] for text in texts]
        order = sorted(range(len(passages)), key=lambda i: len(passages[i]))  # So there is little padding.
        tags: dict[int, list[str]] = {}
        for batch in spacy.util.minibatch(order, _BATCH):
            tags.update(zip(batch, self._tag([passages[i] for i in batch]), strict=True))
        labels: Labels = []
        for i, words in enumerate(passages):
            own: Labels = [scheme.background] * len(words)
            for start, end, kind in spans_of(tags[i]):
                own[start:end] = span_labels(scheme, kind, end - start)
            labels += own
        return labels

    def _tag(self, passages: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return each word's tag, which is that of its first piece. A long passage takes several windows."""
        import torch

        tokenizer = self._encoder.tokenizer
        encoded = tokenizer(
            [" ".join(words) for words in passages],
            max_length=min(tokenizer.model_max_length, _MAX_PIECES),
            truncation=True,
            padding=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        owners = encoded.pop("overflow_to_sample_mapping").tolist()
        offsets = encoded.pop("offset_mapping").tolist()
        with torch.inference_mode():
            found = self._classifier(**encoded.to(self._classifier.device)).logits.argmax(dim=-1).tolist()
        tags: list[dict[int, str]] = [{} for _ in passages]
        for owner, pieces, classes in zip(owners, offsets, found, strict=True):
            ends = np.cumsum([len(word) + 1 for word in passages[owner]]) - 1
            for (start, end), tag in zip(pieces, classes, strict=True):
                if start < end:  # A special piece has no characters.
                    tags[owner].setdefault(int(ends.searchsorted(end)), self._tags[tag])
        return [
            [own.get(i, "O") for i in range(len(words))] for own, words in zip(tags, passages, strict=True)
        ]


def spans_of(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the spans in IO, IOB, BILOU or IOBES tags. A tag that continues nothing opens a span."""
    start = 0
    parsed = [*map(_parse, tags), ("", "O")]
    for i, (place, kind) in enumerate(parsed[:-1]):
        next_place, next_kind = parsed[i + 1]
        if kind != next_kind or place in ("L", "U", "E", "S") or next_place in ("B", "U", "S"):
            if kind != "O":
                yield start, i + 1, kind
            start = i + 1


def _parse(tag: str) -> tuple[str, str]:
    """Return a tag's place in its span, or "", and its type."""
    found = _TAG.fullmatch(tag)
    return (found[1] or "", found[2]) if found else ("", "O")
