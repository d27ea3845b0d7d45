"""`sknn train`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..bulk.pipelines import TARGET_FIELDS, components, load
from ..formats import unannotated
from ..pipeline.factories import DEFAULTS
from .arguments import TARGETS
from .console import say
from .evaluate import examples_of, headline, merged
from .inputs import Components, blank_pipeline, read_docs, reading_options
from .labels import annotated
from .outputs import output_folder, replacing
from .summary import check_training_corpus, show_training_corpus


def run(args: Namespace) -> None:
    targets = [target for target in TARGETS if target in args.target]
    settings = _settings(args.set or (), targets)
    folder = output_folder(args, [*args.files, *(args.dev or ())])
    with replacing(folder, force=args.force) as draft:
        nlp = _base(args) if args.base else _blank(args)
        names = [_add(nlp, target, settings[target], args) for target in targets]
        ours = components(nlp, names)
        docs = read_docs(args.files, nlp, args)
        annotated(ours, docs, args.files, all_needed=True)
        check_training_corpus(docs, nlp, targets, ", ".join(args.files))
        dev = read_docs(args.dev, nlp, args) if args.dev else []
        scored = annotated(ours, dev, args.dev, all_needed=False) if dev else []
        _fit(nlp, ours, docs, is_blank=not args.base)
        scores = _score(nlp, ours, scored, dev)
        nlp.to_disk(draft)
    show_training_corpus(docs, targets)
    size = f"{len(docs):,} sentences, {sum(map(len, docs)):,} tokens"
    sources = dict.fromkeys(spec["name"] for _, pipe in ours for spec in pipe.settings.features)
    say(f"Trained {', '.join(names)} on {size} (features: {', '.join(sources)}). Saved to {args.output}.")
    for name, own in scores.items():
        print(headline(name, own))


def _settings(assignments: Sequence[str], targets: list[str]) -> dict[str, dict[str, Any]]:
    """Each target's part of --set. One that names its target wins over one that does not."""
    settings: dict[str, dict[str, Any]] = {target: {} for target in targets}
    for assignment in sorted(assignments, key=lambda assignment: "." in assignment.partition("=")[0]):
        key, equals, text = (part.strip() for part in assignment.partition("="))
        owner, _, name = key.replace("-", "_").removeprefix("sknn_").rpartition(".")
        owner = owner or ("spans" if name == "spans_key" else "")
        if not equals or name not in (known := [*DEFAULTS, "spans_key"]):
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}. The names are {', '.join(known)}.")
        if owner and owner not in targets:
            raise ValueError(f"--set {assignment} is for the target {owner}, which no --target names.")
        try:
            value = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except ValueError:
            value = text.split(",") if name == "features" else text
        for target in [owner] if owner else targets:
            settings[target][name] = value
    return settings


def _blank(args: Namespace) -> Language:
    """Its config is that of configs/, so `spacy train` can run the saved one."""
    nlp = blank_pipeline(args.lang, config={"training": {"max_steps": 1, "eval_frequency": 2}})
    for split in "train", "dev":
        reader = {"@readers": "spacy_sknn.Corpus.v1", "path": f"${{paths.{split}}}"}
        nlp.config["corpora"][split] = reader | reading_options(args)
    return nlp


def _base(args: Namespace) -> Language:
    nlp = load(args.base)
    if args.lang not in (None, nlp.lang):
        raise ValueError(f"--lang is {args.lang}, but the base's language is {nlp.lang}. Leave --lang out.")
    return nlp


def _add(nlp: Language, target: str, settings: dict[str, Any], args: Namespace) -> str:
    name = f"sknn_{target}"
    config = {"features": _features(nlp, target, args), "keep_text": args.keep_text}
    if args.base:  # Whatever the base writes, with a model or by rule, must not pass for our output.
        config["overwrite"] = True
    if name in nlp.component_names:
        say(f"The base's {name} is trained anew, without what it knew.")
        nlp.enable_pipe(name)
        nlp.replace_pipe(name, name, config=config | settings)
    else:
        nlp.add_pipe(name, config=config | settings)
    return name


def _features(nlp: Language, target: str, args: Namespace) -> list[str]:
    factories = {nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}
    offered = ["vectors"] if nlp.vocab.vectors.size else []
    if "transformer" in factories:
        offered.append("transformer")
    if not offered and "tok2vec" in factories:
        offered.append("tensor")
    features = list(args.features or ["lexical", *offered])
    has_tags = any({"pos", "tag"} & set(TARGET_FIELDS[earlier]) for earlier, _ in components(nlp))
    if target == "parser" and has_tags:
        features.append("predictions")
    elif target == "parser":
        say("The parser is more accurate with tags to read. Add --target pos, if the corpus has them.")
    elif "predictions" in features and not has_tags and set(args.target) != {target}:
        features.remove("predictions")  # It is meant for the targets after this one.
    return list(dict.fromkeys(features))


def _fit(nlp: Language, ours: Components, docs: list[Doc], *, is_blank: bool) -> None:
    if is_blank:
        nlp.initialize(lambda: (Example(unannotated(doc), doc) for doc in docs))
    else:  # `nlp.initialize` would wipe the base's weights.
        for _, pipe in ours:
            pipe.fit(docs)
    nlp(unannotated(docs[0]))  # A component that reads one of these may refuse the change.


def _score(nlp: Language, ours: Components, scored: Components, dev: list[Doc]) -> dict[str, dict[str, Any]]:
    """Put the scores into meta.json, in place of those that the base had for the same annotation."""
    stale = {score for _, pipe in ours for score in nlp.get_pipe_meta(pipe.name).scores}
    performance = {name: v for name, v in nlp.meta.get("performance", {}).items() if name not in stale}
    by_component = nlp.evaluate(examples_of(dev, scored), per_component=True) if dev else {}
    scores = {pipe.name: by_component[pipe.name] for _, pipe in scored}
    nlp.meta["performance"] = performance | merged(scores)
    return scores
