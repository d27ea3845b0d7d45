import sys

import pytest
import spacy

from spacy_sknn.bulk import tag_files
from spacy_sknn.bulk.stream import Task, tag_stream
from spacy_sknn.cli import main
from spacy_sknn.formats.records import find_sources


def test_each_file_is_what_tag_prints_for_it(model, texts, tmp_path, contents, capsys):
    report = tag_files(model, texts, tmp_path / "out", to="conllu")
    written = contents(tmp_path / "out")
    assert set(written) == {"a", "b", "dev.conllu", *(f"{f}/{i}.conllu" for f in "ab" for i in range(3))}
    assert len(report.written) == 7
    assert main(["tag", str(model), str(texts / "b/1.txt"), "--to", "conllu"]) == 0
    assert written["b/1.conllu"].decode() == capsys.readouterr().out
    options = ["--output-dir", str(tmp_path / "two"), "--to", "conllu", "--processes", "2"]
    assert main(["tag", str(model), str(texts), *options]) == 0
    assert contents(tmp_path / "two") == written


def test_a_bad_file_stops_no_other_and_resume_repeats_it(model, texts, tmp_path, contents):
    out, bad = tmp_path / "out", texts / "a/0.txt"
    good = bad.read_bytes()
    bad.write_bytes(good * 5 + b"\nZo\xeb")
    with pytest.raises(ValueError, match=r"0\.txt, line \d+: the text is not valid.* 1 of 7 files failed"):
        tag_files(model, texts, out, batch_size=5)
    assert sum(data is not None for data in contents(out).values()) == 6
    bad.write_bytes(good)
    with pytest.raises(ValueError, match="exists"):
        tag_files(model, texts, out)
    assert tag_files(model, texts, out, resume=True).written == [out / "a/0.jsonl"]
    resumed = contents(out)
    assert len(tag_files(model, texts, out, force=True).written) == 7
    assert contents(out) == resumed


def test_outputs_never_take_the_place_of_inputs_or_each_other(model, texts, tmp_path, contents):
    (texts / "dev.txt").write_text("Ada moved.")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="is inside the input"):
        tag_files(model, texts, texts / "out", force=True)
    with pytest.raises(ValueError, match="is one of the inputs"):
        tag_files(model, texts / "dev.conllu", texts, to="conllu", force=True)
    with pytest.raises(ValueError, match="would both become"):
        tag_files(model, texts, tmp_path / "out")
    assert contents(tmp_path) == before


def test_new_words_do_not_pile_up(model, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_sknn.bulk.texts.WARM_WORDS", 0)
    (tmp_path / "new.txt").write_text("\n".join(f"word{i}x came" for i in range(500)))
    nlp = spacy.load(model)
    size = len(nlp.vocab.strings)
    task = Task(batch_size=10)
    sources = find_sources(tmp_path / "new.txt", task.reading())
    sizes = [len(nlp.vocab.strings) for _ in tag_stream(nlp, sources, task)]
    assert len(sizes) == 500
    assert max(sizes) < size + 100


def test_without_dask_it_says_how_to_install_it(model, texts, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    options = ["--output-dir", str(tmp_path / "out"), "--scheduler", "inproc://unused"]
    assert main(["tag", str(model), str(texts), *options]) == 1
    assert capsys.readouterr().err.endswith('In a clone of spacy-sknn, run: pip install ".[dask]"\n')
