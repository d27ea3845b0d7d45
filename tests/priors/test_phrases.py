"""Lessons and terms reach other mentions."""

import pytest
import spacy
from helpers import blank, entities, marked, output, sample, tagged, trained
from lessons import FACTORIES, labels, lesson
from spacy.tokens import Doc
from spacy.training import Example

DRUGS = [
    f"{start}{end}"
    for start in ("ab", "cel", "dox", "flu", "gli", "keto")
    for end in ("amol", "icin", "exa", "uron")
]


def reloaded(pipe):
    nlp, copy = blank(f"sknn_{pipe.target.name}")
    copy.from_bytes(pipe.to_bytes())
    return nlp


def test_names_are_found_at_any_number_of_lessons_and_after_a_refit_and_a_reload():
    nlp, pipe = trained("sknn_ner", epochs=3)

    def missed(some, names):
        return [
            name for name in names if (name, "DRUG") not in entities(some(f"She stopped the {name} today."))
        ]

    for n, name in enumerate(DRUGS, 1):
        pipe.learn([marked(nlp.vocab, f"Take {name}/B-DRUG daily .")])
        assert not missed(nlp, DRUGS[:n])
    pipe.refit()
    assert not missed(nlp, DRUGS) and not missed(reloaded(pipe), DRUGS)


@pytest.mark.parametrize("factory", FACTORIES)
def test_every_target_carries_a_new_label(factory):
    nlp, pipe = trained(factory, epochs=3)
    pipe.learn([taught := lesson(factory, nlp.vocab)])
    found, wanted = labels(factory, nlp("They never liked warfarin much"))[3], labels(factory, taught)[3]
    assert found[1] == wanted[1] if factory == "sknn_parser" else found == wanted


@pytest.mark.parametrize(
    ("taught", "text", "name"),
    [
        ("co-codamol/B-DRUG", "Take co-codamol daily.", "co-codamol"),
        ("folic/B-DRUG acid/I-DRUG", "Folic Acid is cheap.", "Folic Acid"),
        ("vitamin/B-DRUG B12/I-DRUG", "We sell VITAMIN B12 and vitamin B6.", "VITAMIN B12"),
    ],
)
def test_another_case_or_tokenisation(taught, text, name):
    nlp, pipe = trained("sknn_ner")
    pipe.learn([marked(nlp.vocab, f"Try {taught} now")])
    assert [span for span, label in entities(nlp(text)) if label == "DRUG"] == [name]


@pytest.mark.parametrize("name", ["Jenkins", "Maya Build"])
def test_this_is_not_an_entity(name):
    nlp, pipe = trained("sknn_ner")
    other = f"Yesterday {name} failed again."
    assert entities(nlp(other)) and entities(nlp(f"Later {name} said nothing"))
    ids = pipe.learn([marked(nlp.vocab, f"Later {name} said nothing")])
    assert not entities(nlp(other)) and not entities(reloaded(pipe)(other))
    pipe.forget(ids)
    assert entities(nlp(other))


def test_context_decides_a_name_that_is_known_both_ways():
    nlp, pipe = trained("sknn_ner")
    pipe.learn(
        [
            marked(nlp.vocab, "We flew to Dalton/B-LOC last week ."),
            marked(nlp.vocab, "Dr Dalton/B-PER said no ."),
        ]
    )
    assert entities(nlp("They moved to Dalton in May."))[0] == ("Dalton", "LOC")
    assert entities(nlp("Dr Dalton said that it rains.")) == [("Dalton", "PER")]


def test_one_lesson_does_not_outvote_the_corpus_on_a_common_word():
    nlp, pipe = trained("sknn_tagger")
    pipe.learn([tagged(nlp.vocab, "Spell/VB the/NN correctly/RB")])
    assert nlp("She opened the door.")[2].tag_ == "DT"


