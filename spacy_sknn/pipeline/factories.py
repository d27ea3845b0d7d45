"""The `sknn_*` factories. spaCy imports this module for every pipeline, so it imports little itself."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.training import Example
from spacy.util import registry

from ..doc import confidence, multiwords  # noqa: F401  A Doc from disk may use these before any component.
from ..jit.collector import collector_paused
from ..targets.registry import TARGETS, Entry, create_target

DEFAULTS: dict[str, Any] = {
    "features": ["lexical"],
    "upstream": None,
    "learn_metric": True,
    "large": False,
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


def _register(target: str, entry: Entry) -> None:
    """The settings are checked by `Settings` and by the target, and not by their hints."""

    def make(
        nlp: Language,
        name: str,
        *,
        features: Any,
        upstream: Any,
        learn_metric: Any,
        large: Any,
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
        spans_key: Any = None,
        extend: Any = None,
    ) -> Any:
        given = locals()
        with collector_paused():
            from .component import SkNN

        for owner, other in TARGETS.items():
            for setting in other.arguments.keys() - entry.arguments.keys():
                if given[setting] is not None:
                    raise ValueError(f"[{name}] the setting {setting} is for sknn_{owner} alone.")
        arguments = {setting: given[setting] for setting in entry.arguments}
        instance = create_target(target, **arguments)
        return SkNN(nlp, name, instance, scorer=scorer, **{setting: given[setting] for setting in DEFAULTS})

    config = {**DEFAULTS, **entry.defaults, **entry.arguments, "scorer": {"@scorers": entry.scorer}}
    register = Language.factory(
        f"sknn_{target}",
        assigns=entry.assigns,
        default_config=config,
        default_score_weights=entry.score_weights,
    )
    register(make)


def score_pos(examples: Iterable[Example], **options: Any) -> dict[str, Any]:
    return Scorer.score_token_attr(examples, "pos", **options)


@registry.scorers("spacy_sknn.pos_scorer.v1")
def make_pos_scorer() -> Callable:
    return score_pos


@registry.callbacks("spacy_sknn.keep_annotated.v1")
def make_keep_annotated() -> Callable[[Language], None]:
    """For `[initialize.before_init]`: it leaves only the targets that the corpus has annotation for."""
    from .choosing import keep_annotated

    return keep_annotated


for _target, _entry in TARGETS.items():
    _register(_target, _entry)
