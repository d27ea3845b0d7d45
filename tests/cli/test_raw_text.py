"""--raw-text, --teacher, and scoring by document."""

import json
from pathlib import Path

import spacy
from helpers import CORPUS
from spacy.training import Example

from spacy_sknn import read_corpus
from spacy_sknn.formats import unannotated

TRAIN = "train", CORPUS / "dev.conll", "-t", "ner", "--set", "epochs=4", "-o", "model"


def test_a_pipeline_teaches_from_raw_text(sknn, ner):
    sknn(*TRAIN, "--teacher", ner, error="--teacher needs --raw-text")
    sknn(*TRAIN, "--raw-text", "absent.txt", error="absent.txt does not exist")
    sknn(*TRAIN, "--raw-text", CORPUS / "train.conll", "--teacher", ner)
    sknn("learn", "model", "--refit")
    assert "teacher" in sknn("explain", "model", "Buddhist monks carried the texts to Tibet.").out


def test_scores_are_by_document(sknn, ner, tmp_path):
    sentences = ["Mr\tO\nIvo\tB-PER\nTurin\tI-PER\nsaid\tO\nso\tO\n", "Near\tO\nTurin\tB-PER\n"]
    path = tmp_path / "marked.conll"
    path.write_text("\n".join(["-DOCSTART-\tO\n", *[sentences[0]] * 3, sentences[1]]))
    nlp = spacy.load(ner)

    def score(**options):
        docs = read_corpus(path, nlp.vocab, **options)
        return nlp.evaluate([Example(unannotated(doc, keep_sentences=True), doc) for doc in docs])["ents_f"]

    assert json.loads(sknn("evaluate", ner, path, "--json").out)["ents_f"] == score(documents=True) > score()


def test_terms_label_it_without_an_annotated_file(sknn):
    names = [f"{a}{b}amol" for a in "bcdfgh" for b in "aeiou"]
    frames = "She takes {} daily.", "He was given {} at night.", "We stopped the {} on Monday."
    Path("raw.txt").write_text("\n".join(frame.format(name) for name in names for frame in frames))
    Path("terms.tsv").write_text("".join(f"{name}\tDRUG\n" for name in names[::2]))
    result = sknn("train", "--terms", "terms.tsv", "--raw-text", "raw.txt", "-t", "ner", "--output", "model")
    assert "15 terms (ids 0-14)" in result.err
    assert [span.text for span in spacy.load("model")("She takes zuzamol daily.").ents] == ["zuzamol"]


def test_a_teachers_labels_are_renamed(sknn):
    teacher = spacy.blank("en")
    teacher.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "Rome"}])
    teacher.to_disk("teacher")
    Path("raw.txt").write_text("\n".join(f"We gave aspirin in Rome on day {i}" for i in range(20)))
    Path("terms.tsv").write_text("aspirin\tDRUG\n")
    train = "train", "--terms", "terms.tsv", "--raw-text", "raw.txt", "-t", "ner", "-o", "model"
    sknn(*train, "--teacher-labels", "GPE=LOC", error="needs --teacher")
    sknn(*train, "--teacher", "teacher", "--teacher-labels", "GPE=LOC")
    assert spacy.load("model").get_pipe("sknn_ner").labels == ("DRUG", "LOC")
