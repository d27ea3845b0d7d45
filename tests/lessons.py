"""Lessons for every target, with labels that the sample corpus does not have."""

from spacy.tokens import Doc, Span

FACTORIES = ["sknn_tagger", "sknn_pos", "sknn_ner", "sknn_morphologizer", "sknn_spans", "sknn_parser"]
TEXT = "Nurses gave Imre warfarin overnight"


def lesson(factory, vocab, text=TEXT, *, at=3, variant=0, partial=False):
    """Word `at` has one of two odd labels. The others have a dull one or, if partial, none."""
    words = text.split(" ")

    def column(odd, dull, missing=""):
        return [odd[variant] if i == at else missing if partial else dull for i in range(len(words))]

    if factory == "sknn_spans":
        doc = Doc(vocab, words=words)
        unknown = [Span(doc, 0, at), Span(doc, at + 1, len(doc))] if partial else []
        doc.spans["sc"] = [Span(doc, at, at + 1, ("DRUG", "DOSE")[variant]), *unknown]
        return doc
    root = (at + 1) % len(words)
    deps = column(("drug", "dose"), "dep")
    deps[root] = "ROOT"
    annotation = {
        "sknn_tagger": {"tags": column(("DRUG", "DOSE"), "NN")},
        "sknn_pos": {"pos": column(("CONJ", "EOL"), "NOUN")},
        "sknn_ner": {"ents": column(("B-DRUG", "B-DOSE"), "O", None)},
        "sknn_morphologizer": {
            "pos": column(("X", "X"), "NOUN"),
            "morphs": column(("Kind=Drug", "Kind=Dose"), "Number=Sing"),
        },
        "sknn_parser": {"deps": deps, "heads": [root] * len(words)},
    }
    doc = Doc(vocab, words=words, **annotation[factory])
    for token in doc if partial else ():
        if token.i != at:
            token.set_morph(None)  # The constructor can only make features empty, not unknown.
    return doc


def labels(factory, doc):
    """What the component is responsible for, by token."""
    if factory == "sknn_spans":
        return [[(s.start, s.end, s.label_) for s in doc.spans["sc"] if t in s and s.label] for t in doc]
    read = {
        "sknn_tagger": lambda t: t.tag_,
        "sknn_pos": lambda t: t.pos_,
        "sknn_ner": lambda t: (t.ent_iob_, t.ent_type_),
        "sknn_morphologizer": lambda t: (t.pos_, str(t.morph)),
        "sknn_parser": lambda t: (t.head.i, t.dep_),
    }
    return list(map(read[factory], doc))


def comes_back(factory, nlp, doc):
    return labels(factory, nlp(Doc(nlp.vocab, words=[t.text for t in doc]))) == labels(factory, doc)
