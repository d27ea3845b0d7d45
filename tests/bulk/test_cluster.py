import os
import sys

import pytest

from spacy_sknn.bulk import tag_files
from spacy_sknn.cli import main

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # It serves HTTP even with no dashboard.
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": http}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def expected(model, texts, tmp_path, contents):
    tag_files(model, texts, tmp_path / "expected")
    return contents(tmp_path / "expected")


def test_the_command_equals_one_process_and_loads_once_a_worker(
    client, model, texts, tmp_path, contents, expected
):
    def n_loads():
        from spacy_sknn.bulk.worker import pipeline

        return pipeline.cache_info().misses

    before = client.run(n_loads)
    options = ["--output-dir", str(tmp_path / "out"), "--scheduler", client.scheduler.address]
    assert main(["tag", str(model), str(texts), *options]) == 0
    assert contents(tmp_path / "out") == expected
    assert max(n - before[worker] for worker, n in client.run(n_loads).items()) == 1


def test_a_workers_error_and_warning_reach_the_caller(client, model, texts, tmp_path):
    (texts / "bad.txt").write_bytes(b"Zo\xeb")
    (texts / "empty.conll").write_text("")
    with (
        pytest.warns(match="holds no sentences"),
        pytest.raises(ValueError, match=r"bad\.txt, line 1.* 1 of 9"),
    ):
        tag_files(model, texts, tmp_path / "out", scheduler=client)
    assert len(list((tmp_path / "out").rglob("*.jsonl"))) == 8


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_worker_killed_halfway_through_a_file_loses_nothing(
    client, model, texts, tmp_path, contents, expected
):
    out, note = tmp_path / "out", tmp_path / "killed"

    def arrange_death():
        from spacy_sknn.bulk import worker

        tag_stream = worker.tag_stream

        def dying(nlp, origins, task):
            for i, pair in enumerate(tag_stream(nlp, origins, task)):
                if i == 55 and origins[0].origin.name == "dev.conllu" and not note.exists():
                    note.touch()
                    os.kill(os.getpid(), 9)
                yield pair

        worker.tag_stream = dying

    before = set(client.run(os.getpid).values())
    client.run(arrange_death)
    tag_files(model, texts, out, scheduler=client)
    assert note.exists()
    assert before - set(client.run(os.getpid).values())
    assert contents(out) == expected


def test_extract_equals_one_process(client, model, texts, capsys):
    arguments = ["extract", str(model), str(texts / "a"), "--unit", "line", "--batch-size", "9"]
    assert main(arguments) == 0
    expected = capsys.readouterr().out
    assert main([*arguments, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == expected
    assert expected.count("\n") > 20
