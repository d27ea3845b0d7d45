"""Small corpora and pipelines for the tests."""

from functools import cache
from pathlib import Path

import spacy
from spacy.tokens import Doc, Span

from spacy_sknn import read_corpus

ROOT = Path(__file__).parent.parent
CORPUS = ROOT / "corpus"
FILES = {"sknn_ner": "conll", "sknn_spans": "conll"}


def sample(factory, vocab, split="train"):
    if factory in ("sknn_parser", "sknn_morphologizer"):
        return list(read_corpus(CORPUS / "trees.conllu", vocab))
    return list(read_corpus(CORPUS / f"{split}.{FILES.get(factory, 'conllu')}", vocab))


def blank(factory, **config):
    nlp = spacy.blank("en")
    return nlp, nlp.add_pipe(factory, config=config)


@cache
def _saved(factory):
    nlp, pipe = blank(factory, keep_text=True)
    return pipe.fit(sample(factory, nlp.vocab)).to_bytes()


def trained(factory, **config):
    """A new pipeline that has been fitted on the sample corpus."""
    nlp, pipe = blank(factory, **config)
    return nlp, pipe.from_bytes(_saved(factory))


def tagged(vocab, text):
    """A Doc from "word/TAG word/TAG word"."""
    words, _, tags = zip(*(item.partition("/") for item in text.split(" ")), strict=True)
    return Doc(vocab, words=list(words), tags=list(tags))


def marked(vocab, text):
    """A Doc from "word/B-PER word word/?", in which a bare word is outside and ? is unknown."""
    words, _, labels = zip(*(item.partition("/") for item in text.split(" ")), strict=True)
    return Doc(vocab, words=list(words), ents=[None if label == "?" else label or "O" for label in labels])


def bare(doc, vocab=None):
    return Doc(vocab or doc.vocab, words=[t.text for t in doc], spaces=[bool(t.whitespace_) for t in doc])


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def annotation(doc):
    """All that our components write."""
    tokens = [(t.tag_, t.pos_, str(t.morph), t.dep_, t.head.i, t.ent_iob_, t._.sknn_confidence) for t in doc]
    spans = [*doc.ents, *(span for group in doc.spans.values() for span in group)]
    return tokens, [(span.start, span.end, span.label_, span._.sknn_confidence) for span in spans]


def output(nlp):
    """Its annotation of the sample's dev sentences."""
    return [annotation(doc) for doc in nlp.pipe(doc.text for doc in sample("sknn_pos", nlp.vocab, "dev"))]


def bracketed(vocab, text):
    """A Doc with a span group, from "the [ [ IL-2 ]protein=P1 gene ]DNA". An id follows an equals sign."""
    words, opened, spans = [], [], []
    for item in text.split(" "):
        if item == "[":
            opened.append(len(words))
        elif item.startswith("]"):
            spans.append((opened.pop(), len(words), *item[1:].partition("=")[::2]))
        else:
            words.append(item)
    doc = Doc(vocab, words=words)
    doc.spans["sc"] = [Span(doc, *span[:3], kb_id=span[3]) for span in spans]
    return doc


def spans_of(doc):
    return [(span.text, span.label_) for span in doc.spans["sc"]]
