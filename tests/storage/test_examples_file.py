"""`spacy_sknn.save` and `load`."""

import json
import os
import shutil
import signal
import sqlite3
import sys
import warnings
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
import spacy
import treebank
from helpers import ROOT, blank, entities, marked, output, sample, trained

import spacy_sknn
from spacy_sknn.doc.metadata import Origin, origin_of, set_origin
from spacy_sknn.pipeline import io as folders
from spacy_sknn.storage import examples_file
from spacy_sknn.storage.container import pack, unpack
from spacy_sknn.storage.examples_corpus import read_examples
from spacy_sknn.storage.examples_file import ExamplesFile, uri_of

TEXT = "We grow quorple here"


def teach(nlp, text="We grow quorple/B-PLANT here"):
    return nlp.get_pipe("sknn_ner").learn([marked(nlp.vocab, text)])


@pytest.fixture
def model(tmp_path):
    spacy_sknn.save(trained("sknn_ner", epochs=2)[0], tmp_path / "model")
    return tmp_path / "model"


def test_the_file_is_private_and_brings_everything_back(model):
    nlp = spacy_sknn.load(model)
    before = output(nlp)
    ids = teach(nlp)
    spacy_sknn.save(nlp, model)
    assert sorted(os.listdir(model.parent)) == ["model", "model.examples"]
    assert model.with_suffix(".examples").stat().st_mode & 0o777 == 0o600
    again = spacy_sknn.load(model)
    pipe = again.get_pipe("sknn_ner")
    assert output(again) == output(nlp)
    assert pipe.explain(again(TEXT))[2].neighbours[0].words == TEXT.split()
    pipe.forget(ids)
    assert output(again) == before
    spacy_sknn.save(again, model)
    assert b"quorple" not in model.with_suffix(".examples").read_bytes()


def stored(model):
    return list(spacy_sknn.load(model).get_pipe("sknn_ner")._model.examples)


def test_a_save_writes_only_the_kinds_of_example_that_changed(model, monkeypatch):
    kinds = []
    encode = examples_file.save_example
    monkeypatch.setattr(examples_file, "save_example", lambda each: kinds.append(each.kind) or encode(each))
    nlp = spacy_sknn.load(model)
    teach(nlp)
    spacy_sknn.save(nlp, model)
    nlp.get_pipe("sknn_ner").learn_terms([{"pattern": "teasel", "label": "PLANT"}])
    spacy_sknn.save(nlp, model)
    assert kinds == ["lesson", "term"]
    assert [example.kind for example in stored(model) if example.text] == ["corpus"] * 300 + kinds


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM examples WHERE id < 9",
        "UPDATE examples SET content = '{}'; DELETE FROM models",
        "UPDATE examples SET content = '{}'; INSERT INTO models VALUES ('', x'', NULL)",
    ],
    ids=["lost rows", "another model", "an unfinished save"],
)
def test_a_save_writes_unchanged_examples_again_if_the_file_may_lack_them(model, script):
    before = stored(model)
    nlp = spacy_sknn.load(model)
    with closing(sqlite3.connect(model.with_suffix(".examples"))) as connection:
        connection.executescript(script)
    spacy_sknn.save(nlp, model)
    assert stored(model) == before


def test_a_copy_of_the_folder_takes_no_example_along(model):
    nlp = spacy_sknn.load(shutil.copytree(model, model.with_name("copy")))
    pipe = nlp.get_pipe("sknn_ner")
    assert output(nlp) == output(spacy_sknn.load(model))
    assert {(n.example_id, n.token_index, n.words) for n in pipe.explain(nlp("Wales"))[0].neighbours} == {
        (None,) * 3
    }
    with pytest.raises(ValueError, match=r"example 3.*spacy_sknn\.load"):
        pipe.forget([3])


def test_a_folder_that_spacy_alone_has_saved_since_still_finds_its_examples(model):
    nlp = spacy.load(model)
    teach(nlp)
    nlp.to_disk(model)
    again = spacy_sknn.load(model)
    pipe = again.get_pipe("sknn_ner")
    assert output(again) == output(nlp) and pipe.attach([]) == 1
    pipe.forget([3])
    pipe.refit()
    assert entities(again(TEXT)) == entities(again("Is quorple edible?")) == [("quorple", "PLANT")]


