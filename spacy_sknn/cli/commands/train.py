"""`sknn train`: build a pipeline, train it on annotated files, and save it."""

import json
import os
import re
from argparse import Namespace
from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from ...errors import Option, OptionError
from ...formats import unannotated
from ...formats.unlabelled import RawText
from ...model.raw.teacher import Teacher, check_teacher_tokens
from ...pipeline.component import SkNN
from ...pipeline.factories import DEFAULTS
from ...pipeline.initialize import annotated_targets, differs_much, share_missed
from ...pipeline.io import write
from ...pipeline.lookup import components, load
from ...pipeline.tokenizer import Tokenizer
from ...storage.examples_corpus import is_examples_file
from ...storage.examples_stores import read_stores, stored_terms
from ...targets.registry import ALL, TARGETS, TOKENIZER, create_target
from ...tokenizer import LEARNED, create_tokenizer
from ...tokenizing.reading import records_spacing
from ..components import EXTENDABLE, annotated, choose_features, for_terms, labellers, load_transformer
from ..console import say
from ..inputs import blank_pipeline, has_own_tokens, read_docs, read_given_terms, reading_options
from ..outputs import announce_examples, folder_lock, output_folder
from ..summary import check_training_corpus, show_training_corpus, warn_of_unlike_tokens
from .evaluate import headline, merged, raw_headline, score_raw_text, tagged_examples

TOKENIZER_SETTINGS = tuple(signature(create_tokenizer).parameters)


def run(args: Namespace) -> None:
    """Train, score on --dev, and save. Every input is read and checked before training starts."""
    _check_arguments(args)
    inputs = [*args.files, *(args.dev or ()), *(args.terms or ()), *(args.raw_text or ())]
    output_folder(args, inputs)
    load_transformer(args)
    nlp, import_error = (_base(args), None) if args.base else _blank(args)
    docs = read_docs(args.files, nlp, args, takes_terms=True) if args.files else []
    targets = _choose_targets(nlp, docs, args)
    settings = _settings(args.set or (), targets)
    if learns_tokenizer := TOKENIZER in targets:
        _use_learned_tokenizer(nlp, {"keep_text": args.keep_text} | settings[TOKENIZER])
        targets.remove(TOKENIZER)
    elif import_error:
        raise import_error
    args.target = targets
    names = [_add(nlp, target, settings[target], args) for target in targets]
    pipes = components(nlp, names) if names else []
    terms = _read_terms(pipes, args)
    term_pipes = [pipe for pipe in pipes if pipe.name in terms]
    if docs:
        if pipes:
            annotated(pipes, docs, args.files, all_needed=True)
        check_training_corpus(docs, targets, ", ".join(args.files))
        if not learns_tokenizer:
            warn_of_unlike_tokens(list(filter(has_own_tokens, docs)), nlp)
    elif not term_pipes or term_pipes != pipes or not pipes[0].target.marks_spans or learns_tokenizer:
        raise ValueError("terms alone can make only --target ner or spans. Give annotated files too.")
    dev = read_docs(args.dev, nlp, args) if args.dev else []
    scored = annotated(labellers(pipes), dev, args.dev, all_needed=False) if dev and labellers(pipes) else []
    if learns_tokenizer and args.raw_text:  # It must split that text, so it is fitted first.
        nlp.tokenizer.fit(docs)  # type: ignore[union-attr]
    if args.raw_text:
        _fit(nlp, pipes, docs, args, terms)
        term_ids = [(pipe.name, list(pipe.holder.model.examples.terms.by_id)) for pipe in term_pipes]
    else:
        if docs:
            _fit(nlp, pipes, docs, args, {})
        term_ids = [(pipe.name, pipe.learn_terms(terms[pipe.name])) for pipe in term_pipes]
    scores = _score(nlp, pipes, scored, dev)
    splits_text = learns_tokenizer or any(pipe.target.splits_text for pipe in pipes)
    raw_scores = _score_raw(nlp, dev) if dev and splits_text else {}
    with folder_lock(folder := Path(args.output).expanduser().resolve()):
        write(nlp, output_folder(args, inputs), replace_all=True)

    sizes = []
    if docs:
        show_training_corpus(docs, targets)
        unit = "sentences" if any(map(has_own_tokens, docs)) else "texts"
        sizes.append(f"{len(docs):,} {unit}, {sum(map(len, docs)):,} tokens")
    sizes += [f"{len(ids):,} terms (ids {ids[0]}-{ids[-1]})" for _, ids in term_ids]
    sources = ", ".join(dict.fromkeys(spec["name"] for pipe in pipes for spec in pipe.settings.features))
    trained = ", ".join([TOKENIZER] * learns_tokenizer + names)
    sources = sources or "lexical"
    say(f"Trained {trained} on {' and '.join(sizes)} (features: {sources}). Saved to {args.output}.")
    announce_examples(folder)
    for name, own in scores.items():
        print(headline(name, own))
    if raw_scores:
        print(raw_headline(raw_scores))


