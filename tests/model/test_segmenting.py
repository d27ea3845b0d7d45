"""Spans inside tokens, line breaks, and the recall bias."""

import pickle
import random
import re
from itertools import pairwise

import pytest
import spacy
from helpers import blank, entities, sample, trained
from spacy.tokens import Doc
from spacy.training import Example

import spacy_sknn

FIRST = ["Ada", "Boris", "Chen", "Dara", "Emil", "Farah", "Gita", "Hugo", "Ines", "Jon", "Kofi", "Lena"]
LAST = ["Archer", "Brandt", "Costa", "Duval", "Eze", "Frost", "Gupta", "Holm", "Ito", "Jansen", "Khan"]


def annotated(nlp, marked):
    """A Doc from "a [span]TYPE here", whose tokens are the tokenizer's, cut at the spans' edges."""
    text = ""
    spans = []
    for i, part in enumerate(re.split(r"\[(.*?)\]([A-Z]+)", marked, flags=re.S)):
        if i % 3 == 1:
            spans.append([len(text), len(text) + len(part)])
        if i % 3 == 2:
            spans[-1].append(part)
        else:
            text += part
    edges = {edge for span in spans for edge in span[:2]}
    words = []
    spaces = []
    for token in nlp.make_doc(text):
        bounds = [
            token.idx,
            *sorted(e for e in edges if 0 < e - token.idx < len(token)),
            token.idx + len(token),
        ]
        words += [text[start:end] for start, end in pairwise(bounds)]
        spaces += [False] * (len(bounds) - 2) + [bool(token.whitespace_)]
    doc = Doc(nlp.vocab, words, spaces)
    doc.ents = [doc.char_span(*span) for span in spans]
    return doc


def forms(nlp, n=40):
    rng = random.Random(0)
    template = "Name: [{} {}]PER\nSex: [{}]SEX.\nRef: no-[{}]ID\nSeen at {} p.m. in the U.S. for a cough."
    return [
        annotated(
            nlp,
            template.format(rng.choice(FIRST), rng.choice(LAST), rng.choice("MF"), rng.randrange(10**5), i),
        )
        for i in range(n)
    ]


FORM = "Name: Lena Holm\nSex: F.\nRef: no-77123\nSeen at 3 p.m. in the U.S. for a cough."
FIELDS = [("Lena Holm", "PER"), ("F", "SEX"), ("77123", "ID")]


@pytest.fixture(scope="module")
def fitted():
    nlp, ner = blank("sknn_ner")
    ner.fit(forms(nlp))
    return nlp


def words(doc):
    return [token.text for token in doc]


def test_only_the_tokens_that_a_span_needs_are_split(fitted):
    doc = fitted(FORM)
    assert entities(doc) == FIELDS and doc.text == FORM
    assert len(doc) == len(fitted.make_doc(FORM)) + 2 and {"p.m.", "U.S."} < set(words(doc))
    assert all(0.5 < entity._.sknn_confidence <= 1 for entity in doc.ents)
    assert entities(fitted(doc)) == FIELDS
    assert [entities(each) for each in fitted.pipe([FORM, "", " ", FORM])] == [FIELDS, [], [], FIELDS]


@pytest.mark.parametrize("factory", ["sknn_ner", "sknn_spans"])
def test_examples_are_cut_where_their_references_have_an_edge(factory):
    nlp, pipe = blank(factory)
    nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc) for doc in forms(nlp)])
    doc = nlp(FORM)
    assert not pipe.skipped
    assert [(span.text, span.label_) for span in doc.spans.get("sc", doc.ents)] == FIELDS


def test_explanations_have_one_entry_a_token(fitted):
    ner = fitted.get_pipe("sknn_ner")
    for doc, word in (fitted.make_doc(FORM), "F."), (fitted(FORM), "F"):
        explanation = ner.explain(doc)
        assert [token.text for token in explanation] == words(doc)
        token = explanation[words(doc).index(word)]
        assert token.label == "U-SEX"
        assert {near.words[near.token_index] for near in token.neighbours} <= {"M", "F"}
        assert ner.n_best(doc, 2)[0].labels == [token.label for token in explanation]


def test_given_tokens_can_be_kept(fitted, tmp_path):
    fitted.to_disk(tmp_path)
    nlp = spacy.load(tmp_path, config={"components.sknn_ner.split_tokens": False})
    doc = nlp(FORM)
    assert words(doc) == words(nlp.make_doc(FORM)) and FIELDS[0] in entities(doc)
    assert (
        entities(spacy.load(tmp_path)(FORM)) == entities(pickle.loads(pickle.dumps(fitted))(FORM)) == FIELDS
    )


def test_a_corpus_with_cuts_can_be_attached_and_forgotten(fitted, tmp_path):
    fitted.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    ner = nlp.get_pipe("sknn_ner")
    assert ner.attach(forms(nlp)) == 0
    n_stored = len(ner._model.stages[0].memory)
    ner.forget([0], refit=False)
    assert n_stored - len(ner._model.stages[0].memory) == n_stored // 40


