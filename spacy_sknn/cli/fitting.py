"""Which features `sknn train` gives each target, and fitting them."""

from argparse import Namespace

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..bulk.pipelines import components
from ..encoding.sources import offered_sources
from ..formats import unannotated
from ..targets.registry import TARGETS
from .console import say
from .inputs import Components


def choose_features(nlp: Language, target: str, args: Namespace) -> list[str]:
    features = list(args.features or ["lexical", *offered_sources(nlp)])
    has_tags = any({"pos", "tag"} & set(TARGETS[earlier].fields) for earlier, _ in components(nlp))
    if target == "parser" and has_tags:
        features.append("predictions")
    elif target == "parser":
        say("The parser is more accurate with tags to read. Add --target pos, if the corpus has them.")
    elif "predictions" in features and not has_tags and set(args.target) != {target}:
        features.remove("predictions")  # It is meant for the targets after this one.
    return list(dict.fromkeys(features))


def fit_all(nlp: Language, ours: Components, docs: list[Doc], args: Namespace) -> None:
    if not args.base:
        nlp.initialize(lambda: (Example(unannotated(doc), doc) for doc in docs))
    else:  # `nlp.initialize` would wipe the base's weights.
        for _, pipe in ours:
            pipe.fit(docs)
    nlp(unannotated(docs[0]))  # A component that reads one of these may refuse the change.