def test_saving_a_pipeline_that_was_loaded_alone_keeps_the_files_text(model):
    nlp = spacy.load(model)
    teach(nlp)
    spacy_sknn.save(nlp, model)
    assert spacy_sknn.load(model).get_pipe("sknn_ner").attach([]) == 0
    assert sorted(os.listdir(model.parent)) == ["model", "model.examples"]


def test_another_pipelines_file_is_refused_by_name(model):
    nlp, pipe = blank("sknn_ner", epochs=1)
    pipe.fit(sample("sknn_ner", nlp.vocab, "dev"))
    for other in nlp, trained("sknn_pos")[0]:
        other.to_disk(model.with_name("other"))
        shutil.copy(model.with_suffix(".examples"), model.with_name("other.examples"))
        with pytest.raises(ValueError, match=r"other\.examples holds the examples of another pipeline"):
            spacy_sknn.load(model.with_name("other"))
        shutil.rmtree(model.with_name("other"))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (None, "not a database"),
        ("PRAGMA user_version = 99", "format version 99; upgrade"),
        ("PRAGMA application_id = 1", "another program's"),
        ("DELETE FROM examples WHERE id = 7", "lacks example 7"),
        ("UPDATE examples SET content = '{}' WHERE id = 7", "malformed"),
    ],
)
def test_a_damaged_file_is_named(model, statement, message):
    file = model.with_suffix(".examples")
    if statement:
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(statement)
    else:
        file.write_text("my own notes " * 50)
    with pytest.raises(ValueError, match=rf"examples file.*{message}"):
        spacy_sknn.load(model)


def test_a_save_over_another_pipelines_lesson_moves_it_aside(model):
    first, second = spacy_sknn.load(model), trained("sknn_ner", epochs=2)[0]
    teach(first)
    spacy_sknn.save(first, model)
    teach(second, "We grow teasel/B-PLANT here")
    with pytest.warns(UserWarning, match=r"1 example that.*model\.1\.examples"):
        spacy_sknn.save(second, model)
    assert b"quorple" in model.with_suffix(".1.examples").read_bytes()
    assert model.with_suffix(".1.examples").stat().st_mode & 0o777 == 0o600


def test_a_save_leaves_other_files_in_the_folder(model):
    (model / "NOTES.txt").write_text("mine")
    spacy_sknn.save(spacy_sknn.load(model), model)
    assert (model / "NOTES.txt").read_text() == "mine"


def is_killed(action, step):
    """Run it in a child that gets SIGKILL just before its nth change to a file's name or to the database."""
    if pid := os.fork():
        status = os.waitpid(pid, 0)[1]
        assert status in (0, signal.SIGKILL)
        return status != 0
    steps = count()

    def tick():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def then_tick(method):
        return lambda *arguments: (method(*arguments), tick())

    sys.addaudithook(lambda event, _: tick() if event in ("os.rename", "sqlite3.connect") else None)
    ExamplesFile.add, ExamplesFile.prune = then_tick(ExamplesFile.add), then_tick(ExamplesFile.prune)
    try:
        action()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("has_file", [False, True])
