"""Answers: their effect, taking them back, and that none is lost."""

import sqlite3
from pathlib import Path

import pytest
import spacy
from helpers import CORPUS, entities

import spacy_sknn
from spacy_sknn.storage.journal import Journal

NURSES = "Nurses gave Imre warfarin overnight."
FOLIC = "She takes folic acid daily."
STOP = "Stop the warfarin now."
QUIET = "The ward was quiet."


@pytest.fixture
def page(annotate):
    return annotate("--labels", "DRUG,NAME")


def lessons(path="model"):
    """The first words of each lesson that loading gives, with its labels."""
    model = spacy_sknn.load(path).get_pipe("sknn_ner")._model
    return {e.text.words[0]: [x for x in e.labels[0] if x != "O"] for e in model.examples.lessons}


def n_unsaved():
    with Journal.open(Path("model.examples").resolve(), "sknn_ner") as journal:
        return len(journal.changes())


def test_an_answer_is_in_effect_at_once_and_says_what_it_changed(page):
    assert page.card(STOP)["marks"] == [] and page.get("effects") is None
    page.accept(NURSES, [3, 4, "DRUG"])
    card = page.card(STOP)
    assert [2, 3, "DRUG"] in card["marks"]
    assert card["before"].endswith(FOLIC) and card["source"] == "texts.txt, line 3"
    assert card["key"] in [change["key"] for change in page.get("effects")["changes"]]
    why = page.get(f"why/{card['key']}")["words"][2]
    assert why["label"] == "DRUG" and why["counts"] == [["Your answers", "DRUG", 1]]


def test_each_sentence_comes_once_and_stays_until_it_is_answered(page):
    seen = []
    while card := page.get("next")["card"]:
        assert page.get("next")["card"]["key"] == card["key"]
        seen.append(card["key"])
        page.post("skip" if len(seen) % 2 else "accept", key=card["key"], version=0, marks=[])
    assert len(seen) == len(set(seen)) == 6
    state = page.get("state")
    assert (state["accepted"], state["skipped"], state["total"]) == (3, 3, 6)


@pytest.mark.parametrize("n_saved", [0, 2, 4, 5])
def test_answers_outlast_a_kill_whenever_the_last_save_was(page, annotate, n_saved):
    steps = [
        lambda: page.accept(NURSES, [3, 4, "DRUG"]),
        lambda: page.accept(FOLIC, [2, 4, "DRUG"]),
        lambda: page.accept(NURSES, [2, 3, "NAME"]),
        lambda: page.accept(QUIET, [1, 2, "NAME"]),
        lambda: page.post("undo"),
    ]
    for n_done, step in enumerate(steps, 1):
        step()
        if n_done == n_saved:
            page.background.save()
    page.skip(STOP)
    page.post("labels", name=" DOSE ")
    assert lessons() == {"Nurses": ["U-NAME"], "She": ["B-DRUG", "L-DRUG"]}
    assert spacy.load("model").pipe_names == ["sknn_ner"]
    resumed = annotate("--labels", "NAME")
    state = resumed.get("state")
    assert (state["accepted"], state["skipped"], state["labels"]) == (2, 1, ["NAME", "DRUG", "DOSE"])
    resumed.background.save()
    assert n_unsaved() == 0
    assert entities(spacy.load("model")(FOLIC)) == [("folic acid", "DRUG")]


def test_undo_restores_the_answer_before_and_then_none(page):
    page.accept(NURSES, [3, 4, "DRUG"])
    page.accept(NURSES, [2, 3, "NAME"])
    assert page.post("undo")["card"]["marks"] == [[3, 4, "DRUG"]]
    assert lessons() == {"Nurses": ["U-DRUG"]}
    card = page.post("undo")["card"]
    assert (card["status"], card["marks"]) == ("new", [[3, 4, "DRUG"]])
    assert page.get("next")["card"]["key"] == card["key"]
    assert lessons() == {} and page.card(STOP)["marks"] == []
    assert "nothing to undo" in page.post("undo", 400)


