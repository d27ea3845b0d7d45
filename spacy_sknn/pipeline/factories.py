"""The `sknn_*` factories. spaCy imports this module for every pipeline, so it imports little itself."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.training import Example
from spacy.util import registry

from ..core import extensions  # noqa: F401  A Doc from disk may carry confidence before any component exists.

DEFAULTS: dict[str, Any] = {
    "features": ["lexical"],
    "upstream": None,
    "learn_metric": True,
    "width": None,
    "epochs": None,
    "k": 4,
    "exact": False,
    "unseen_cost": 0.15,
    "overwrite": False,
    "seed": 0,
    "n_threads": 1,
    "keep_text": False,
}


def _register(
    factory: str, target: str, assigns: list[str], scorer: str, weights: dict, **defaults: Any
) -> Callable:
    """target: "module.Class" under `targets`. The settings are checked by `Settings`, not by their hints."""

    def make(
        nlp: Language,
        name: str,
        *,
        features: Any,
        upstream: Any,
        learn_metric: Any,
        width: Any,
        epochs: Any,
        k: Any,
        exact: Any,
        unseen_cost: Any,
        overwrite: Any,
        seed: Any,
        n_threads: Any,
        keep_text: Any,
        scorer: Callable | None,
        spans_key: str | None = None,
    ) -> Any:
        given = locals()
        from .component import SkNN

        if (spans_key is None) == ("spans_key" in defaults):
            raise ValueError(
                f"[{name}] spans_key is a name for sknn_spans alone, and cannot be {spans_key!r} here."
            )
        module, kind = target.split(".")
        arguments = {} if spans_key is None else {"spans_key": spans_key}
        instance = getattr(import_module(f"..targets.{module}", __package__), kind)(**arguments)
        return SkNN(nlp, name, instance, scorer=scorer, **{setting: given[setting] for setting in DEFAULTS})

    config = DEFAULTS | defaults | {"scorer": {"@scorers": scorer}}
    return Language.factory(factory, assigns=assigns, default_config=config, default_score_weights=weights)(
        make
    )


def score_pos(examples: Iterable[Example], **options: Any) -> dict[str, Any]:
    return Scorer.score_token_attr(examples, "pos", **options)


@registry.scorers("spacy_sknn.pos_scorer.v1")
def make_pos_scorer() -> Callable:
    return score_pos


make_tagger = _register("sknn_tagger", "tags.Tags", ["token.tag"], "spacy.tagger_scorer.v1", {"tag_acc": 1.0})
make_pos = _register(
    "sknn_pos", "tags.Pos", ["token.pos"], "spacy_sknn.pos_scorer.v1", {"pos_acc": 1.0}, overwrite=True
)
make_ner = _register(
    "sknn_ner",
    "entities.Entities",
    ["doc.ents", "token.ent_iob", "token.ent_type"],
    "spacy.ner_scorer.v1",
    {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
make_morphologizer = _register(
    "sknn_morphologizer",
    "morphology.Morphology",
    ["token.morph", "token.pos"],
    "spacy.morphologizer_scorer.v1",
    {"pos_acc": 0.5, "morph_acc": 0.5, "morph_per_feat": None},
    overwrite=True,
)
make_spans = _register(
    "sknn_spans",
    "spans.Spans",
    ["doc.spans"],
    "spacy.spancat_scorer.v1",
    {"spans_sc_f": 1.0, "spans_sc_p": 0.0, "spans_sc_r": 0.0},
    spans_key="sc",
    overwrite=True,
)
make_parser = _register(
    "sknn_parser",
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
    overwrite=True,
    features=["lexical", {"name": "predictions", "optional": True}],
)
