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
    effects = f"effects/{page.card(NURSES)['address']}"
    assert page.marks(STOP) == [] and page.get(effects) is None
    page.accept(NURSES, ("warfarin", "DRUG"))
    card = page.card(STOP)
    assert ("warfarin", "DRUG") in page.named(card)
    assert card["before"]["text"].endswith(FOLIC) and card["source"] == "texts.txt, line 3"
    assert card["address"] in [change["address"] for change in page.get(effects)["changes"]]
    why = page.why(STOP, "warfarin")
    [source] = why["sources"]
    assert (why["label"], source["title"]) == ("DRUG", "Your answers")
    assert source["counts"] == [{"label": "DRUG", "isPart": False, "n": 1}]


def test_each_sentence_comes_once_and_stays_until_it_is_answered(page):
    seen = []
    while card := page.get("next")["card"]:
        assert page.get("next")["card"] == card
        seen.append(card["address"])
        page.answer("skip" if len(seen) % 2 else "accept", card)
    assert len(seen) == len(set(seen)) == 6
    state = page.get("state")
    assert (state["accepted"], state["skipped"], state["left"]) == (3, 3, 0)


@pytest.mark.parametrize("n_saved", [0, 2, 4, 5])
def test_answers_outlast_a_kill_whenever_the_last_save_was(page, annotate, n_saved):
    steps = [
        lambda: page.accept(NURSES, ("warfarin", "DRUG")),
        lambda: page.accept(FOLIC, ("folic acid", "DRUG")),
        lambda: page.accept(NURSES, ("Imre", "NAME")),
        lambda: page.accept(QUIET, ("ward", "NAME")),
        lambda: page.undo(),
    ]
    for n_done, step in enumerate(steps, 1):
        step()
        if n_done == n_saved:
            page.keeper.save()
    page.skip(STOP)
    page.post("labels", name=" DOSE ")
    assert lessons() == {"Nurses": ["U-NAME"], "She": ["B-DRUG", "L-DRUG"]}
    assert spacy.load("model").pipe_names == ["sknn_ner"]
    resumed = annotate("--labels", "NAME")
    state = resumed.get("state")
    assert (state["accepted"], state["skipped"], state["labels"]) == (2, 1, ["NAME", "DRUG", "DOSE"])
    resumed.keeper.save()
    assert n_unsaved() == 0
    assert entities(spacy.load("model")(FOLIC)) == [("folic acid", "DRUG")]


def test_undo_restores_the_answer_before_and_then_none(page):
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.accept(NURSES, ("Imre", "NAME"))
    assert page.named(page.undo()["card"]) == [("warfarin", "DRUG")]
    assert lessons() == {"Nurses": ["U-DRUG"]}
    card = page.undo()["card"]
    assert card["status"] == "new" and page.get("next")["card"] == card
    assert lessons() == {} and page.marks(STOP) == []
    assert "no longer" in page.post("undo", 400, address=card["address"], number=1)


def test_a_second_tab_cannot_overwrite_or_undo_an_answer_unseen(page):
    card = page.card(NURSES)
    page.accept(NURSES, ("warfarin", "DRUG"))
    for verb in "accept", "skip":
        assert "another tab" in page.answer(verb, card, status=409)
    assert lessons() == {"Nurses": ["U-DRUG"]}
    page.accept(NURSES, ("Imre", "NAME"))
    assert "another tab" in page.post("undo", 409, **page.answered[0])
    assert lessons() == {"Nurses": ["U-NAME"]}


def test_an_answer_that_is_sent_twice_counts_once(page, annotate):
    card = page.card(STOP)
    page.answer("accept", card, [[9, 17, "DRUG"]])
    turn = annotate().answer("accept", card, [[9, 17, "DRUG"]])
    assert (turn["number"], turn["state"]["accepted"]) == (None, 1)


def test_an_answer_that_cannot_be_written_is_not_learned(page, monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Journal, "add_change", fail)
    assert "disk is full" in page.accept(NURSES, ("warfarin", "DRUG"), status=400)
    assert page.card(NURSES)["status"] == "new" and page.bench.pipe.labels == ()
    with page.keeper.journal() as journal:
        assert journal.answers() == []


def test_learn_takes_in_unsaved_answers_and_can_forget_them(page, annotate, sknn):
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.accept(QUIET)
    page.undo()
    Path("more.conll").write_text("The\tO\nward\tB-NAME\nwas\tO\nquiet\tO\n.\tO\n")
    sknn("learn", "model", "more.conll")
    assert set(lessons()) == {"Nurses", "She", "The"} and n_unsaved() == 0
    first = min(spacy_sknn.load("model").get_pipe("sknn_ner")._model.examples.lessons.by_id)
    sknn("learn", "model", "--forget", first)
    assert set(lessons()) == {"She", "The"}
    assert b"Imre" not in Path("model.examples").read_bytes()
    assert annotate().card(NURSES)["status"] == "new"