def test_a_second_tab_cannot_overwrite_an_answer_unseen(page):
    card = page.card(NURSES)
    page.accept(NURSES, [3, 4, "DRUG"])
    for verb in "accept", "skip":
        assert "another tab" in page.post(verb, 409, key=card["key"], version=card["version"], marks=[])
    assert lessons() == {"Nurses": ["U-DRUG"]}


def test_an_answer_that_cannot_be_written_is_not_learned(page, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Journal, "add_change", fail)
    assert "disk is full" in page.accept(NURSES, [3, 4, "DRUG"], status=400)
    assert page.card(NURSES)["status"] == "new" and page.bench.pipe.labels == ()
    with page.bench.journal() as journal:
        assert journal.answers() == []


def test_learn_takes_in_unsaved_answers_and_can_forget_them(page, annotate, sknn):
    page.accept(NURSES, [3, 4, "DRUG"])
    page.accept(FOLIC, [2, 4, "DRUG"])
    page.accept(QUIET)
    page.post("undo")
    Path("more.conll").write_text("The\tO\nward\tB-NAME\nwas\tO\nquiet\tO\n.\tO\n")
    sknn("learn", "model", "more.conll")
    assert set(lessons()) == {"Nurses", "She", "The"} and n_unsaved() == 0
    first = min(spacy_sknn.load("model").get_pipe("sknn_ner")._model.examples.lessons.by_id)
    sknn("learn", "model", "--forget", first)
    assert set(lessons()) == {"She", "The"}
    assert b"Imre" not in Path("model.examples").read_bytes()
    assert annotate().card(NURSES)["status"] == "new"


def test_training_anew_sets_unsaved_answers_aside(page, sknn):
    page.accept(NURSES, [3, 4, "DRUG"])
    Path("new.conll").write_text("Ada\tB-PER\nsang\tO\n")
    assert "moved aside" in sknn("train", "new.conll", "-t", "ner", "-o", "model", "--force").err
    assert lessons() == {}
    sknn("train", "model.1.examples", "-t", "ner", "-o", "again")
    assert entities(spacy.load("again")(NURSES)) == [("warfarin", "DRUG")]


def test_the_folder_holds_no_word_of_the_texts(annotate):
    Path("dev.conll").write_text("Zelda\tB-NAME\nsang\tO\n")
    page = annotate("--labels", "DRUG", "--dev", "dev.conll")
    page.background.learn_raw_text()
    page.accept(NURSES, [3, 4, "DRUG"])
    page.background.finish()
    assert page.bench.model.features.word_vectors is not None
    saved = b"".join(path.read_bytes() for path in Path("model").rglob("*") if path.is_file())
    assert [word for word in (b"Imre", b"warfarin", b"overnight", b"Zelda") if word in saved] == []


def test_stopping_self_trains_and_resuming_goes_back_to_the_answers(page, annotate):
    page.background.learn_raw_text()
    page.accept(NURSES, [3, 4, "DRUG"])
    page.accept(FOLIC, [2, 4, "DRUG"])
    page.skip(QUIET)
    page.background.finish()
    resumed = annotate()
    assert {text.words[0] for text in resumed.bench.model.examples.sample.texts} == {"He", "Stop", "Folic"}
    assert resumed.bench.model.n_teacher_tokens > 0
    resumed.background.catch_up()
    assert resumed.bench.model.n_teacher_tokens == 0
    assert [2, 3, "DRUG"] in resumed.card(STOP)["marks"]


def test_older_answers_join_the_corpus_and_can_still_be_changed(page, annotate, monkeypatch):
    monkeypatch.setattr("spacy_sknn.web.background.N_RECENT", 1)
    page.accept(NURSES, [3, 4, "DRUG"])
    page.accept(FOLIC, [2, 4, "DRUG"])
    page.background.finish()
    assert set(lessons()) == {"She"} and n_unsaved() == 0 and not Path("model.1.examples").exists()
    resumed = annotate("--labels", "NAME")
    assert [row["marks"] for row in resumed.get("answers")["rows"]] == [[[2, 4, "DRUG"]], [[3, 4, "DRUG"]]]
    resumed.accept(NURSES, [2, 3, "NAME"])
    resumed.background.finish()
    assert entities(spacy.load("model")(NURSES)) == [("Imre", "NAME")]
    assert resumed.get("export/columns").count(b"B-") == 2


