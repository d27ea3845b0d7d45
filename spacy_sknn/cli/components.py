"""Choosing which of a pipeline's components a command acts on, and the features of new ones."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..features.sources import offered_sources
from ..features.sources.encoder import Encoder
from ..pipeline.component import SkNN
from ..pipeline.lookup import components, load, target_names
from ..pipeline.tokenizer import Tokenizer
from ..targets.registry import TARGETS, TOKENIZER
from ..tokenizing.reading import records_spacing
from .console import say
from .summary import suggest_remedy

EXTENDABLE = {name for name, entry in TARGETS.items() if "extend" in entry.arguments}


def load_components(args: Namespace, *, with_examples: bool = False) -> tuple[Language, list[SkNN]]:
    """Load the command's pipeline, and return it with the components that --target selects."""
    nlp = load(args.model, with_examples=with_examples)
    if not (pipes := _selected(nlp, args)):
        raise ValueError(f"{args.model} has no sknn component. Add one with sknn train --base {args.model}.")
    return nlp, pipes


def _selected(nlp: Language, args: Namespace) -> list[SkNN]:
    """Return the components that --target names, or all.

    A learned tokenizer counts only if it is named, if it is alone, or if `learn` teaches sentences or refits.
    """
    if not isinstance(nlp.tokenizer, Tokenizer):
        return components(nlp, args.target)
    tokenizer: list[SkNN] = [nlp.tokenizer]
    if args.target:
        others = [name for name in args.target if name != TOKENIZER]
        return tokenizer * (TOKENIZER in args.target) + (components(nlp, others) if others else [])
    pipes = components(nlp)
    if args.command != "learn" or not pipes:
        return pipes or tokenizer
    if args.forget and len(pipes) == 1:
        say(f"The tokenizer numbers its own examples. It forgets them with --target {TOKENIZER}.")
    return pipes if args.forget or args.terms or args.rename or args.remove_label else tokenizer + pipes


def only_component(nlp: Language, name: str, args: Namespace) -> SkNN:
    """Return the component that --target names, or the only one. Raise ValueError if --lang disagrees.

    name: the pipeline as the user gave it, for error messages.
    """
    if args.lang not in (None, nlp.lang):
        raise ValueError(
            f"--lang is {args.lang}, but the language of {name} is {nlp.lang}. Leave --lang out."
        )
    pipes = components(nlp, [args.target] if args.target else None)
    if not pipes:
        raise ValueError(f"{name} has no sknn component. To build on it, give it to sknn annotate as --base.")
    if len(pipes) > 1:
        raise ValueError(f"{name} has several targets. Give --target one of {target_names(pipes)}.")
    return pipes[0]


def labellers(pipes: Sequence[SkNN]) -> list[SkNN]:
    """Return the components that label tokens, without those that split text into tokens or sentences."""
    return [pipe for pipe in pipes if not pipe.target.splits_text]


def for_terms(pipes: list[SkNN]) -> list[SkNN]:
    """Return, as a list, the one component that learns --terms. Entities and spans come before tags."""
    found = [pipe for pipe in pipes if pipe.target.marks_spans] or pipes
    if len(found) > 1:
        raise ValueError(f"--terms needs one --target, of {target_names(found)}.")
    return found


def annotated(
    pipes: list[SkNN], docs: Sequence[Doc], files: Sequence[str], *, all_needed: bool
) -> list[SkNN]:
    """Return the components whose annotation the Docs have. Raise ValueError if there are too few."""
    found = [pipe for pipe in pipes if any(map(pipe.target.is_annotated, docs))]
    if not found or (all_needed and found != pipes):
        lacking = " or ".join(pipe.target.annotation for pipe in pipes if pipe not in found)
        raise ValueError(f"there are no {lacking} in {', '.join(files)}. {suggest_remedy(docs)}")
    return found


def for_corpus(pipes: list[SkNN], docs: Sequence[Doc], files: Sequence[str], *, chosen: bool) -> list[SkNN]:
    """Return the trained components that the Docs are meant for, and report those that are left out.

    A column of UD tags sets `tag_` too, and chunks look like entities. So if the annotation fits several
    components, those that know none of its labels are left out.

    chosen: the user named the components, so the Docs must have annotation for all of them.
    """
    found = annotated(pipes, docs, files, all_needed=chosen)
    if not chosen:
        matching = [pipe for pipe in labellers(found) if _knows_labels(pipe, docs)] or labellers(found)
        if any(map(records_spacing, docs)) or not labellers(pipes):
            found = [pipe for pipe in found if pipe in matching or pipe.target.splits_text]
        else:  # A column file says nothing of how raw text is split.
            found = matching or annotated(labellers(pipes), docs, files, all_needed=False)
    if others := [pipe.name for pipe in pipes if pipe not in found]:
        say(f"Leaving out {', '.join(others)}, whose labels are not in {', '.join(files)}.")
    return found


def _knows_labels(pipe: SkNN, docs: Sequence[Doc]) -> bool:
    """Return whether the component knows any label in the Docs, or has no fixed set of labels."""
    labels = (label for doc in docs for label in pipe.target.units(doc).values())
    return pipe.target.has_open_labels or not set(pipe.labels).isdisjoint(labels)


def choose_features(nlp: Language, target: str, args: Namespace) -> list[Any]:
    """Return the `features` setting of a new component, from --features or from what the pipeline offers.

    --transformer is added to them, and takes the place of the pipeline's own transformer or tok2vec.
    """
    offered = [name for name in offered_sources(nlp) if name == "vectors" or not args.transformer]
    features = list(args.features or ["lexical", *offered])
    if args.transformer:
        features.append(f"{Encoder.name}={args.transformer}")
    has_tags = any({"pos", "tag"} & set(TARGETS[pipe.target.name].fields) for pipe in components(nlp))
    defaults = TARGETS[target].defaults.get("features", ())
    reads_tags = any(isinstance(spec, dict) and spec["name"] == "predictions" for spec in defaults)
    if reads_tags and has_tags:
        features.append("predictions")
    elif reads_tags:
        say(f"The {target} is more accurate with tags to read. Add --target pos, if the corpus has them.")
    elif "predictions" in features and not has_tags and set(args.target) != {target}:
        features.remove("predictions")  # It is meant for the targets after this one.
    return list(map(_feature_spec, dict.fromkeys(features)))


def load_transformer(args: Namespace) -> None:
    """Load any --transformer, so that a wrong name fails early. A folder's path is made absolute."""
    if args.transformer is None:
        return
    folder = Path(args.transformer).expanduser()
    is_pipeline = (folder / "config.cfg").is_file() or args.transformer in spacy.util.get_installed_models()
    if is_pipeline or not args.transformer:
        raise ValueError(
            f"--transformer takes a Hugging Face model, such as {Encoder().model}, and not "
            f"{args.transformer!r}. Give a spaCy pipeline as --base."
        )
    if folder.is_dir():
        args.transformer = str(folder.resolve())
    if not args.base:  # A base is on the CPU already, and spaCy cannot serve both.
        spacy.prefer_gpu()
    _ = Encoder(args.transformer).encodings


def _feature_spec(feature: str) -> str | dict[str, str]:
    """Convert SOURCE or SOURCE=MODEL, as --features takes them, to an entry of the `features` setting."""
    name, _, model = feature.partition("=")
    return {"name": name, "model": model} if model else name
