"""Copying, joining, inventing and scoring Docs."""

import random
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from .tasks import CHUNK, Target

Tokens = tuple[list[str], list[bool]]
"""A Doc's words and trailing spaces: all that a system is given, and cheap to send to a process."""


def tokens_of(docs: Iterable[Doc]) -> list[Tokens]:
    return [([token.text for token in doc], [bool(token.whitespace_) for token in doc]) for doc in docs]


def make_docs(vocab: Vocab, texts: Iterable[Tokens]) -> list[Doc]:
    return [Doc(vocab, words=words, spaces=spaces) for words, spaces in texts]


def bare(vocab: Vocab, docs: Iterable[Doc]) -> list[Doc]:
    """Copies with the same tokens, and no annotation or sentence boundaries."""
    return make_docs(vocab, tokens_of(docs))


def annotated_copy(doc: Doc, target: Target, words: list[str] | None = None) -> Doc:
    """A copy with only the target's annotation, and optionally other words."""
    [(own_words, spaces)] = tokens_of([doc])
    copy = Doc(doc.vocab, words=words or own_words, spaces=spaces)
    for key, group in doc.spans.items():
        copy.spans[key] = [Span(copy, span.start, span.end, span.label_) for span in group]
    attrs: list[int | str] = list(target.attrs)
    return copy.from_array(attrs, doc.to_array(attrs))  # type: ignore[arg-type]


def join(docs: Sequence[Doc], n_sentences: int) -> list[Doc]:
    """Each run of `n_sentences` Docs as one Doc."""
    return [Doc.from_docs(list(docs[i : i + n_sentences])) for i in range(0, len(docs), n_sentences)]


def invent(n_sentences: int, rng: random.Random) -> list[Tokens]:
    """Sentences of twenty random ten-letter words, which no corpus holds. Some look like names."""

    def word() -> str:
        letters = "".join(rng.choices(ascii_lowercase, k=10))
        return letters.title() if rng.random() < 0.1 else letters

    return [([word() for _ in range(20)], [True] * 20) for _ in range(n_sentences)]


def count_words(docs: Iterable[Doc]) -> int:
    return sum(len(doc) for doc in docs)


def predict(nlp: Language, gold: Sequence[Doc]) -> list[Example]:
    """Tag bare copies of the gold Docs."""
    return [Example(*pair) for pair in zip(nlp.pipe(bare(nlp.vocab, gold)), gold, strict=True)]


def score(examples: Sequence[Example], target: Target) -> float:
    """The target's score in percent, by the scorer of spaCy's own component."""
    scorer = spacy.registry.scorers.get(f"spacy.{target.cnn_factory}_scorer.v1")()
    options = {"spans_key": "sc"} if target == CHUNK else {}
    return 100 * scorer(examples, **options)[target.score_key]


def evaluate(nlp: Language, gold: Sequence[Doc], target: Target) -> float:
    return score(predict(nlp, gold), target)
