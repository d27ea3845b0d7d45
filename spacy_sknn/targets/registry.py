"""The table of targets. It imports none until one is created, so that start-up stays quick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base import Target


@dataclass(frozen=True)
class Entry:
    """What is known of a target without importing it. The target `name` has the factory `sknn_name`."""

    implementation: str  # "module.Class" in this package
    assigns: list[str]
    scorer: str
    score_weights: dict[str, float | None]
    fields: tuple[str, ...]  # those of `write_corpus` that it fills
    defaults: Mapping[str, Any] = field(default_factory=dict)  # settings that differ from the usual ones
    arguments: Mapping[str, Any] = field(default_factory=dict)  # its own settings, with their defaults
    label_kind: str | None = None  # what a summary of a corpus calls its labels


TOKENIZER = "tokenizer"  # A target too, but it has no factory: it is the pipeline's tokenizer.
ALL = "all"  # For the command: every target that a corpus has annotation for.

_SPAN_SETTINGS = {"split_tokens": True, "recall_bias": 0.0}

# In pipeline order: the parser reads the tags before it, and the later ones use its sentences.
TARGETS = {
    "senter": Entry(
        "sentences.Sentences",
        ["token.is_sent_start", "doc.sents"],
        "spacy.senter_scorer.v1",
        {"sents_f": 1.0, "sents_p": 0.0, "sents_r": 0.0},
        (),
        {"features": ["lexical", "spacing"]},
    ),
    "tagger": Entry(
        "tags.Tags",
        ["token.tag"],
        "spacy.tagger_scorer.v1",
        {"tag_acc": 1.0},
        ("tag",),
        label_kind="tags",
    ),
    "pos": Entry(
        "tags.Pos",
        ["token.pos"],
        "spacy_sknn.pos_scorer.v1",
        {"pos_acc": 1.0},
        ("pos",),
        {"overwrite": True},
        label_kind="parts of speech",
    ),
    "morphologizer": Entry(
        "morphology.Morphology",
        ["token.morph", "token.pos"],
        "spacy.morphologizer_scorer.v1",
        {"pos_acc": 0.5, "morph_acc": 0.5, "morph_per_feat": None},
        ("pos", "morph"),
        {"overwrite": True},
        label_kind="features",
    ),
    "lemmatizer": Entry(
        "lemmas.Lemmas",
        ["token.lemma"],
        "spacy.lemmatizer_scorer.v1",
        {"lemma_acc": 1.0},
        ("lemma",),
    ),
    "parser": Entry(
        "trees.Trees",
        ["token.dep", "token.head", "token.is_sent_start", "doc.sents"],
        "spacy.parser_scorer.v1",
        {
            "dep_uas": 0.5,
            "dep_las": 0.5,
            "dep_las_per_type": None,
            "sents_p": None,
            "sents_r": None,
            "sents_f": 0.0,
        },
        ("head", "dep"),
        {"overwrite": True, "features": ["lexical", {"name": "predictions", "optional": True}]},
        label_kind="relations",
    ),
    "spans": Entry(
        "spans.Spans",
        ["doc.spans"],
        "spacy.spancat_scorer.v1",
        {"spans_sc_f": 1.0, "spans_sc_p": 0.0, "spans_sc_r": 0.0},
        (),
        {"overwrite": True},
        {"spans_key": "sc", **_SPAN_SETTINGS},
        label_kind="spans",
    ),
    "ner": Entry(
        "entities.Entities",
        ["doc.ents", "token.ent_iob", "token.ent_type"],
        "spacy.ner_scorer.v1",
        {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
        ("entity",),
        arguments={"extend": False, **_SPAN_SETTINGS},
        label_kind="entities",
    ),
}


def create_target(name: str, **arguments: Any) -> "Target":
    """Return a new target of `TARGETS`. Those of its own settings that are not given have their defaults."""
    entry = TARGETS[name]
    module, class_name = entry.implementation.split(".")
    target_class = getattr(import_module(f".{module}", __package__), class_name)
    target: Target = target_class(**{**entry.arguments, **arguments})
    target.name = name
    return target
