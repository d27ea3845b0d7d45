"""The `sknn_*` factories. spaCy imports this module for every pipeline, so it imports little itself."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.scorer import Scorer
from spacy.training import Example
from spacy.util import registry

from ..doc import confidence, multiwords  # noqa: F401  A Doc from disk may use these before any component.
from ..jit.collector import collector_paused
from ..targets.registry import TARGETS, Entry, create_target

if TYPE_CHECKING:
    from .component import SkNN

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


def _own_arguments(name: str, entry: Entry, **given: Any) -> dict[str, Any]:
    """Return the settings that only some targets have, and raise ValueError if another target's is set."""
    for setting in given.keys() - entry.arguments.keys():
        if given[setting] is not None:
            owners = (f"sknn_{owner}" for owner, other in TARGETS.items() if setting in other.arguments)
            raise ValueError(f"[{name}] the setting {setting} is for {' and '.join(owners)} alone.")
    return {setting: given[setting] for setting in entry.arguments}


def _register(target: str, entry: Entry) -> None:
    """Register the factory `sknn_<target>` with spaCy."""

    def make(
        nlp: Language,
        name: str,
        *,
        features: list[str | dict[str, Any]],
        upstream: str | None,
        learn_metric: bool,
        large: bool,
        width: int | None,
        epochs: int | None,
        k: int,
        exact: bool,
        unseen_cost: float | None,
        overwrite: bool,
        seed: int,
        n_threads: int,
        keep_text: bool,
        scorer: Callable | None,
        spans_key: str | None = None,
        extend: bool | None = None,
        split_tokens: bool | None = None,
        recall_bias: float | None = None,
    ) -> "SkNN":
        with collector_paused():
            from .component import SkNN

        own = _own_arguments(
            name,
            entry,
            spans_key=spans_key,
            extend=extend,
            split_tokens=split_tokens,
            recall_bias=recall_bias,
        )
        return SkNN(
            nlp,
            name,
            create_target(target, **own),
            scorer=scorer,
            features=features,
            upstream=upstream,
            learn_metric=learn_metric,
            large=large,
            width=width,
            epochs=epochs,
            k=k,
            exact=exact,
            unseen_cost=unseen_cost,
            overwrite=overwrite,
            seed=seed,
            n_threads=n_threads,
            keep_text=keep_text,
        )

    make.__annotations__ = {}  # Or spaCy would check the types first, with less helpful messages than ours.
    config = {**DEFAULTS, **entry.defaults, **entry.arguments, "scorer": {"@scorers": entry.scorer}}
    register = Language.factory(
        f"sknn_{target}",
        assigns=entry.assigns,
        default_config=config,
        default_score_weights=entry.score_weights,
    )
    register(make)


def score_pos(examples: Iterable[Example], **options: Any) -> dict[str, Any]:
    """Score the accuracy of `token.pos`, for which spaCy has no scorer of its own."""
    return Scorer.score_token_attr(examples, "pos", **options)


@registry.scorers("spacy_sknn.pos_scorer.v1")
def make_pos_scorer() -> Callable:
    return score_pos


@registry.callbacks("spacy_sknn.keep_annotated.v1")
def make_keep_annotated() -> Callable[[Language], None]:
    """Return a callback for `[initialize.before_init]` that removes the targets that the corpus lacks."""
    from .initialize import keep_annotated

    return keep_annotated


for _target, _entry in TARGETS.items():
    _register(_target, _entry)
