"""`sknn evaluate --end-to-end`: scores from raw text."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc

from ..formats.text import size_problem
from ..pipeline.tokenizer import Tokenizer
from ..tokenizing.reading import paragraphs
from ..tokenizing.scoring import score_documents
from .console import print_json, print_table, progress

# Each metric's title, and the annotation that both sides need for it.
METRICS = {
    "tokens": ("Tokens", None),
    "sentences": ("Sentences", "SENT_START"),
    "words": ("Words", None),
    "upos": ("UPOS", "POS"),
    "xpos": ("XPOS", "TAG"),
    "ufeats": ("UFeats", "MORPH"),
    "lemmas": ("Lemmas", "LEMMA"),
    "uas": ("UAS", "DEP"),
    "las": ("LAS", "DEP"),
    "entities": ("Entities", "ENT_IOB"),
}


def score_raw_text(nlp: Language, docs: Sequence[Doc]) -> dict[str, PRFScore]:
    """The pipeline gets each paragraph of the corpus as a string."""
    parts = list(paragraphs(docs))
    for _, text in parts:
        if problem := size_problem(text, any_stretch=isinstance(nlp.tokenizer, Tokenizer)):
            raise ValueError(f"the corpus's raw text cannot be tagged: {problem}.")
    found = list(progress(nlp.pipe(text for _, text in parts), "tagging"))
    scores = score_documents(zip((gold for gold, _ in parts), found, strict=True))
    return {
        metric: scores[metric]
        for metric, (_, attribute) in METRICS.items()
        if attribute is None or (_has(docs, attribute) and _has(found, attribute))
    }


def _has(docs: Sequence[Doc], attribute: str) -> bool:
    """spaCy takes a Doc of one token to have its sentence marked."""
    return any(doc.has_annotation(attribute) for doc in docs if len(doc) > 1 or attribute != "SENT_START")


def summary(scores: dict[str, PRFScore]) -> str:
    return "  ".join(["from raw text", *(f"{name} {100 * s.fscore:.2f}" for name, s in scores.items())])


def report(scores: dict[str, PRFScore], *, as_json: bool) -> None:
    if as_json:
        print_json({metric: score.to_dict() for metric, score in scores.items()})
        return
    rows = (
        (METRICS[name][0], 100 * s.precision, 100 * s.recall, 100 * s.fscore) for name, s in scores.items()
    )
    print_table(("METRIC", "PRECISION", "RECALL", "F1"), rows)