def test_the_two_agree_wherever_a_save_is_killed(model, whole, has_file):
    if not has_file:
        model.with_suffix(".examples").unlink()
    nlp = spacy_sknn.load(model)
    teach(nlp)
    outcomes = []
    for step in count():
        home = shutil.copytree(model.parent, model.parent.with_name(f"{model.parent.name}-{step}"))
        copy = home / "model"

        def write(copy=copy):
            if whole:
                return folders.write(nlp, copy, replace_all=True)
            return folders.write_components([nlp.get_pipe("sknn_ner")], copy)

        killed = is_killed(write, step)
        assert (copy / "config.cfg").is_file() or sys.platform not in ("linux", "darwin")
        pipe = spacy_sknn.load(copy).get_pipe("sknn_ner")
        outcomes.append("PLANT" in pipe.labels)
        assert pipe.attach([]) == (0 if has_file else 300)
        write()
        assert not list(home.rglob(".*"))
        if not killed:
            break
    assert outcomes == sorted(outcomes) and outcomes.count(False) > 1 < outcomes.count(True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
@pytest.mark.parametrize("can_exchange", [True, False])
@pytest.mark.parametrize("is_learned", [True, False])
def test_a_folder_loads_wherever_a_change_of_tokenizer_is_killed(
    tmp_path, monkeypatch, can_exchange, is_learned
):
    if not can_exchange:
        monkeypatch.setattr(folders, "exchange", lambda *_: False)
    old, new = [spacy.blank("xx"), treebank.tokenizing()][:: 1 if is_learned else -1]
    for step in count():
        folder = tmp_path / str(step) / "model"
        spacy_sknn.save(old, folder)
        (folder / "NOTES.txt").write_text("mine")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            killed = is_killed(partial(spacy_sknn.save, new, folder), step)
        assert len((spacy.load if can_exchange else spacy_sknn.load)(folder)("Le chat")) == 2
        assert (folder / "NOTES.txt").read_text() == "mine"
        if not killed:
            break
    assert type(spacy_sknn.load(folder).tokenizer) is type(new.tokenizer) and step > 2


def test_a_format_1_pipeline_without_text_keeps_its_ids_in_the_file(tmp_path):
    old = shutil.copytree(ROOT / "tests" / "saved" / "format-1", tmp_path / "old")
    file = old / "sknn_ner" / "model"
    packed = pack(unpack(file.read_bytes()) | {"texts": []})
    file.write_bytes(packed[:4] + b"\1" + packed[5:])
    spacy_sknn.save(spacy.load(old, config={"components.sknn_ner.keep_text": False}), tmp_path / "new")
    nlp = spacy_sknn.load(tmp_path / "new")
    ner = nlp.get_pipe("sknn_ner")
    assert entities(nlp("Bo sings")) == [("Bo", "BAND")] and ("Bo", "BAND") in entities(
        nlp("Ada moved to Bo")
    )
    assert ner.explain(nlp("Ada moved to Turin"))[3].neighbours[0].example_id == 0
    assert ner.attach([nlp.make_doc("Ada moved to Turin")]) == 2
    ner.forget([2])
    assert entities(nlp("Bo sings")) == [("Bo", "PER")]
    assert ner.attach([nlp.make_doc("Bo sings")]) == 0
    ner.refit()
    assert entities(nlp("Ada moved to Turin")) == [("Ada", "PER"), ("Turin", "LOC")]


def test_an_examples_record_offset_and_annotator_go_to_the_file_alone(model):
    nlp = spacy_sknn.load(model)
    origins = [Origin(str(model.with_name("notes.csv")), 3, "note-7", 0, "second reader"), Origin(record=12)]
    docs = [marked(nlp.vocab, f"We grow {name}/B-PLANT") for name in ("quorple", "teasel")]
    for doc, origin in zip(docs, origins, strict=True):
        set_origin(doc, origin)
    ids = nlp.get_pipe("sknn_ner").learn(docs)
    spacy_sknn.save(nlp, model)
    examples = spacy_sknn.load(model).get_pipe("sknn_ner")._model.examples
    assert [examples[i].origin for i in ids] == origins
    assert list(map(origin_of, read_examples(model.with_suffix(".examples"), nlp.vocab)[-2:])) == origins
    assert "note-7" not in json.dumps(unpack((model / "sknn_ner" / "model").read_bytes()), default=len)


def test_sqlite_is_given_only_its_path_by_position(model, monkeypatch):
    """Python 3.15 takes nothing else so."""
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda database, **options: connect(database, **options))
    spacy_sknn.save(spacy_sknn.load(model), model)
    assert spacy_sknn.load(model).get_pipe("sknn_ner").attach([]) == 0


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\my model.examples"), "file:////server/share/my%20model.examples"),
        (PureWindowsPath(r"C:\models\a.examples"), "file:///C:/models/a.examples"),
        (PurePosixPath("/models/50%?#.examples"), "file:///models/50%25%3F%23.examples"),
    ],
)
def test_a_uri_never_has_an_authority(path, uri):
    assert uri_of(path) == uri + "?mode=rw"


@pytest.mark.skipif(os.name == "nt", reason="two slashes name a server there")
def test_sqlite_opens_a_path_that_starts_as_a_network_path_does(tmp_path):
    path = tmp_path / "50% é?#.examples"
    with ExamplesFile.open(Path(f"/{path}"), create=True) as file, file.transaction(write=True):
        assert file.components() == []
    assert os.listdir(tmp_path) == [path.name] and path.stat().st_size
