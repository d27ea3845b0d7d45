"""`sknn train`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ...pipeline.choosing import annotated_targets
from ...pipeline.factories import DEFAULTS
from ...pipeline.io import write
from ...pipeline.lookup import components, load
from ...targets.registry import ALL, TARGETS, TOKENIZER
from ..console import say
from ..end_to_end import score_raw_text, summary
from ..fitting import choose_features, fit_all
from ..inputs import Components, read_docs, reading_options
from ..labels import SPAN_TARGETS, SPLITTING_TARGETS, annotated
from ..outputs import announce_examples, in_turn, output_folder
from ..summary import check_training_corpus, show_training_corpus, warn_of_unlike_tokens
from ..terms import read_given_terms, term_takers
from ..tokenizing import TOKENIZER_SETTINGS, blank_for_reading, is_needed, use_learned
from .evaluate import examples_of, headline, merged


def run(args: Namespace) -> None:
    if not args.files and not args.terms:
        raise ValueError("there is nothing to learn from. Give annotated files, or --terms.")
    if (args.raw_text or args.teacher) and not args.files:
        raise ValueError("--raw-text and --teacher add to annotated files. Give some of those too.")
    if args.extend and not (args.base and {"ner", ALL} & set(args.target)):
        raise ValueError(
            "--extend adds entity types to a pipeline's own, so it needs --base and --target ner."
        )
    if TOKENIZER in args.target and (args.base or args.keep_tokenizer):
        flag = "--base keeps its own" if args.base else "--keep-tokenizer keeps spaCy's"
        raise ValueError(f"--target {TOKENIZER} learns a tokenizer, and {flag}. Leave one of them out.")
    # A mistake in these should not wait for the corpus to be read.
    _settings(args.set or (), [TOKENIZER, *TARGETS] if ALL in args.target else [TOKENIZER, *args.target])
    inputs = [*args.files, *(args.dev or ()), *(args.terms or ()), *(args.raw_text or ())]
    output_folder(args, inputs)
    nlp, missing = (_base(args), None) if args.base else _blank(args)
    docs = read_docs(args.files, nlp, args) if args.files else []
    targets = _choose_targets(nlp, docs, args)
    settings = _settings(args.set or (), targets)
    if learns_tokenizer := TOKENIZER in targets:
        use_learned(nlp, {"keep_text": args.keep_text} | settings[TOKENIZER])
        targets.remove(TOKENIZER)
    elif missing:
        raise missing
    args.target = targets
    names = [_add(nlp, target, settings[target], args) for target in targets]
    ours = components(nlp, names) if names else []
    terms = read_given_terms(args)
    takers = term_takers(ours) if terms else []
    if docs:
        if ours:
            annotated(ours, docs, args.files, all_needed=True)
        check_training_corpus(docs, targets, ", ".join(args.files))
        if not learns_tokenizer:
            warn_of_unlike_tokens(docs, nlp)
    elif not takers or takers != ours or takers[0][0] not in SPAN_TARGETS or learns_tokenizer:
        raise ValueError("terms alone can make only --target ner or spans. Give annotated files too.")
    dev = read_docs(args.dev, nlp, args) if args.dev else []
    labellers = [(target, pipe) for target, pipe in ours if target not in SPLITTING_TARGETS]
    scored = annotated(labellers, dev, args.dev, all_needed=False) if dev and labellers else []
    if learns_tokenizer and args.raw_text:  # It splits that text. Otherwise it is fitted with the rest.
        nlp.tokenizer.fit(docs)  # type: ignore[union-attr]
    if docs:
        fit_all(nlp, ours, docs, args)
    term_ids = [(pipe.name, pipe.learn_terms(terms)) for _, pipe in takers]
    scores = _score(nlp, ours, scored, dev)
    raw_scores = _score_raw(nlp, dev) if dev and (learns_tokenizer or "senter" in targets) else {}
    with in_turn(folder := Path(args.output).expanduser().resolve()):
        write(nlp, output_folder(args, inputs), replace_all=True)

    sizes = []
    if docs:
        show_training_corpus(docs, targets)
        sizes.append(f"{len(docs):,} sentences, {sum(map(len, docs)):,} tokens")
    sizes += [f"{len(ids):,} terms (ids {ids[0]}-{ids[-1]})" for _, ids in term_ids]
    sources = ", ".join(dict.fromkeys(spec["name"] for _, pipe in ours for spec in pipe.settings.features))
    trained = ", ".join([TOKENIZER] * learns_tokenizer + names)
    sources = sources or "lexical"
    say(f"Trained {trained} on {' and '.join(sizes)} (features: {sources}). Saved to {args.output}.")
    announce_examples(folder)
    for name, own in scores.items():
        print(headline(name, own))
    if raw_scores:
        print(summary(raw_scores))


def _choose_targets(nlp: Language, docs: list[Doc], args: Namespace) -> list[str]:
    wanted = set(args.target)
    if ALL in wanted:
        if not (found := annotated_targets(docs)):
            raise ValueError(f"--target {ALL} finds no annotation. sknn inspect shows what was read.")
        wanted.update(found)
    if args.base or args.keep_tokenizer:
        wanted.discard(TOKENIZER)
    elif TOKENIZER not in wanted and is_needed(nlp, docs):
        wanted.add(TOKENIZER)
    return [target for target in (TOKENIZER, *TARGETS) if target in wanted]


def _settings(assignments: Sequence[str], targets: list[str]) -> dict[str, dict[str, Any]]:
    """Each target's part of --set. One that names its target wins over one that does not."""
    settings: dict[str, dict[str, Any]] = {target: {} for target in targets}
    owners = {name: target for target, entry in TARGETS.items() for name in entry.arguments}
    for assignment in sorted(assignments, key=lambda assignment: "." in assignment.partition("=")[0]):
        key, equals, text = (part.strip() for part in assignment.partition("="))
        owner, _, name = key.replace("-", "_").removeprefix("sknn_").rpartition(".")
        owner = owner or owners.get(name, "")
        if not equals or name not in (known := [*DEFAULTS, *owners]):
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}. The names are {', '.join(known)}.")
        if owner and owner not in targets:
            raise ValueError(f"--set {assignment} is for the target {owner}, which no --target names.")
        try:
            value = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except ValueError:
            value = text.split(",") if name == "features" else text
        for target in [owner] if owner else targets:
            if owner or target != TOKENIZER or name in TOKENIZER_SETTINGS:
                settings[target][name] = value
    return settings