def test_a_lesson_for_the_same_sentence_takes_back_what_the_earlier_one_taught():
    nlp, pipe = trained("sknn_ner")
    pipe.learn([marked(nlp.vocab, "Take quorple/B-DRUG daily")])
    pipe.learn([marked(nlp.vocab, "Take quorple/B-FOOD daily")])
    assert "DRUG" not in pipe.labels and entities(nlp("I like quorple")) == [("quorple", "FOOD")]


def test_a_partial_lesson_on_a_new_component_invents_nothing():
    nlp, pipe = blank("sknn_ner")
    pipe.learn([marked(nlp.vocab, "Ask/? whether/? heparin/B-DRUG is/? stocked/?")])
    assert not entities(nlp("The cat sat down.")) and entities(nlp("Heparin works.")) == [("Heparin", "DRUG")]


def test_a_component_that_was_reloaded_without_its_one_lessons_text_still_refits_itself():
    nlp, pipe = blank("sknn_pos", epochs=8)
    docs = sample("sknn_pos", nlp.vocab)
    pipe.learn(docs[:1])
    pipe.from_bytes(pipe.to_bytes())
    pipe.learn(docs[1:150])
    dev = [Example(nlp.make_doc(doc.text), doc) for doc in sample("sknn_pos", nlp.vocab, "dev")]
    assert nlp.evaluate(dev)["pos_acc"] > 0.75
    assert [token.reason for token in pipe.explain(docs[0])] == ["lesson"] * len(docs[0])


def test_a_refit_never_drops_most_of_the_memory_for_want_of_text():
    nlp, pipe = blank("sknn_pos", epochs=2)
    docs = sample("sknn_pos", nlp.vocab)
    pipe.learn(docs[:250])
    pipe.from_bytes(pipe.to_bytes())
    n_stored = sum(pipe.graph.edges.values())
    pipe.learn(docs[250:])
    with pytest.raises(ValueError, match="250 of 300 are missing"):
        pipe.refit()
    assert sum(pipe.graph.edges.values()) > n_stored


def test_an_explanation_says_what_is_known_of_a_name_and_what_decided():
    nlp, pipe = trained("sknn_ner")
    [taught] = pipe.learn([marked(nlp.vocab, "Take folic/B-DRUG acid/I-DRUG daily")])
    pipe.learn_terms([{"label": "DRUG", "pattern": "zorbex"}])
    tokens = pipe.explain(nlp("Folic acid and zorbex sell in Wales and Qxz"))
    assert [token.reason for token in tokens[:4]] == ["phrase", "phrase", "search", "term"]
    assert tokens[0].phrase == tokens[1].phrase and tokens[0].phrase.text == "Folic acid"
    [count] = tokens[0].phrase.counts
    assert (count.label, count.count, count.source, count.example.example_id) == ("DRUG", 1, "lesson", taught)
    assert count.example.words[count.example.start : count.example.end] == ["folic", "acid"]
    assert [(c.label, c.source) for c in tokens[3].phrase.counts] == [("DRUG", "term")]
    assert [(c.label, c.source) for c in tokens[6].phrase.counts] == [("LOC", "corpus")]
    assert tokens[8].phrase.counts == []


def test_terms_work_with_no_corpus_and_can_be_forgotten(tmp_path):
    nlp, pipe = blank("sknn_ner")
    ids = pipe.learn_terms([{"label": "DRUG", "pattern": "folic acid"}, {"label": "ACID", "pattern": "acid"}])
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    pipe = nlp.get_pipe("sknn_ner")
    assert entities(nlp("Folic acid is an acid.")) == [("Folic acid", "DRUG"), ("acid", "ACID")]
    pipe.forget(ids[:1])
    assert entities(nlp("Folic acid")) == [("acid", "ACID")] and pipe.labels == ("ACID",)
    pipe.learn([marked(nlp.vocab, "Ada/B-PER spilled it")])
    assert ("acid", "ACID") in entities(nlp("Ada spilled acid"))
    pipe.forget([2])
    assert entities(nlp("Ada spilled acid")) == [("acid", "ACID")]


