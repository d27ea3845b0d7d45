import json

import pytest

TEXT = "Hi,  Al Bo!"


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


@pytest.mark.parametrize(
    "entry",
    [
        {"text": TEXT, "spans": [{"start": 5, "end": 10, "label": "P"}], "answer": "accept"},
        {"text": TEXT, "label": [[4, 10.0, "P"]]},
        {"text": TEXT, "annotations": [{"start": "5", "end": "10", "label": "P "}]},
        {"text": TEXT, "people": [{"start": 5, "end": 10, "labels": ["P"]}]},
        [TEXT, {"entities": [[5, 10, "P"]]}],
        {"data": TEXT, "labels": [[5, 10, "P"], [5, 10, "P"]]},
        {"text": TEXT, "entities": [{"id": 1, "start_offset": 5, "end_offset": 10, "label": "P"}]},
        {"text": TEXT, "tokens": [{"text": w} for w in ("Hi,", "Al", "Bo", "!")], "label": [[5, 10, "P"]]},
    ],
)
def test_offsets(read, ents, entry):
    (doc,) = read("a.jsonl", lines(entry))
    assert (doc.text, ents([doc]), doc[0].ent_iob_) == (TEXT, [[("Al Bo", "P")]], "O")
    assert doc[0].text == ("Hi," if "tokens" in entry else "Hi")
    assert not doc.has_annotation("SENT_START")


def test_token_lists(read, ents):
    tokens = ["Al", "ran"]
    numbered = {"tokens": tokens, "ner_tags": [1, 0], "pos_tags": [22, 38], "text": "Al  ran"}
    assert ents(read("a.jsonl", lines(numbered), label_names=["O", "B-P"])) == [[("Al", "P")]]
    assert ents(read("a.jsonl", lines({"tokens": tokens, "tags": ["U-P", "O"]}))) == [[("Al", "P")]]
    (doc,) = read("a.jsonl", lines({"tokens": tokens, "tags": ["NNP", None]}))
    assert [(t.tag_, t.is_sent_start) for t in doc] == [("NNP", True), ("", False)]


def test_no_entities_differs_from_not_annotated(read):
    entries = [{"text": "a", "label": []}, {"text": "a", "answer": "accept"}, {"text": "a"}]
    assert [doc[0].ent_iob_ for doc in read("a.jsonl", lines(*entries))] == ["O", "O", ""]


def test_what_is_left_out_is_counted(read):
    text = lines(
        {"text": "x", "answer": "reject"}, {"text": ""}, {"text": "Alba ran", "label": [[0, 2, "P"]]}
    )
    with pytest.warns(UserWarning, match="ignore: 1, entries without words: 1, spans with .* token: 1"):
        (doc,) = read("a.jsonl", text, misaligned="skip")
    assert [t.ent_iob_ for t in doc] == ["", "O"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            {"text": "Al Bo", "spans": [{"start": 0, "end": 2, "label": "P", "text": "Bo"}]},
            "is 'Bo', .* 'Al'",
        ),
        ({"text": "Al Bo", "label": [[0, 4, "P"]]}, "inside the token 'Bo'"),
        ({"text": "Al", "label": [[0, 9, "P"]]}, "0-9 .* past the end"),
        ({"text": "Al", "spans": [{"start": 0, "label": "P"}]}, "is not a span"),
        ({"text": "Al", "label": ["sport"]}, "Give .start, end, label. spans"),
        ({"text": "Al", "tokens": ["Bo"], "label": [[0, 2, "P"]]}, "that the tokens spell"),
        ({"text": "'s" * 1001}, "1,000 punctuation marks without a space"),
        ({"text": "a" * 10_001}, "limit of 10,000 characters"),
        ({"text": "a " * 500_001}, "limit of 1,000,000 characters"),
        ({"text": "\ud83d"}, "half of a surrogate pair"),
        ({"tokens": ["a", "b"], "tags": ["X"]}, "1 values for 2 tokens"),
        ({"tokens": ["a"], "ner_tags": [3]}, "holds 3.*label_names"),
        ({"tokens": ["a", 1]}, "the token 1 is not a word"),
        ({"tokens": ["a", "b"], "heads": [1, 0]}, "not a tree"),
        ({"body": "a"}, r"has \['body'\].*word_column"),
        (["a"], "is not an object"),
    ],
)
def test_errors(read, entry, message):
    with pytest.raises(ValueError, match=f"a.jsonl, line 2: .*{message}"):
        read("a.jsonl", lines({"text": "fine"}, entry))