def _blank(args: Namespace) -> tuple[Language, ImportError | None]:
    """Its config is that of configs/, so `spacy train` can run the saved one."""
    nlp, missing = blank_for_reading(args, {"training": {"max_steps": 1, "eval_frequency": 2}})
    for split in "train", "dev":
        reader = {"@readers": "spacy_sknn.Corpus.v1", "path": f"${{paths.{split}}}"}
        nlp.config["corpora"][split] = reader | reading_options(args)
    return nlp, missing


def _base(args: Namespace) -> Language:
    nlp = load(args.base, with_examples=True)
    if args.lang not in (None, nlp.lang):
        raise ValueError(f"--lang is {args.lang}, but the base's language is {nlp.lang}. Leave --lang out.")
    return nlp


def _add(nlp: Language, target: str, settings: dict[str, Any], args: Namespace) -> str:
    name = f"sknn_{target}"
    config = {"features": choose_features(nlp, target, args), "keep_text": args.keep_text}
    if target == "senter":  # It runs first, with no other component's output to read.
        del config["features"]
    elif args.extend and target == "ner":
        config["extend"] = True
    elif args.base:  # Whatever the base writes, with a model or by rule, must not pass for our output.
        config["overwrite"] = True
    if name in nlp.component_names:
        say(f"The base's {name} is trained anew, without what it knew.")
        nlp.enable_pipe(name)
        nlp.replace_pipe(name, name, config=config | settings)
    else:
        nlp.add_pipe(name, first=target == "senter" or None, config=config | settings)
    return name


def _score(nlp: Language, ours: Components, scored: Components, dev: list[Doc]) -> dict[str, dict[str, Any]]:
    """Put the scores into meta.json, in place of those that the base had for the same annotation."""
    stale = {score for _, pipe in ours for score in nlp.get_pipe_meta(pipe.name).scores}
    performance = {name: v for name, v in nlp.meta.get("performance", {}).items() if name not in stale}
    by_component = nlp.evaluate(examples_of(dev, scored), per_component=True) if scored else {}
    scores = {pipe.name: by_component[pipe.name] for _, pipe in scored}
    nlp.meta["performance"] = performance | merged(scores)
    return scores


def _score_raw(nlp: Language, dev: list[Doc]) -> dict[str, PRFScore]:
    """Put the scores of its words and sentences into meta.json too, under spaCy's names."""
    scores = score_raw_text(nlp, dev)
    for metric, prefix in ("words", "token"), ("sentences", "sents"):
        if metric in scores:
            nlp.meta["performance"] |= {f"{prefix}_{key}": v for key, v in scores[metric].to_dict().items()}
    return scores