def test_terms_suggest_from_the_start_and_are_learned_once(annotate):
    for _ in range(2):
        page = annotate("--terms", CORPUS / "drugs.csv")
        assert len(page.bench.model.examples.terms) == 12
    card = page.get("next")["card"]
    assert [label for _, _, label in card["marks"]] == ["DRUG"]
    assert page.get(f"why/{card['key']}")["words"][card["marks"][0][0]]["decision"].startswith("A term")


def test_the_curve_counts_first_suggestions_and_the_dev_score_is_evaluates(annotate, sknn):
    Path("dev.conll").write_text("Take\tO\nwarfarin\tB-DRUG\n\nTake\tO\nthat\tB-DOSE\n")
    page = annotate("--terms", CORPUS / "drugs.csv", "--labels", "NAME", "--dev", "dev.conll")
    page.accept(NURSES, [2, 3, "NAME"], [3, 4, "DRUG"])
    page.accept(NURSES, [3, 4, "DRUG"])
    page.background.catch_up()
    page.background.save()
    state = page.get("state")
    assert state["curve"] == [[1, pytest.approx(2 / 3)]]
    [[n_answers, score]] = state["dev"]
    assert n_answers == 1 and f"ents_f {100 * score:.2f}" in sknn("evaluate", "model", "dev.conll").out


def test_a_base_suggests_its_labels_and_keeps_those_that_the_page_hides(annotate):
    base = spacy.blank("en")
    patterns = [{"label": "NAME", "pattern": "Imre"}, {"label": "PLACE", "pattern": "ward"}]
    base.add_pipe("entity_ruler").add_patterns(patterns)
    base.to_disk("base")
    assert annotate("--base", "base", "--labels", "NAME", output="own").card(NURSES)["marks"] == [
        [2, 3, "NAME"]
    ]
    page = annotate("--base", "base", "--extend", "--labels", "DRUG")
    assert page.card(QUIET)["marks"] == []
    page.accept(QUIET)
    page.background.finish()
    assert entities(spacy.load("model")("A ward closed.")) == [("ward", "PLACE")]
    page.accept(NURSES, [3, 4, "DRUG"])
    page.background.finish()
    assert entities(spacy.load("model")("Nurses gave Imre warfarin.")) == [
        ("Imre", "NAME"),
        ("warfarin", "DRUG"),
    ]


def test_tags_may_be_partial_but_pos_takes_only_universal_ones(annotate):
    page = annotate("--target", "pos")
    assert "Universal Dependencies" in page.post("labels", 400, name="DRUG")
    assert "Tag at least one" in page.accept(QUIET, status=400)
    assert "overlap" in page.accept(QUIET, [0, 2, "NOUN"], status=400)
    page.accept(QUIET, [0, 1, "DET"], [1, 2, "NOUN"])
    assert [token.pos_ for token in spacy_sknn.load("model")(QUIET)][:2] == ["DET", "NOUN"]
    assert page.card(QUIET)["marks"] == [[0, 1, "DET"], [1, 2, "NOUN"]]


@pytest.mark.parametrize(
    "marks",
    [[[0, 9, "DRUG"]], [[-1, 1, "DRUG"]], [[0, 2, "DRUG"], [1, 3, "NAME"]], [[0, 1, "X"]], [[0, 1]], [7]],
)
def test_malformed_answers_are_refused(page, marks):
    page.accept(QUIET, *marks, status=400)
    assert page.get("state")["accepted"] == 0


def test_parts_of_speech_are_offered_unless_labels_are_named(annotate):
    universal = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
    assert annotate("--target", "pos").get("state")["labels"] == universal.split()
    named = annotate("--target", "pos", "--labels", "VERB,NOUN", output="other")
    assert named.get("state")["labels"] == ["VERB", "NOUN"]
