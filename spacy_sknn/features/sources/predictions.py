"""The labels that earlier `sknn_*` components have written, such as tags for the parser."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, MORPH, POS, TAG
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ...doc.arrays import read_columns
from ...doc.tokens import Text, Tokens
from .base import Annotator, PipelineContext, Source

# By factory, in order of preference. The first attribute is set on every token that has been tagged.
ATTRIBUTES: dict[str, list[Any]] = {
    "sknn_pos": [POS],
    "sknn_morphologizer": [MORPH, POS],
    "sknn_tagger": [TAG],
    "sknn_ner": [ENT_IOB, ENT_TYPE],
}
# Universal Dependencies' features that say most about a word's place in its sentence.
FEATURES = ("Case", "VerbForm", "Number", "Person", "Person[psor]", "Gender", "PronType", "Mood", "Voice")
CLASS = FEATURES[:2]  # With the part of speech, these make a word's class.


class Predictions(Source):
    """The source `predictions`."""

    name = "predictions"
    categorical = True

    def __init__(self, components: Sequence[str] | None = None, optional: bool = False) -> None:
        """Create the source.

        components: the names of those to read. By default, one that writes parts of speech, or else tags.
        optional: whether to do without, if the pipeline has none.
        """
        if components is not None and (isinstance(components, str) or not components):
            raise TypeError("components must be a list of names")
        self.components = components
        self.optional = optional

    def bind(self, context: PipelineContext) -> dict[str, Any]:
        factories = {name: context.nlp.get_pipe_meta(name).factory for name in context.earlier()}
        usable = [name for wanted in ATTRIBUTES for name in reversed(factories) if factories[name] == wanted]
        names = self.components or [name for name in usable if factories[name] != "sknn_ner"][:1]
        if not set(names) <= set(usable) or not (names or self.optional):
            raise ValueError(
                f"the feature source 'predictions' needs {' and '.join(map(repr, names)) or 'a tagger'} "
                f"earlier in the pipeline, made by one of {', '.join(ATTRIBUTES)}. Only those can tag the "
                f"training text as if they had not seen it. The earlier components are {list(factories)}."
            )
        return {"factories": {name: factories[name] for name in names}, "inflection": True}

    def annotator(self, context: PipelineContext, texts: Sequence[Text], held_out: bool) -> Annotator:
        if change := self.change(context, []):
            raise ValueError(f"{change}. Put it back.")
        earlier = context.earlier()
        steps = [earlier[name].holder.annotator(texts, held_out=held_out) for name in self.state["factories"]]
        return lambda docs: [step(docs) for step in steps]

    def change(self, context: PipelineContext, docs: Sequence[Doc]) -> str | None:
        missing = [name for name in self.state["factories"] if name not in context.earlier()]
        return f"{missing[0]!r}, whose labels it reads, no longer comes before it" if missing else None

    def __call__(self, tokens: Tokens) -> np.ndarray:
        columns = [np.empty((len(tokens), 0), np.uint64)]
        for name, factory in self.state["factories"].items():
            columns.append(read_columns(tokens.docs, ATTRIBUTES[factory])[0][tokens.kept])
            if not columns[-1][:, 0].all():
                raise ValueError(
                    f"it reads the labels of {name!r}, which has not tagged this Doc. Run that first."
                )
            if factory == "sknn_morphologizer" and self.state.get("inflection"):  # Format 1 has none.
                columns.append(_inflection(tokens, columns[-1][:, 0]))
        return np.hstack(columns)


@lru_cache(maxsize=1 << 14)
def _feature_hashes(bundle: str) -> list[int]:
    """Hash a word's class and each of FEATURES, from its morphology as a string."""
    values = dict(feature.partition("=")[::2] for feature in bundle.split("|"))
    word_class = "|".join(values.get(name, "") for name in CLASS)
    return [get_string_id(f"={value}") for value in (word_class, *(values.get(name) for name in FEATURES))]


def _inflection(tokens: Tokens, morphs: np.ndarray) -> np.ndarray:
    """Return (word, 1 + feature) `_feature_hashes`, from (word,) the MORPH attribute.

    Features are given one by one, since most of their combinations are too rare to learn from.
    """
    keys, firsts, rows = np.unique(morphs, return_index=True, return_inverse=True)
    owners = tokens.doc_starts.searchsorted(tokens.kept[firsts], "right") - 1
    pairs = zip(keys.tolist(), owners.tolist(), strict=True)
    return np.array([_feature_hashes(tokens.docs[doc].vocab.strings[key]) for key, doc in pairs], np.uint64)[
        rows
    ]
