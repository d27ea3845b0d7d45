"""Which features `sknn train` gives each target, and fitting them."""

from argparse import Namespace
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import Option, OptionError
from ..features.sources import offered_sources
from ..formats import unannotated
from ..model.raw.teacher import Teacher
from ..pipeline.lookup import components
from ..pipeline.raw_files import RawFiles
from ..targets.registry import TARGETS
from .console import say
from .inputs import Components


def choose_features(nlp: Language, target: str, args: Namespace) -> list[Any]:
    features = list(args.features or ["lexical", *offered_sources(nlp)])
    has_tags = any({"pos", "tag"} & set(TARGETS[earlier].fields) for earlier, _ in components(nlp))
    if target == "parser" and has_tags:
        features.append("predictions")
    elif target == "parser":
        say("The parser is more accurate with tags to read. Add --target pos, if the corpus has them.")
    elif "predictions" in features and not has_tags and set(args.target) != {target}:
        features.remove("predictions")  # It is meant for the targets after this one.
    return list(map(_spec, dict.fromkeys(features)))


def _spec(feature: str) -> str | dict[str, str]:
    """The command writes a model after its source, as in subwords=FacebookAI/xlm-roberta-base."""
    name, _, model = feature.partition("=")
    return {"name": name, "model": model} if model else name


def fit_all(nlp: Language, ours: Components, docs: list[Doc], args: Namespace) -> None:
    paths = getattr(args, "raw_text", None)
    raw_text = RawFiles(paths, nlp, args.encoding or "utf-8") if paths else None
    teacher = _teacher(args, has_raw_text=bool(paths))
    if args.base or raw_text:  # `nlp.initialize` would wipe the base's weights.
        for _, pipe in ours:
            pipe.fit(docs, raw_text=raw_text, teacher=teacher)
    else:
        nlp.initialize(lambda: (Example(unannotated(doc), doc) for doc in docs))
    nlp(unannotated(docs[0]))  # A component that reads one of these may refuse the change.


def _teacher(args: Namespace, *, has_raw_text: bool) -> Teacher | None:
    if (name := getattr(args, "teacher", None)) is None:
        return None
    if not has_raw_text:
        raise OptionError(Option("teacher"), " needs ", Option("raw_text"), " to label.")
    if not args.base:  # A base is on the CPU already, and spaCy cannot serve both.
        spacy.prefer_gpu()
    return Teacher.create(name)
