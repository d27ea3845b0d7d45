"""The sample corpus is well formed, judged without the package's own reader."""

from itertools import pairwise
from pathlib import Path

import conllu
import pytest
import spacy
from spacy.glossary import GLOSSARY
from spacy.parts_of_speech import IDS

CORPUS = Path(__file__).parent.parent / "corpus"
SIZES = {"train": 300, "dev": 60, "trees": 40}


def treebank(name):
    return conllu.parse((CORPUS / f"{name}.conllu").read_text(encoding="utf8"))


def columns(name):
    blocks = (CORPUS / f"{name}.conll").read_text(encoding="utf8").strip().split("\n\n")
    return [[line.split("\t") for line in block.splitlines()] for block in blocks]


def test_the_files_have_their_stated_sizes_and_share_no_sentence():
    assert {name: len(treebank(name)) for name in SIZES} == SIZES
    texts = {sentence.metadata["text"] for name in SIZES for sentence in treebank(name)}
    assert len(texts) == sum(SIZES.values())


@pytest.mark.parametrize("name", SIZES)
def test_tokens_and_spaces_are_what_spacy_makes_of_the_text(name):
    nlp = spacy.blank("en")
    for sentence in treebank(name):
        tokens = [word["form"] + ("" if word["misc"] == {"SpaceAfter": "No"} else " ") for word in sentence]
        assert tokens == [token.text_with_ws for token in nlp(sentence.metadata["text"] + " ")]


@pytest.mark.parametrize("name", SIZES)
def test_tags_are_universal_and_penn_tags(name):
    words = [word for sentence in treebank(name) for word in sentence]
    assert {word["upos"] for word in words} <= IDS.keys()
    assert {word["xpos"] for word in words} <= GLOSSARY.keys()


@pytest.mark.parametrize("name", ["train", "dev"])
def test_column_files_hold_the_same_words_with_iob2_entities(name):
    sentences = columns(name)
    assert [[word for word, _ in rows] for rows in sentences] == [
        [word["form"] for word in sentence] for sentence in treebank(name)
    ]
    labels = {f"{prefix}-{kind}" for prefix in "BI" for kind in ("PER", "ORG", "LOC", "MISC")}
    assert {label for rows in sentences for _, label in rows} == {"O", *labels}
    for rows in sentences:
        for before, label in pairwise(["O", *(label for _, label in rows)]):
            assert not label.startswith("I-") or before[2:] == label[2:], rows


def test_each_tree_has_one_root_that_reaches_every_word():
    def size(tree):
        return 1 + sum(map(size, tree.children))

    for sentence in treebank("trees"):
        assert [word["deprel"] for word in sentence if word["head"] == 0] == ["root"]
        assert size(sentence.to_tree()) == len(sentence)
        assert all(word["feats"] for word in sentence if word["upos"] in ("NOUN", "VERB", "AUX"))
