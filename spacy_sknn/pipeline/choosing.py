"""Which targets a corpus has annotation for."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry, resolve_dot_names

from ..doc.metadata import LAYOUT_KEY
from ..formats.text import size_problem
from ..targets.registry import TARGETS, TOKENIZER
from ..tokenizing.reading import records_spacing, surface
from ..tokenizing.scoring import score_documents
from .component import SkNN

N_COMPARED_TOKENS = 5000
# A tokenizer is worth learning if the language's misses this share of a corpus's words, and so many more:
# a few sentences teach less than its rules know.
UNLIKE_SHARE = 0.03
UNLIKE_WORDS = 20


def share_missed(docs: Sequence[Doc], tokenizer: Any) -> float:
    """Of the words of Docs from all over the corpus, those that the tokenizer does not find in their text."""
    step = max(sum(map(len, docs)) // N_COMPARED_TOKENS, 1)
    texts = ((doc, surface(doc)[0]) for doc in docs[::step])
    words = score_documents(([doc], tokenizer(text)) for doc, text in texts if not size_problem(text))[
        "words"
    ]
    return words.fn / max(words.tp + words.fn, 1)


def differs_much(docs: Sequence[Doc], share: float) -> bool:
    return share > UNLIKE_SHARE + UNLIKE_WORDS / max(sum(map(len, docs)), 1)


def annotated_targets(docs: Sequence[Doc]) -> list[str]:
    """In pipeline order. Of two that would write the same annotation, it has only the one that writes more.

    The tokenizer is there for CoNLL-U with its spacing. Other formats' tokens may be a tokenizer's own.
    """

    def has(attribute: str) -> bool:
        return any(doc.has_annotation(attribute) for doc in docs)

    has_features = any(len(token.morph) for doc in docs for token in doc)
    found = {
        TOKENIZER: any(LAYOUT_KEY in doc.user_data and records_spacing(doc) for doc in docs),
        "senter": any(len(doc) > 1 and doc[1].is_sent_start is not None for doc in docs),
        "tagger": any(token.tag and token.tag_ != token.pos_ for doc in docs for token in doc),
        "pos": has("POS") and not has_features,
        "morphologizer": has_features,
        "spans": any(doc.spans.get(TARGETS["spans"].arguments["spans_key"]) for doc in docs),
        "ner": any(doc.ents for doc in docs),
    }
    return [
        target
        for target in (TOKENIZER, *TARGETS)
        if (found[target] if target in found else has(TARGETS[target].attribute))
    ]


def keep_annotated(nlp: Language) -> None:
    """Remove those of our components that the training corpus, or their own, has no annotation for."""
    config = nlp.config.interpolate()
    [corpus] = resolve_dot_names(config, [config["training"]["train_corpus"]])
    usual = annotated_targets([example.reference for example in corpus(nlp)])
    if isinstance(nlp.tokenizer, SkNN) and TOKENIZER not in usual:
        nlp.config["nlp"]["tokenizer"] = block = dict(nlp.default_config["nlp"]["tokenizer"])
        nlp.tokenizer = registry.resolve({"tokenizer": block})["tokenizer"](nlp)
    stale = set[str]()
    for name, pipe in nlp.pipeline:
        if not isinstance(pipe, SkNN):
            continue
        targets = usual
        if block := config["initialize"]["components"].get(name, {}).get("corpus"):
            own = registry.resolve({"corpus": block})["corpus"]
            targets = annotated_targets([example.reference for example in own(nlp)])
        if pipe.target.name not in targets:
            stale.update(nlp.get_pipe_meta(name).scores)
            nlp.remove_pipe(name)
    if not nlp.pipeline:
        raise ValueError("the training corpus has no annotation for any of the pipeline's components.")
    # A score that is declared and not produced would drag the total down.
    for score in stale.difference(*(nlp.get_pipe_meta(name).scores for name in nlp.pipe_names)):
        nlp.config["training"]["score_weights"].pop(score, None)
