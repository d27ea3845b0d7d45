"""Working on the user's records: spans inside tokens, joined sentences, edited files, and exports."""

import json
from pathlib import Path

import pytest
import spacy
from helpers import entities

import spacy_sknn

NOTES = [
    {"id": "A17", "text": " 😀 Take  aspirin(75mg).\r\nIt grew Staph. Aureus today. Call us.", "ward": 3},
    {"id": 18, "text": "Nothing here."},
    {"id": "B02", "text": "He takes folic\nacid. Call  us."},
]
TAKE = "😀 Take  aspirin(75mg)."
STAPH = ["It grew Staph.", "Aureus today."]
FOLIC = "He takes folic\nacid."


@pytest.fixture
def start(annotate):
    Path("notes.jsonl").write_text("".join(json.dumps(note) + "\n" for note in NOTES))
    return lambda *options: annotate("--labels", "DRUG,GERM", *options, file="notes.jsonl")


def exported(page, format="records"):
    return [json.loads(line) for line in page.get(f"export/{format}").splitlines()]


def spans(line):
    return [(line["text"][span["start"] : span["end"]], span["label"]) for span in line["spans"]]


def answered(line):
    return [line["text"][start:end] for start, end in line["answered"]]


def counts(page):
    state = page.get("state")
    return state["accepted"], state["skipped"], state["left"]


def test_an_export_joins_back_to_the_records_and_trains_a_pipeline(start, sknn):
    page = start()
    page.accept(TAKE, ("aspirin", "DRUG"))
    page.accept(STAPH, ("Staph. Aureus", "GERM"))
    page.accept("Call us.")
    page.accept(FOLIC, ("folic\nacid", "DRUG"))
    first, second = exported(page)
    assert [(line["id"], line["text"]) for line in (first, second)] == [
        (n["id"], n["text"]) for n in NOTES[::2]
    ]
    assert first["meta"] == {"ward": 3}
    assert spans(first) == [("aspirin", "DRUG"), ("Staph. Aureus", "GERM")]
    assert answered(first) == [TAKE, " ".join(STAPH), "Call us."]
    assert (spans(second), answered(second)) == ([("folic\nacid", "DRUG")], [FOLIC, "Call  us."])

    page.undo()
    sknn("export", "model", "--to", "records", "-o", "answers.jsonl")
    sknn("train", "answers.jsonl", "-t", "ner", "-o", "again")
    assert entities(spacy.load("again")(NOTES[0]["text"])) == spans(first)
    doc = list(spacy_sknn.read_corpus("answers.jsonl", spacy.blank("en").vocab))[1]
    assert [token.text for token in doc if token.ent_iob and not token.is_space] == ["Call", "us", "."]


def test_a_sentence_that_records_share_is_exported_for_each(start):
    page = start()
    page.accept("Call us.", ("us", "GERM"))
    texts = {note["id"]: note["text"] for note in NOTES}
    lines = exported(page, "jsonl")
    assert [(line["id"], line["text"]) for line in lines] == [("A17", "Call us."), ("B02", "Call  us.")]
    assert all(texts[line["id"]].startswith(line["text"], line["offset"]) for line in lines)


def test_without_its_file_a_sentence_still_has_its_id_and_offset(start):
    page = start()
    page.accept(TAKE, ("aspirin", "DRUG"))
    Path("notes.jsonl").unlink()
    with pytest.warns(UserWarning, match="cannot read"):
        [line] = exported(page)
    assert (line["id"], line["offset"], line["text"], spans(line)) == ("A17", 1, TAKE, [("aspirin", "DRUG")])


@pytest.mark.parametrize("is_settled", [False, True])
def test_an_answer_that_cuts_other_tokens_replaces_the_one_before(start, monkeypatch, is_settled):
    page = start()
    page.accept(TAKE, ("aspirin(75mg", "DRUG"))
    if is_settled:
        monkeypatch.setattr("spacy_sknn.web.background.N_RECENT", 1)
        page.accept("Call us.")
        page.background.finish()
        page = start()
    n_sentences = len(page.bench.model.examples.sentences)
    page.accept(TAKE, ("aspirin", "DRUG"))
    assert len(page.bench.model.examples.sentences) == n_sentences
    assert entities(spacy_sknn.load("model")(TAKE)) == [("aspirin", "DRUG")]
    assert page.named(page.undo()["card"]) == [("aspirin(75mg", "DRUG")]
    assert len(page.bench.model.examples.sentences) == n_sentences
    assert spans(exported(page)[0]) == [("aspirin(75mg", "DRUG")]


