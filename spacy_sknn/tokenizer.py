"""The tokenizers that a config can name. spaCy imports this through an entry point."""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry

LEARNED = "spacy_sknn.Tokenizer.v1"


@registry.tokenizers("spacy_sknn.LanguageTokenizer.v1")
def create_language_tokenizer() -> Callable[[Language], Callable[[str], Doc]]:
    """Return a function that creates the language's own tokenizer.

    `spacy debug` needs a config to name one. Naming spacy.Tokenizer.v1 would give it to Chinese and
    Japanese too, under --nlp.lang, although it cannot split them.
    """

    def create(nlp: Language) -> Callable[[str], Doc]:
        default = {"tokenizer": nlp.default_config["nlp"]["tokenizer"]}
        return registry.resolve(default)["tokenizer"](nlp)

    return create


@registry.tokenizers(LEARNED)
def create_tokenizer(
    width: int | None = None,
    epochs: int | None = None,
    k: int = 4,
    exact: bool = False,
    unseen_cost: float | None = 0.15,
    seed: int = 0,
    keep_text: bool = False,
) -> Callable[[Language], Callable[[str], Doc]]:
    """Return a function that creates the learned tokenizer. Its settings mean what a component's do."""
    settings = {
        "width": width,
        "epochs": epochs,
        "k": k,
        "exact": exact,
        "unseen_cost": unseen_cost,
        "seed": seed,
        "keep_text": keep_text,
    }

    def create(nlp: Language) -> Callable[[str], Doc]:
        from .pipeline.factories import DEFAULTS
        from .pipeline.tokenizer import Tokenizer

        return Tokenizer(nlp, **(DEFAULTS | settings))

    return create


create_tokenizer.__annotations__ = {}  # The settings check themselves, as those of a component do.