def test_a_term_labelled_o_is_never_an_entity_until_a_later_one_says_otherwise():
    nlp, pipe = trained("sknn_ner", epochs=3)
    before = output(nlp)
    ids = pipe.learn_terms([{"label": "O", "pattern": "wales"}])
    assert not entities(nlp("She lives in Wales."))
    ids += pipe.learn_terms([{"label": "BAND", "pattern": "wales"}])
    assert entities(nlp("She lives in wales.")) == [("wales", "BAND")]
    pipe.forget(ids)
    assert output(nlp) == before


@pytest.mark.parametrize(
    ("factory", "terms", "message"),
    [
        ("sknn_ner", [{"label": "X", "pattern": [{"POS": "X"}]}], "entity_ruler"),
        ("sknn_ner", [{"label": "X", "pattern": "a"}, {"label": "X"}], 'needs a "pattern"'),
        ("sknn_ner", ["aspirin"], "a term is like"),
        ("sknn_ner", {"label": "X", "pattern": "a"}, "a list of terms"),
        ("sknn_pos", [{"label": "NN", "pattern": "a"}], "only Universal"),
        ("sknn_parser", [{"label": "obj", "pattern": "a"}], "takes no terms"),
    ],
)
def test_a_bad_term_is_named_and_changes_nothing(factory, terms, message):
    _, pipe = blank(factory)
    with pytest.raises(ValueError, match=rf"\[{factory}\].*{message}"):
        pipe.learn_terms(terms)
    assert pipe.labels == ()


@pytest.fixture
def extended():
    nlp = spacy.blank("en")
    names = {
        "Ada": "PERSON",
        "Jenkins": "PERSON",
        "Leeroy Jenkins": "PERSON",
        "Zorbex Forte": "ORG",
        "Rome": "GPE",
    }
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": label, "pattern": name} for name, label in names.items()]
    )
    pipe = nlp.add_pipe("sknn_ner", config={"extend": True})
    texts = [
        "Ada took Zorbex/B-DRUG daily",
        "Rome sells Zorbex/B-DRUG now",
        "Ada left Leeroy",
        "Leeroy left Rome",
    ]
    return nlp, pipe.fit([marked(nlp.vocab, text) for text in texts])


def test_ours_have_priority_and_the_bases_stay_where_the_corpus_is_silent(extended):
    nlp, pipe = extended
    pipe.learn_terms([{"label": "DRUG", "pattern": "zorbex"}])
    doc = nlp("Ada took Zorbex Forte")
    assert entities(doc)[0] == ("Ada", "PERSON") and [label for _, label in entities(doc)] == [
        "PERSON",
        "DRUG",
    ]
    assert (pipe.explain(doc)[0].reason, pipe.explain(doc)[0].label) == ("base", "U-PERSON")
    gold = marked(nlp.vocab, "Ada took Zorbex/B-DRUG daily")
    assert pipe.score([Example(nlp(Doc(nlp.vocab, [t.text for t in gold])), gold)])["ents_f"] == 1


def test_a_term_labelled_o_vetoes_the_base(extended):
    nlp, pipe = extended
    pipe.learn_terms([{"label": "O", "pattern": "Jenkins"}])
    assert entities(nlp("Jenkins left Leeroy Jenkins")) == [("Leeroy Jenkins", "PERSON")]


def test_a_lesson_beats_the_base(extended):
    nlp, pipe = extended
    pipe.learn([marked(nlp.vocab, "Jenkins left now"), marked(nlp.vocab, "Ada sells Zorbex/B-DRUG")])
    assert entities(nlp("Ada sells Zorbex")) == [("Zorbex", "DRUG")]
    assert entities(nlp("Ada left Jenkins")) == [("Ada", "PERSON")]