def test_training_anew_sets_unsaved_answers_aside(page, sknn):
    page.accept(NURSES, ("warfarin", "DRUG"))
    Path("new.conll").write_text("Ada\tB-PER\nsang\tO\n")
    assert "moved aside" in sknn("train", "new.conll", "-t", "ner", "-o", "model", "--force").err
    assert lessons() == {}
    sknn("train", "model.1.examples", "-t", "ner", "-o", "again")
    assert entities(spacy.load("again")(NURSES)) == [("warfarin", "DRUG")]


def test_the_folder_holds_no_word_of_the_texts(annotate):
    Path("dev.conll").write_text("Zelda\tB-NAME\nsang\tO\n")
    page = annotate("--labels", "DRUG", "--dev", "dev.conll")
    page.background.learn_raw_text()
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.background.finish()
    assert page.bench.model.features.word_vectors is not None
    saved = b"".join(path.read_bytes() for path in Path("model").rglob("*") if path.is_file())
    assert [word for word in (b"Imre", b"warfarin", b"overnight", b"Zelda") if word in saved] == []


def test_stopping_self_trains_and_resuming_goes_back_to_the_answers(page, annotate):
    page.background.learn_raw_text()
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.skip(QUIET)
    page.background.finish()
    resumed = annotate()
    assert {text.words[0] for text in resumed.bench.model.examples.sample.texts} == {"He", "Stop", "Folic"}
    assert resumed.bench.model.n_teacher_tokens > 0
    resumed.background.catch_up()
    assert resumed.bench.model.n_teacher_tokens == 0
    assert ("warfarin", "DRUG") in resumed.marks(STOP)


def test_older_answers_are_settled_and_can_still_be_changed(page, annotate, monkeypatch):
    monkeypatch.setattr("spacy_sknn.web.background.N_RECENT", 1)
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.background.finish()
    saved = spacy_sknn.load("model").get_pipe("sknn_ner")._model.examples
    assert [lesson.is_settled for lesson in saved.lessons] == [True, False]
    assert n_unsaved() == 0 and not Path("model.1.examples").exists()
    resumed = annotate("--labels", "NAME")
    assert resumed.answers() == [[("folic acid", "DRUG")], [("warfarin", "DRUG")]]
    resumed.accept(NURSES, ("Imre", "NAME"))
    resumed.background.finish()
    assert entities(spacy.load("model")(NURSES)) == [("Imre", "NAME")]
    assert resumed.get("export/columns").count(b"B-") == 2


def test_an_older_answer_comes_back_as_given_after_the_last_refit(page, monkeypatch):
    monkeypatch.setattr("spacy_sknn.web.background.N_RECENT", 2)
    page.accept(STOP)
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.accept(FOLIC, ("folic acid", "DRUG"))
    page.background.finish()
    with_examples = spacy_sknn.load("model")
    with_examples.get_pipe("sknn_ner").refit()
    for nlp in spacy.load("model"), with_examples:
        assert entities(nlp(STOP)) == [] and entities(nlp(NURSES)) == [("warfarin", "DRUG")]
        assert {token.reason for token in nlp.get_pipe("sknn_ner").explain(nlp(STOP))} == {"lesson"}


def test_terms_suggest_from_the_start_and_are_learned_once(annotate):
    for _ in range(2):
        page = annotate("--terms", CORPUS / "drugs.csv")
        assert len(page.bench.model.examples.terms) == 12
    card = page.get("next")["card"]
    assert [label for _, _, label in card["marks"]] == ["DRUG"]
    assert page.why(card["text"], page.named(card)[0][0])["decision"].startswith("A term")


def test_the_curve_counts_first_suggestions_and_the_dev_score_is_evaluates(annotate, sknn):
    Path("dev.conll").write_text("Take\tO\nwarfarin\tB-DRUG\n\nTake\tO\nthat\tB-DOSE\n")
    page = annotate("--terms", CORPUS / "drugs.csv", "--labels", "NAME", "--dev", "dev.conll")
    page.accept(NURSES, ("Imre", "NAME"), ("warfarin", "DRUG"))
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.background.catch_up()
    page.keeper.save()
    state = page.get("state")
    assert state["curve"] == [[1, pytest.approx(2 / 3)]]
    assert state["recent"] == {"answers": 1, "right": 1, "suggested": 1, "given": 2}
    assert "Only the dev set has DOSE" in state["dev"]["caveat"]
    [[n_answers, score]] = state["dev"]["curve"]
    assert n_answers == 1 and f"ents_f {100 * score:.2f}" in sknn("evaluate", "model", "dev.conll").out


def test_the_dev_curve_drops_what_was_undone_and_names_foreign_labels(annotate):
    Path("dev.conll").write_text("Take\tO\nwarfarin\tB-DRUG\n")
    page = annotate("--labels", "DRUG", "--dev", "dev.conll")
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.background.catch_up()
    assert len(page.get("state")["dev"]["curve"]) == 1
    assert page.undo()["state"]["dev"] == {"curve": [], "caveat": ""}
    Path("dev.conll").write_text("Take\tO\nwarfarin\tB-Chemical\n")
    page = annotate("--dev", "dev.conll")
    page.accept(NURSES, ("warfarin", "DRUG"))
    page.background.catch_up()
    dev = page.get("state")["dev"]
    assert dev["curve"] == [] and "none of your labels" in dev["caveat"] and "Chemical" in dev["caveat"]


