"""The tokenizers that a config can name. spaCy imports this through an entry point."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry

LEARNED = "spacy_sknn.Tokenizer.v1"


@registry.tokenizers("spacy_sknn.LanguageTokenizer.v1")
def create_language_tokenizer() -> Callable[[Language], Callable[[str], Doc]]:
    """The language's own tokenizer.

    `spacy debug` needs a config to name one. Naming spacy.Tokenizer.v1 would give it to Chinese and
    Japanese too, under --nlp.lang, although it cannot split them.
    """

    def create(nlp: Language) -> Callable[[str], Doc]:
        default = {"tokenizer": nlp.default_config["nlp"]["tokenizer"]}
        return registry.resolve(default)["tokenizer"](nlp)

    return create


@registry.tokenizers(LEARNED)
def create_tokenizer(
    width: Any = None,
    epochs: Any = None,
    k: Any = 4,
    exact: Any = False,
    unseen_cost: Any = 0.15,
    seed: Any = 0,
    keep_text: Any = False,
) -> Callable[[Language], Callable[[str], Doc]]:
    """The learned tokenizer. Its settings are those of a component, and are checked in the same way."""
    settings = dict(locals())

    def create(nlp: Language) -> Callable[[str], Doc]:
        from .pipeline.factories import DEFAULTS
        from .pipeline.tokenizer import Tokenizer

        return Tokenizer(nlp, **(DEFAULTS | settings))

    return create
