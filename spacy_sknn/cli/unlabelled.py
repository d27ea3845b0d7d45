"""What `annotate` and `select` both start from: one component, its terms, and the unlabelled texts."""

from argparse import Namespace
from typing import Any

from spacy.language import Language

from ..bulk.stream import Task, find_origins
from ..pipeline.answers import model_of
from ..pipeline.component import SkNN
from ..pipeline.lookup import components
from ..web.pool import Pool
from ..web.reading import read_pool
from .inputs import with_stdin


def only_component(nlp: Language, name: str, args: Namespace) -> SkNN:
    """The one that --target names, or the only one that there is. name: what the user calls the pipeline."""
    if args.lang not in (None, nlp.lang):
        raise ValueError(
            f"--lang is {args.lang}, but the language of {name} is {nlp.lang}. Leave --lang out."
        )
    ours = components(nlp, [args.target] if args.target else None)
    if not ours:
        raise ValueError(f"{name} has no sknn component. To build on it, give it to sknn annotate as --base.")
    if len(ours) > 1:
        raise ValueError(f"{name} has several targets. Give --target one of {', '.join(t for t, _ in ours)}.")
    return ours[0][1]


def learn_new_terms(pipe: SkNN, terms: list[dict[str, Any]]) -> None:
    """The same command may be run again and again, so terms that are in force already are left out."""
    held = {term.text.words[0]: term.labels for term in model_of(pipe).examples.terms if term.text}
    wanted = {term["pattern"].strip(): term for term in terms}
    pipe.learn_terms(
        term
        for pattern, term in wanted.items()
        if held.get(pattern) != ((pipe.target.term_label(term["label"].strip()),),)
    )


def read_unlabelled(nlp: Language, args: Namespace) -> Pool:
    options = {name: getattr(args, name) for name in ("format", "encoding", "word_column", "paragraphs")}
    return read_pool(find_origins(with_stdin(args.files, args)), Task(**options), nlp.tokenizer)