def test_a_model_of_whole_tokens_never_splits():
    nlp, ner = trained("sknn_ner")
    ner.learn([annotated(nlp, "We met [Acme Corp]ORG today.")])
    text = "Wales+Acme Corp. and Wales(2)"
    assert words(nlp(text)) == words(nlp.make_doc(text))


@pytest.mark.parametrize("reload", [None, spacy.load, spacy_sknn.load])
def test_a_lesson_inside_a_token_takes_effect_at_once(reload, tmp_path):
    nlp, ner = trained("sknn_ner")
    lessons = ["Take [aspirin]DRUG(75mg) daily.", "Dose: [warfarin]DRUG5mg", "The [Volks]ORGwagen stalled."]
    ids = ner.learn([annotated(nlp, lesson) for lesson in lessons], refit=False)
    if reload:
        spacy_sknn.save(nlp, tmp_path / "model")
        nlp = reload(tmp_path / "model")
    for lesson in lessons:
        doc = annotated(nlp, lesson)
        assert entities(nlp(doc.text)) == entities(nlp(Doc(nlp.vocab, words(doc)))) == entities(doc)
    found = entities(nlp("She took aspirin(300mg) and warfarin2mg at night."))
    assert {("aspirin", "DRUG"), ("warfarin", "DRUG")} <= set(found)
    assert words(nlp("aspirin+codeine Volksbank")) == ["aspirin+codeine", "Volksbank"]
    if reload is not spacy.load:
        nlp.get_pipe("sknn_ner").forget(ids, refit=False)
        assert words(nlp("Take aspirin(75mg) daily.")) == words(nlp.make_doc("Take aspirin(75mg) daily."))


def test_terms_are_found_inside_tokens_and_across_lines():
    nlp, ner = blank("sknn_ner")
    ner.learn_terms({"label": "DRUG", "pattern": name} for name in ["aspirin", "vitamin D", "ram"])
    doc = nlp("Sold aspirin+aspirin(81mg), ramipril, ram4 and\nvitamin\nD.")
    assert [entity.text for entity in doc.ents] == ["aspirin", "aspirin", "vitamin\nD"]


def test_each_line_of_a_list_is_labelled_by_itself():
    nlp, ner = blank("sknn_ner")
    rng = random.Random(0)
    frames = ["{}", "We spoke to {} today .", "{} left early .", "Thanks to {} for the notes ."]
    names = [f"[{rng.choice(FIRST)} {rng.choice(LAST)}]PER" for _ in range(200)]
    ner.fit([annotated(nlp, rng.choice(frames).format(name)) for name in names])
    listed = ["Ada Frost", "Kofi Duval", "Ines Khan", "Jon Ito"]
    for end in "\n", "\r\n", "\n\n", "\n  ":
        assert [entity.text for entity in nlp(end.join(listed)).ents] == listed
    wrapped = nlp("Thanks for the notes today . We spoke to Ada\nFrost today .")
    assert entities(wrapped) == [("Ada\nFrost", "PER")]


def test_fields_that_run_over_several_lines_are_learned():
    nlp, ner = blank("sknn_ner")
    rng = random.Random(0)

    def receipt():
        address = (
            f"{rng.randrange(99)} {rng.choice(LAST)} Road\n{rng.choice(FIRST)}ville\nAB{rng.randrange(9)}"
        )
        return annotated(
            nlp, f"[{rng.choice(LAST)} Stores]SHOP\n[{address}]ADDRESS\nTotal {rng.randrange(99)}"
        )

    ner.fit([receipt() for _ in range(40)])
    gold = [receipt() for _ in range(10)]
    assert [entities(nlp(doc.text)) for doc in gold] == list(map(entities, gold))


def test_the_recall_bias_trades_precision_for_recall():
    def found(bias):
        nlp, _ = trained("sknn_ner", recall_bias=bias)
        docs = list(nlp.pipe(doc.text for doc in sample("sknn_ner", nlp.vocab, "dev")))
        n_words = sum(len(entity) for doc in docs for entity in doc.ents)
        return n_words, {
            (i, e.start, e.end): e._.sknn_confidence for i, doc in enumerate(docs) for e in doc.ents
        }

    (fewer, _), (usual, plain), (more, biased) = map(found, (-0.8, 0, 0.8))
    assert fewer < usual < more
    added = [biased[span] for span in biased.keys() - plain.keys()]
    assert sum(added) / len(added) < 0.5 < sum(plain.values()) / len(plain)


@pytest.mark.parametrize(
    ("factory", "config", "message"),
    [
        ("sknn_ner", {"recall_bias": 2}, "from -1 to 1"),
        ("sknn_spans", {"split_tokens": "no"}, "true or false"),
        ("sknn_pos", {"recall_bias": 0.1}, "for sknn_spans and sknn_ner alone"),
    ],
)
def test_bad_settings_are_refused(factory, config, message):
    with pytest.raises(ValueError, match=message):
        blank(factory, **config)


def test_a_tokenizers_own_tags_are_no_presets():
    nlp, _ = trained("sknn_tagger")
    expected = [token.tag_ for token in nlp("The bank will close .")]
    nlp.tokenizer = lambda text: Doc(nlp.vocab, text.split(), tags=["名詞"] * len(text.split()))
    assert [token.tag_ for token in nlp("The bank will close .")] == expected
