"""Entity ids are learned, taught, forgotten, saved and explained."""

import pickle

import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

import spacy_sknn
from spacy_sknn.storage.container import unpack
from spacy_sknn.storage.examples_corpus import read_examples

ALDEN = {"label": "GPE", "pattern": "Port Alden", "id": "Q1"}


def annotated(nlp, text, *spans):
    doc = nlp.make_doc(text)
    doc.ents = [
        doc.char_span(text.index(name), text.index(name) + len(name), label, kb_id=entity_id)
        for name, label, entity_id in spans
    ]
    return doc


def ids(nlp, text):
    doc = nlp(text) if isinstance(text, str) else text
    spans = doc.spans.get("sc", doc.ents)
    assert all(span.id_ == span.kb_id_ for span in spans)
    return {span.text: span.kb_id_ for span in spans}


def corpus(nlp):
    frames = ["We left {} today.", "She saw {} twice.", "Is {} far?"]
    return [
        annotated(nlp, frame.format(name), (name, "GPE", entity_id))
        for name, own in {"Port Alden": "C1 C1 C9", "Brackenfield": "C2 C2 C2"}.items()
        for frame, entity_id in zip(frames, own.split(), strict=True)
    ]


@pytest.fixture(params=["sknn_ner", "sknn_spans"])
def nlp(request):
    nlp = spacy.blank("en")
    nlp.add_pipe(request.param, name="ours").fit(corpus(nlp))
    return nlp


def port(nlp):
    return ids(nlp, "They left Port Alden today.")["Port Alden"]


def test_lessons_outrank_terms_which_outrank_the_corpus_until_forgotten(nlp):
    pipe = nlp.get_pipe("ours")
    assert port(nlp) == "C1"
    taught = []
    for text, entity_id in ("To PORT ALDEN.", "L1"), ("By Port Alden.", "L2"):
        taught += pipe.learn([annotated(nlp, text, (text[3:-1], "GPE", entity_id))], refit=False)
        assert port(nlp) == entity_id
    taught[:0] = pipe.learn_terms([ALDEN])
    pipe.learn([annotated(nlp, "At Port Alden.", ("Port Alden", "GPE", ""))])
    pipe.refit()
    for entity_id in "L2", "L1", "Q1":
        assert port(nlp) == entity_id
        pipe.forget([taught.pop()])
    assert port(nlp) == "C1"
    pipe.forget([0, 1])
    assert port(nlp) == "C9"


def test_a_new_name_gets_the_id_of_a_near_one_of_its_type(nlp):
    names = {"Brackenfields": "GPE", "Brackenfield's": "ORG", "Turin": "GPE"}
    nlp.get_pipe("ours").learn_terms([{"pattern": name, "label": label} for name, label in names.items()])
    found = ids(nlp, "We left Brackenfields or Brackenfield's or Turin today.")
    assert [found[name] for name in names] == ["C2", "", ""]


@pytest.mark.parametrize("load", [spacy.load, spacy_sknn.load])
def test_a_reloaded_pipeline_links_as_the_live_one_and_spells_no_name(nlp, load, tmp_path):
    pipe = nlp.get_pipe("ours")
    texts = ["Paris is in Texas.", "Paris is in France.", "We left Paris or Brackenfields or Ostmere today."]
    pipe.learn([annotated(nlp, texts[i], ("Paris", "GPE", f"P{i}")) for i in (0, 1)])
    term, _ = pipe.learn_terms(
        [{"label": "GPE", "pattern": "Ostmere", "id": 7}, {"label": "GPE", "pattern": "Brackenfields"}]
    )
    right = [{"Paris": "P0"}, {"Paris": "P1"}, {"Paris": "P1", "Brackenfields": "C2", "Ostmere": "7"}]
    spacy_sknn.save(nlp, tmp_path / "model")
    loaded = load(tmp_path / "model")
    for each in nlp, loaded, pickle.loads(pickle.dumps(nlp)):
        assert [ids(each, text) for text in texts] == right
    assert loaded.get_pipe("ours").holder.model.examples[term].entity_id == "7"
    saved = unpack(pipe.to_bytes())
    assert not any(name in str(saved).lower() for name in ("paris", "ostmere", "bracken"))
    assert set(saved["examples"]["names"]["corpus"]["examples"].tolist()) == {-1}


def test_attached_and_revised_sentences_own_their_ids(nlp):
    pipe = nlp.get_pipe("ours")
    pipe.from_bytes(pipe.to_bytes()).attach(corpus(nlp))
    pipe.forget([0, 1])
    assert port(nlp) == "C9"
    edited = corpus(nlp)
    edited[2] = annotated(nlp, edited[2].text, ("Port Alden", "GPE", "C7"))
    pipe.revise(edited)
    assert port(nlp) == "C7"


def test_an_examples_file_keeps_ids_as_a_corpus(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sknn_ner").fit(corpus(nlp))
    spacy_sknn.save(nlp, tmp_path / "model")
    docs = read_examples(tmp_path / "model.examples", nlp.vocab)
    assert [doc.ents[0].kb_id_ for doc in docs] == ["C1", "C1", "C9", "C2", "C2", "C2"]


def test_an_example_with_other_tokens_teaches_its_id_through_update():
    nlp = spacy.blank("en")
    nlp.add_pipe("sknn_ner")
    text = "Take  aspirin(75mg) now"
    for entity_id in "D1", "D2":
        words = ["Take", " ", "aspirin", "(75mg)", "now"]
        gold = spacy.tokens.Doc(nlp.vocab, words, [True, False, False, True, False])
        gold.ents = [Span(gold, 2, 3, "DRUG", kb_id=entity_id)]
        nlp.update([Example(nlp.make_doc(text), gold)])
        assert ids(nlp, text) == {"aspirin": entity_id}


def test_an_explanation_names_the_source_of_an_id(nlp):
    pipe = nlp.get_pipe("ours")
    pipe.learn_terms([{"label": "GPE", "pattern": "Brackenfields"}])
    explanation = pipe.explain(nlp.make_doc("We left Brackenfields today."))
    link = explanation[2].link
    assert (link.entity_id, link.source, link.example_id, link.name) == ("C2", "corpus", 5, "Brackenfield")
    assert 0.7 < link.similarity < 1 and explanation[0].link is None
    assert 'The id C2 is that of "Brackenfield" in example 5' in explanation.to_table(width=300)
    assert "The id C2 is that of" in explanation.to_html()


@pytest.mark.parametrize(
    ("extend", "right"),
    [
        (False, {"Port Alden": "B1", "Turin": "B2", "Oslo": "B3", "Lima": "B4"}),
        (True, {"Port Alden": "Q1", "Turin": "B2", "Oslo": "", "Lima": "B4"}),
    ],
)
def test_presets_keep_their_ids_and_so_does_a_base_that_it_agrees_with(extend, right):
    nlp = spacy.blank("en")
    patterns = [{"label": "GPE", "pattern": name, "id": f"B{i}"} for i, name in enumerate(right, 1)]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("sknn_ner", config={"extend": extend}).learn_terms(
        [ALDEN, {"label": "GPE", "pattern": "Turin"}, {"label": "ORG", "pattern": "Oslo"}]
    )
    assert {span.text: span.id_ for span in nlp("Port Alden, Turin, Oslo and Lima").ents} == right
