"""Train, save, load and tag, from Python and with the command. It needs only the required dependencies."""

import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import spacy

from spacy_sknn import read_corpus
from spacy_sknn.doc.arrays import layout_holds

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
COMMAND = Path(sys.executable).with_name("sknn")
PACKAGES = "spacy numpy scipy numba llvmlite tqdm jinja2 markupsafe wcwidth filelock openpyxl"
TEXT = "Brightwater Bank will close twelve branches across Wales."


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def check_python(folder):
    nlp = spacy.blank("en")
    ner = nlp.add_pipe("sknn_ner")
    ner.fit(read_corpus(CORPUS / "train.conll", nlp.vocab))
    lesson = nlp("Take aspirin daily.")
    lesson.ents = [lesson.char_span(5, 12, "DRUG")]
    ner.learn([lesson])
    nlp.to_disk(folder)
    loaded = spacy.load(folder)
    assert ("Wales", "LOC") in entities(nlp(TEXT))
    assert entities(loaded(TEXT)) == entities(nlp(TEXT))
    assert entities(loaded("He took aspirin today.")) == [("aspirin", "DRUG")]
    explanation = ner.explain(nlp(f"{TEXT} Kraków too."))
    assert "Kraków" in str(explanation) and "Kraków" in explanation._repr_html_()


def check_command(folder):
    train = [COMMAND, "train", CORPUS / "trees.conllu", "--target", "all", "--output", folder]
    subprocess.run(train, check=True)
    output = subprocess.check_output([COMMAND, "tag", folder, "--to", "conllu"], input=TEXT, text=True)
    rows = {row[1]: row for line in output.splitlines() if len(row := line.split("\t")) == 10}
    assert (rows["will"][3], rows["."][3], rows["."][7]) == ("AUX", "PUNCT", "punct"), output


if __name__ == "__main__":
    print("Python", platform.python_version(), *(f"{name}=={version(name)}" for name in PACKAGES.split()))
    assert layout_holds()
    with tempfile.TemporaryDirectory() as scratch:
        check_python(Path(scratch, "python"))
        check_command(Path(scratch, "command"))
    print("Passed.")