def test_a_base_suggests_the_labels_that_have_not_been_used(annotate, base):
    page = annotate("--base", base, "--labels", "NAME,PLACE")
    assert page.marks(NURSES) == [("Imre", "NAME")]
    page.accept(NURSES, ("Imre", "NAME"))
    assert ("ward", "PLACE") in page.marks(QUIET)
    why = page.why(QUIET, "ward")
    assert why["label"] == "PLACE" and "base pipeline" in why["decision"]


def test_an_extended_bases_entities_are_shown_and_kept_but_not_learned(annotate, base):
    page = annotate("--base", base, "--extend", "--labels", "DRUG,NAME")
    assert page.marks(NURSES) == [("Imre", "NAME")]
    both = [("Imre", "NAME"), ("warfarin", "DRUG")]
    page.accept(NURSES, *both)
    page.accept(QUIET, ("ward", "PLACE"))
    assert page.bench.pipe.labels == ("DRUG",) and page.marks(NURSES) == both
    page.background.finish()
    nlp = spacy.load("model")
    assert (entities(nlp(NURSES)), entities(nlp(QUIET))) == (both, [("ward", "PLACE")])
    assert entities(nlp("Imre left the ward.")) == [("Imre", "NAME"), ("ward", "PLACE")]
    assert b"left to" not in page.get("export/records")
    page.accept(QUIET)
    assert page.marks(QUIET) == [] == entities(spacy_sknn.load("model")(QUIET))


def test_labels_keep_their_keys_when_resumed_without_the_option(annotate):
    page = annotate("--labels", "NAME,DRUG,AGE")
    page.accept(NURSES, ("Imre", "NAME"), ("warfarin", "DRUG"))
    assert annotate().get("state")["labels"] == ["NAME", "DRUG", "AGE"]


def test_a_label_in_use_is_renamed_or_removed_for_good(annotate):
    options = "--labels", "NAME,DRUG", "--terms", CORPUS / "drugs.csv"
    page = annotate(*options)
    page.accept(NURSES, ("Imre", "NAME"), ("warfarin", "DRUG"))
    page.post("replace-label", old="DRUG", new="MEDICINE")
    page.post("replace-label", old="NAME", new=None)
    assert "no longer" in page.undo(400)
    page.keeper.save()
    for run in page, annotate(*options):
        assert run.answers() == [[("warfarin", "MEDICINE")]]
        assert run.get("labels")["labels"] == [{"name": "MEDICINE", "marks": 1, "terms": 12}]


def test_a_removed_term_stays_out_when_the_command_is_run_again(annotate):
    page = annotate("--terms", CORPUS / "drugs.csv")
    [term] = page.why(STOP, "warfarin")["terms"]
    page.post("remove-term", id=term["id"])
    assert page.marks(STOP) == []
    page.keeper.save()
    assert annotate("--terms", CORPUS / "drugs.csv").marks(STOP) == []


def test_tags_may_be_partial_but_pos_takes_only_universal_ones(annotate):
    page = annotate("--target", "pos")
    assert "Universal Dependencies" in page.post("labels", 400, name="DRUG")
    assert "Tag at least one" in page.accept(QUIET, status=400)
    assert "one word" in page.accept(QUIET, ("The ward", "NOUN"), status=400)
    assert "whole words" in page.accept(QUIET, ("war", "NOUN"), status=400)
    page.accept(QUIET, ("The", "DET"), ("ward", "NOUN"))
    assert [token.pos_ for token in spacy_sknn.load("model")(QUIET)][:2] == ["DET", "NOUN"]
    assert page.marks(QUIET) == [("The", "DET"), ("ward", "NOUN")]


@pytest.mark.parametrize(
    "marks",
    [
        [[0, 99, "DRUG"]],
        [[0, 4, "DRUG"]],
        [[-1, 1, "DRUG"]],
        [[0, 2, "DRUG"], [1, 3, "NAME"]],
        [[0, 1, "X"]],
        [[0, 1]],
        [7],
    ],
)
def test_malformed_answers_are_refused(page, marks):
    page.answer("accept", page.card(QUIET), marks, 400)
    assert page.get("state")["accepted"] == 0


def test_parts_of_speech_are_offered_unless_labels_are_named(annotate):
    universal = "NOUN VERB ADJ ADV PROPN PRON DET ADP PUNCT AUX CCONJ INTJ NUM PART SCONJ SYM X"
    assert annotate("--target", "pos").get("state")["labels"] == universal.split()
    named = annotate("--target", "pos", "--labels", "VERB,NOUN", output="other")
    assert named.get("state")["labels"] == ["VERB", "NOUN"]
