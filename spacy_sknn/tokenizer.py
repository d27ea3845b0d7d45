"""A tokenizer entry for configs that serve any language. spaCy imports this through an entry point."""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry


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
