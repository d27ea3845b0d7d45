"""`select`, `sknn select`, and reading the texts that they choose from."""

import json
from pathlib import Path

import pytest
from helpers import CORPUS, bare, blank, marked, sample, trained

from spacy_sknn.formats.records import Reading, find_sources
from spacy_sknn.web.reading import MAX_CHARS, Splitting, read_entries


def chosen(nlp, pipe, texts, n):
    return [texts[i] for i in pipe.select([nlp.make_doc(text) for text in texts], n)]


def test_from_nothing_it_prefers_frequent_words_and_variety():
    nlp, pipe = blank("sknn_tagger")
    texts = ["odd rare stray", "cats chase mice", "cats chase mice", "mice chase cats", "dogs like bones", ""]
    texts += ["dogs", "like", "bones"]
    assert sorted(chosen(nlp, pipe, texts, 2)) == ["cats chase mice", "dogs like bones"]
    assert sorted(chosen(nlp, pipe, texts, 99)) == sorted(set(texts) - {""})
    assert pipe.select([], 5) == []


def test_from_terms_alone_it_prefers_their_sentences():
    nlp, pipe = blank("sknn_ner")
    pipe.learn_terms([{"label": "DRUG", "pattern": "aspirin"}])
    assert chosen(nlp, pipe, ["we took tea today", "we took aspirin today"], 1) == ["we took aspirin today"]


def test_it_prefers_what_the_model_gets_wrong_without_seeing_the_labels():
    nlp, pipe = trained("sknn_ner")
    gold = sample("sknn_ner", nlp.vocab, "dev")
    order = pipe.select(gold, len(gold))
    assert order == pipe.select([bare(doc) for doc in gold], len(gold))
    wrong = [[t.ent_type for t in nlp(bare(gold[i]))] != [t.ent_type for t in gold[i]] for i in order]
    assert sum(wrong[:20]) > sum(wrong[-20:]) + 3


def test_what_it_has_learned_is_left_out():
    nlp, pipe = trained("sknn_ner")
    pipe.learn([marked(nlp.vocab, "Zork/B-ORG rose")], refit=False)
    assert chosen(nlp, pipe, ["Zork rose", "It fell"], 2) == ["It fell"]


def test_bad_arguments():
    nlp, pipe = blank("sknn_ner")
    with pytest.raises(ValueError, match="list of Docs"):
        pipe.select(["a text"], 1)
    with pytest.raises(ValueError, match="n must be"):
        pipe.select([nlp.make_doc("a")], 0)


def test_the_command(sknn):
    lines = sknn("select", CORPUS / "texts", "-n", 7).out.splitlines()
    everything = "".join(path.read_text() for path in (CORPUS / "texts").iterdir())
    assert len(set(lines)) == 7 and all(line in everything for line in lines)
    sknn("select", "texts.txt", "--terms", CORPUS / "drugs.csv", "-n", 1, "-o", "next.jsonl")
    assert [span["label"] for span in json.loads(Path("next.jsonl").read_text())["spans"]] == ["DRUG"]
    assert "only 6" in sknn("select", "texts.txt").err


def sentences(content, name="in.txt", lang="en", paragraphs=False, whole=False, **options):
    Path(name).write_bytes(content.encode())
    reading = Reading(**options)
    entries = read_entries(find_sources(name, reading), reading, Splitting(lang, paragraphs, whole))
    assert all(entry.record.text.startswith(entry.text, entry.offset) for entry in entries)
    return [(entry.line, entry.text) for entry in entries]


def test_sentences_are_split_at_full_stops_but_not_at_abbreviations():
    text = '\ufeffDr. Li of the U.S. Army came.  "Why?" he asked. See Fig. 2.\r\n\r\nIt\u00a0ended\r\n'
    expected = ["Dr. Li of the U.S. Army came.", '"Why?" he asked.', "See Fig. 2."]
    assert sentences(text) == [*((1, sentence) for sentence in expected), (3, "It\u00a0ended")]
    assert sentences("你好。再见！", lang="zh") == [(1, "你好。"), (1, "再见！")]


def test_a_long_sentence_is_cut_and_loses_nothing():
    pieces = [text for _, text in sentences("word " * 400)]
    assert max(map(len, pieces)) <= MAX_CHARS and " ".join(pieces).split() == ["word"] * 400


def test_wrapped_lines_get_advice():
    wrapped = "It was a\ndark and\nstormy night.\n\nRain fell.\n"
    with pytest.warns(UserWarning, match="paragraphs"):
        sentences(wrapped)
    assert sentences(wrapped, paragraphs=True) == [
        (1, "It was a\ndark and\nstormy night."),
        (5, "Rain fell."),
    ]


def test_a_sheet_has_a_text_or_a_word_in_each_row():
    sheet = 'Notes\nid;Text\n1;"It came; it went.\nThen rain."\n2;\n3;The ward was quiet.\n'
    assert sentences(sheet, "in.csv") == [
        (3, "It came; it went."),
        (3, "Then rain."),
        (6, "The ward was quiet."),
    ]
    assert sentences("id,note\n1,The ward was quiet.\n", "in.csv", word_column="note") == [
        (2, "The ward was quiet.")
    ]
    assert sentences("text,label\nAda,B-PER\nsang,O\n", "in.csv") == [(2, "Ada sang")]


def test_records_are_split_and_given_tokens_are_kept():
    assert sentences('{"text": "One came. Two left."}\n', "in.jsonl") == [(1, "One came."), (1, "Two left.")]
    assert sentences("co-op\tB-ORG\nwon\tO\n.\tO\nAye\tO\n", "in.conll") == [(1, "co-op won . Aye")]


def test_the_items_of_a_list_keep_their_numbers():
    assert sentences("Plan:\n1. Rest at home\n") == [(1, "Plan:"), (2, "1. Rest at home")]


def test_a_long_text_is_split_as_a_short_one_is(monkeypatch):
    monkeypatch.setattr("spacy_sknn.web.reading.MAX_SPLIT_CHARS", 40)
    assert sentences("Ada came home. " * 9) == [(1, "Ada came home.")] * 9


def test_whole_records_keep_their_line_breaks_and_are_cut_between_sentences(monkeypatch):
    note = "Name: Ada\r\nShe came. She left.\n\nPlan: rest"
    assert sentences(f" {note}\n", whole=True) == [(1, note)]
    assert [line for line, _ in sentences(note, whole=True, paragraphs=True)] == [1, 4]
    monkeypatch.setattr("spacy_sknn.web.reading.MAX_SHOWN_CHARS", 25)
    assert sentences(note, whole=True) == [(1, "Name: Ada\r\nShe came."), (2, "She left.\n\nPlan: rest")]