def _check_arguments(args: Namespace) -> None:
    """Raise ValueError for a mistake in the arguments, before the corpus is read."""
    if not args.files and not args.terms:
        raise ValueError("there is nothing to learn from. Give annotated files, or --terms.")
    if args.teacher and not args.raw_text:
        raise OptionError(Option("teacher"), " needs ", Option("raw_text"), " to label.")
    if args.teacher_labels and not (args.teacher and all("=" in pair for pair in args.teacher_labels)):
        raise ValueError("--teacher-labels needs --teacher, and takes pairs such as GPE=LOC,PERSON=PER.")
    if args.teacher_tokens is not None and not args.teacher:
        raise OptionError(Option("teacher_tokens"), " needs a ", Option("teacher"), ".")
    check_teacher_tokens(args.teacher_tokens)
    if args.transformer and any(re.match(r"(\w+\.)?features\s*=", pair.strip()) for pair in args.set or ()):
        raise ValueError("--set features would leave --transformer out. Give the others as --features.")
    if args.extend and not (args.base and {*EXTENDABLE, ALL} & set(args.target)):
        raise ValueError(
            "--extend adds entity types to a pipeline's own, so it needs --base and --target ner."
        )
    if TOKENIZER in args.target and (args.base or args.keep_tokenizer):
        flag = "--base keeps its own" if args.base else "--keep-tokenizer keeps spaCy's"
        raise ValueError(f"--target {TOKENIZER} learns a tokenizer, and {flag}. Leave one of them out.")
    _settings(args.set or (), [TOKENIZER, *TARGETS] if ALL in args.target else [TOKENIZER, *args.target])


def _read_terms(pipes: list[SkNN], args: Namespace) -> dict[str, list[dict[str, Any]]]:
    """Return the terms of the examples files and of --terms, by the component that is to learn them.

    A file of --terms replaces what an examples file remembers of it.
    """
    given = read_given_terms(args)
    newer = {os.path.realpath(file) for file in args.terms or ()}
    terms: dict[str, list[dict[str, Any]]] = {}
    for file in filter(is_examples_file, args.files):
        for name, store in read_stores(file).items():
            own = [term for term in stored_terms(name, store) if (term["source"] or [""])[0] not in newer]
            is_for_spans = own and create_target(name.removeprefix("sknn_")).marks_spans
            like = [pipe.name for pipe in pipes if is_for_spans and pipe.target.marks_spans]
            if own and (owners := [pipe.name for pipe in pipes if pipe.name == name] or like):
                terms.setdefault(owners[0], []).extend(own)
            elif own:
                say(f"Leaving out the {len(own):,} terms of {name} in {file}.")
    if given:
        terms.setdefault(for_terms(pipes)[0].name, []).extend(given)
    return terms


def _choose_targets(nlp: Language, docs: list[Doc], args: Namespace) -> list[str]:
    """Return the targets to train, in pipeline order, with `all` expanded and the tokenizer if needed."""
    wanted = set(args.target)
    if ALL in wanted:
        if not (found := annotated_targets(docs)):
            raise ValueError(f"--target {ALL} finds no annotation. sknn inspect shows what was read.")
        wanted.update(found)
    if args.base or args.keep_tokenizer:
        wanted.discard(TOKENIZER)
    elif TOKENIZER not in wanted and _needs_learned_tokenizer(nlp, docs):
        wanted.add(TOKENIZER)
    return [target for target in (TOKENIZER, *TARGETS) if target in wanted]


def _settings(assignments: Sequence[str], targets: list[str]) -> dict[str, dict[str, Any]]:
    """Parse --set into each target's settings. One that names its target overrides one that does not."""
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
    """Create a blank pipeline, with a config that `spacy train` can run.

    If the language's tokenizer needs a missing package, use a learned one and also return the ImportError.
    That error matters only if no tokenizer is trained.
    """
    config = {"training": {"max_steps": 1, "eval_frequency": 2}}
    import_error = None
    try:
        nlp = blank_pipeline(args.lang, config=config)
    except ImportError as error:
        import_error = error
        nlp = blank_pipeline(args.lang, config={**config, "nlp": {"tokenizer": {"@tokenizers": LEARNED}}})
    for split in "train", "dev":
        reader = {"@readers": "spacy_sknn.Corpus.v1", "path": f"${{paths.{split}}}"}
        nlp.config["corpora"][split] = reader | reading_options(args)
    return nlp, import_error


def _base(args: Namespace) -> Language:
    """Load --base, and check it against --lang."""
    nlp = load(args.base, with_examples=True)
    if args.lang not in (None, nlp.lang):
        raise ValueError(f"--lang is {args.lang}, but the base's language is {nlp.lang}. Leave --lang out.")
    return nlp