def test_joined_sentences_are_one_answer_in_this_run_and_the_next(start):
    page = start()
    page.accept(STAPH[0], ("Staph.", "GERM"))
    joined = page.card(*STAPH)
    assert (
        page.card(STAPH[0])["after"]["joined"] == joined["address"] == page.card(STAPH[1])["before"]["joined"]
    )
    assert ("Staph.", "GERM") in page.named(joined) and page.card("Nothing here.")["after"]["joined"] is None
    page.accept(STAPH, ("Staph. Aureus", "GERM"))
    for run in page, start():
        assert counts(run) == (1, 0, 4) and run.answers() == [[("Staph. Aureus", "GERM")]]
        assert run.card(STAPH[1])["address"] == joined["address"]
    page.undo()
    assert counts(page) == (1, 0, 5) and page.answers() == [[("Staph.", "GERM")]]


def test_skipping_joined_sentences_skips_each(start):
    page = start()
    page.answer("skip", page.card(*STAPH))
    assert counts(page) == (0, 2, 4)
    assert page.undo()["card"]["text"] == " ".join(STAPH) and counts(page) == (0, 0, 6)


def test_a_whole_record_is_one_answer(start):
    page = start("--whole-records")
    assert counts(page) == (0, 0, 3)
    page.accept(NOTES[2]["text"], ("folic\nacid", "DRUG"))
    [line] = exported(page)
    assert (line["id"], answered(line)) == ("B02", [NOTES[2]["text"]])
    assert counts(start()) == (1, 0, 5)


def test_after_a_file_is_edited_the_page_follows_it(annotate):
    Path("texts.txt").write_text("Stop warfarin now.\nHe takesaspirin daily.\nGone soon.\nNot this.\n")
    page = annotate("--labels", "DRUG")
    page.accept("Stop warfarin now.", ("warfarin", "DRUG"))
    page.accept("He takesaspirin daily.", ("takesaspirin", "DRUG"))
    page.accept("Gone soon.")
    page.skip("Not this.")
    Path("texts.txt").write_text("A new line.\nHe takes aspirin daily.\nStop  warfarin now.\n")
    page = annotate()
    assert counts(page) == (3, 0, 1) and page.get("state")["gone"] == 1
    moved = page.card("Stop warfarin now.")
    assert (moved["source"], moved["text"]) == ("texts.txt, line 3", "Stop  warfarin now.")
    assert page.named(moved) == [("warfarin", "DRUG")]
    card = page.get("next")["card"]
    assert (card["status"], page.named(card)) == ("respaced", [("takes aspirin", "DRUG")])
    assert page.accept(card["text"], ("aspirin", "DRUG"))["card"]["text"] == "A new line."
    file, gone = exported(page)
    assert (file["id"], spans(file)) == ("texts.txt", [("aspirin", "DRUG"), ("warfarin", "DRUG")])
    assert (gone["id"], gone["text"]) == (None, "Gone soon.")


def test_why_counts_settled_answers_as_answers_and_quotes_the_training_set(annotate, sknn, monkeypatch):
    Path("train.conll").write_text("Warfarin\tB-DRUG\nsodium\tI-DRUG\nworks\tO\n")
    sknn("train", "train.conll", "-t", "ner", "-o", "model")
    monkeypatch.setattr("spacy_sknn.web.background.N_RECENT", 1)
    page = annotate()
    page.accept("Nurses gave Imre warfarin overnight.", ("warfarin", "DRUG"))
    page.accept("The ward was quiet.")
    page.background.finish()
    page = annotate()
    answers, training = page.why("Stop the warfarin now.", "warfarin")["sources"]
    assert (answers["title"], answers["counts"]) == (
        "Your answers",
        [{"label": "DRUG", "isPart": False, "n": 1}],
    )
    [quote] = training["quotes"]
    assert (training["title"], quote["isPart"], quote["selection"]) == ("Training set", True, [0, 8])
    card = page.get(f"sentences/{quote['address']}")["card"]
    page.answer("accept", card, [[0, 8, "DRUG"]])
    assert card["status"] == "training" and page.answers()[0] == [("Warfarin", "DRUG")]
    assert page.named(page.undo()["card"]) == [("Warfarin sodium", "DRUG")]
