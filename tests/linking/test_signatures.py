import numpy as np
import pytest

from spacy_sknn.linking.signatures import SignatureIndex, sign

NAMES = ["acute renal failure", "hepatocellular carcinoma", "type 1 diabetes", "cyclophosphamide", "C++"]


def dice(first, second):
    """The plain reference."""
    ours, theirs = ({f" {name} "[i : i + 3] for i in range(len(name))} for name in (first, second))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def nearest(name, label=0):
    index = SignatureIndex.create(sign(NAMES), np.zeros(len(NAMES), np.uint64))
    [row], [similarity] = index.nearest(sign([name]), np.array([label], np.uint64))
    return NAMES[row], similarity


@pytest.mark.parametrize(
    "name", ["acute renal failures", "hepatocellular carcinomas", "cyclophosphamid", "type 1 diabetic"]
)
def test_similarity_estimates_the_trigrams_dice_coefficient(name):
    found, similarity = nearest(name)
    assert found == max(NAMES, key=lambda other: dice(name, other))
    assert similarity == pytest.approx(dice(name, found), abs=0.12)


def test_case_accents_and_separators_do_not_count():
    assert nearest("ACUTE-rénal  fail\xadure") == (NAMES[0], 1)


@pytest.mark.parametrize(("name", "label"), [("type 2 diabetes", 0), ("C#", 0), ("-", 0), (NAMES[0], 1)])
def test_another_number_or_label_is_far(name, label):
    assert nearest(name, label)[1] < 0.3
