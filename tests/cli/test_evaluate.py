import json
from pathlib import Path

import pytest
from helpers import CORPUS


def write(name, *entries):
    Path(name).write_text(
        "".join(json.dumps({"text": text, "spans": spans}) + "\n" for text, spans in entries)
    )


def test_documents_are_scored_by_characters_from_their_raw_text(sknn):
    Path("terms.txt").write_text("aspirin\n")
    write(
        "dev.jsonl",
        ("Take aspirin(75mg)", [[5, 12, "DRUG"]]),  # Right, although the model must split a token.
        ("Take aspirin(75mg)\nnow", [[5, 17, "DRUG"]]),  # Wrong, although it is within the gold token.
        ("Take aspirin75 now", [[5, 12, "DRUG"]]),  # Only gold tokens would give this one away.
    )
    terms = ("--terms", "terms.txt", "--term-label", "DRUG")
    trained = sknn("train", *terms, "-t", "ner", "-o", "model", "--dev", "dev.jsonl")
    scores = json.loads(sknn("evaluate", "model", "dev.jsonl", "--json").out)
    assert (scores["ents_p"], scores["ents_r"]) == pytest.approx((1 / 2, 1 / 3))
    assert scores["per_label"]["sknn_ner"]["DRUG"]["f"] == pytest.approx(scores["ents_f"])
    assert "ents_f 40.00" in trained.out


def test_spans_that_cut_tokens_do_not_ask_for_a_tokenizer(sknn):
    write(
        "train.jsonl",
        *[
            (f"Ward{i} Sex:H. Age:{i}y", [[len(f"Ward{i} Sex:"), len(f"Ward{i} Sex:H"), "SEX"]])
            for i in range(60)
        ],
    )
    result = sknn("train", "train.jsonl", "-t", "ner", "-o", "model", "--dev", "train.jsonl")
    assert "tokenizer" not in result.err
    assert "ents_f 100.00" in result.out


def test_sweeps_trade_precision_for_recall(sknn, ner, tagger):
    arguments = ("evaluate", ner, CORPUS / "dev.conll", "--sweep", "confidence", "--sweep", "recall_bias")
    scores = json.loads(sknn(*arguments, "--json").out)
    for setting, rows in scores["sweeps"]["sknn_ner"].items():
        [usual] = [row for row in rows if row["value"] == 0]
        assert usual["f"] == pytest.approx(scores["ents_f"])
        strict = rows[-3] if setting == "confidence" else rows[0]
        assert strict["r"] < usual["r"]
        assert strict["p"] > (usual if setting == "confidence" else rows[-1])["p"]
    assert "RECALL_BIAS  PRECISION" in sknn(*arguments).out
    sknn("evaluate", tagger, CORPUS / "dev.conllu", "--sweep", "confidence", error="ner and spans")


def test_meddocan(sknn, data):
    result = sknn("train", data / "meddocan/train", "-t", "ner", "--lang", "es", "-o", "model")
    assert result.err.count("warning") <= 1
    assert "tokenizer" not in result.err
    assert json.loads(sknn("evaluate", "model", data / "meddocan/dev", "--json").out)["ents_f"] > 0.95