def _add(nlp: Language, target: str, settings: dict[str, Any], args: Namespace) -> str:
    """Add the target's component, or replace the base's, and return its name."""
    name = f"sknn_{target}"
    config = {"features": choose_features(nlp, target, args), "keep_text": args.keep_text}
    runs_first = create_target(target).splits_text
    if runs_first:  # There is no other component's output to read.
        del config["features"]
    elif args.extend and target in EXTENDABLE:
        config["extend"] = True
    elif args.base:  # Whatever the base writes, with a model or by rule, must not pass for our output.
        config["overwrite"] = True
    if name in nlp.component_names:
        say(f"The base's {name} is trained anew, without what it knew.")
        nlp.enable_pipe(name)
        nlp.replace_pipe(name, name, config=config | settings)
    else:
        nlp.add_pipe(name, first=runs_first or None, config=config | settings)
    return name


def _score(nlp: Language, pipes: list[SkNN], scored: list[SkNN], dev: list[Doc]) -> dict[str, dict[str, Any]]:
    """Score the components on --dev, and put the scores into meta.json in place of the base's."""
    stale = {score for pipe in pipes for score in nlp.get_pipe_meta(pipe.name).scores}
    performance = {name: v for name, v in nlp.meta.get("performance", {}).items() if name not in stale}
    examples = tagged_examples(nlp, dev, scored) if scored else []
    scores = {pipe.name: pipe.score(examples) for pipe in scored}
    nlp.meta["performance"] = performance | merged(scores)
    return scores


def _score_raw(nlp: Language, dev: list[Doc]) -> dict[str, PRFScore]:
    """Score end to end on --dev, and put the word and sentence scores into meta.json under spaCy's names."""
    scores = score_raw_text(nlp, dev)
    for metric, prefix in ("words", "token"), ("sentences", "sents"):
        if metric in scores:
            nlp.meta["performance"] |= {f"{prefix}_{key}": v for key, v in scores[metric].to_dict().items()}
    return scores


def _fit(nlp: Language, pipes: list[SkNN], docs: list[Doc], args: Namespace, terms: dict[str, list]) -> None:
    """Fit the new components, and a learned tokenizer with them. terms: by component, to label raw text."""
    raw_text = RawText(args.raw_text, nlp, args.encoding, args.text_column) if args.raw_text else None
    teacher = _teacher(args)
    if args.base or raw_text:  # `nlp.initialize` would wipe the base's weights.
        for pipe in pipes:
            pipe.fit(docs, terms=terms.get(pipe.name), raw_text=raw_text, teacher=teacher)
    else:
        nlp.initialize(lambda: (Example(unannotated(doc), doc) for doc in docs))
    for doc in docs[:1]:
        nlp(unannotated(doc))  # A component that reads one of these may refuse the change.


def _teacher(args: Namespace) -> Teacher | None:
    """Create the model of --teacher, which labels the raw text for distillation."""
    if args.teacher is None:
        return None
    if not args.base:  # A base is on the CPU already, and spaCy cannot serve both.
        spacy.prefer_gpu()
    mapping = dict(pair.split("=", 1) for pair in args.teacher_labels or ())
    return Teacher.create(args.teacher, mapping, args.teacher_tokens)


def _needs_learned_tokenizer(nlp: Language, docs: Sequence[Doc]) -> bool:
    """Return whether to learn a tokenizer although no --target asks for one, and tell the user why."""
    if not any(map(records_spacing, docs)):
        return False
    if isinstance(nlp.tokenizer, Tokenizer):
        say(f"spaCy's tokenizer for {nlp.lang!r} needs another package, so one is learned from the corpus.")
        return True
    docs = list(filter(has_own_tokens, docs))  # The others have the tokenizer's own, cut at the spans' edges.
    share = share_missed(docs, nlp.tokenizer)
    if differs_much(docs, share):
        say(
            f"The tokenizer for {nlp.lang!r} misses {share:.0%} of the corpus's words, so one is learned "
            "from the corpus. --keep-tokenizer keeps spaCy's."
        )
    return differs_much(docs, share)


def _use_learned_tokenizer(nlp: Language, settings: dict[str, Any]) -> None:
    """Replace the pipeline's tokenizer with an untrained learned one, in its config too."""
    if unknown := settings.keys() - set(TOKENIZER_SETTINGS):
        raise ValueError(
            f"the {TOKENIZER} has no setting {min(unknown)}. It has {', '.join(TOKENIZER_SETTINGS)}."
        )
    nlp.tokenizer = create_tokenizer(**settings)(nlp)
    nlp.config["nlp"]["tokenizer"] = {"@tokenizers": LEARNED, **settings}
    nlp.config["initialize"]["tokenizer"] = {}
