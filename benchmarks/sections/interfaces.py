"""The speed of each way to call a CoNLL-2003 model: from Python, and through the command."""

import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

import spacy_sknn

from ..corpora import Tokens, bare, count_words, make_docs, tokens_of
from ..measure import Stopwatch, interleave, isolated, peak_mb
from ..models import trained
from ..systems import Crf, Sknn
from ..tables import print_table
from ..tasks import Setup
from ..timing import Job, time_tagging

N_ARTICLES = 10_000
ARTICLE_SIZE = 10  # sentences
NEW_WORD_RATE = 0.03  # Words that get two more letters, so that the vocabulary grows as in real news.
N_LESSONS = 100
N_EXPLAINED = 300  # sentences
LONG_DOCS = 1000, 10_000, 100_000  # tokens

SCRIPT = """
import json, sys, spacy
nlp = spacy.load("model")
for doc in nlp.pipe(json.loads(line)["text"] for line in open(sys.argv[1])):
    pass
"""


def run(setup: Setup) -> None:
    print_table(["a sentence at a time", "SkNN, CPU µs", "CRFsuite, CPU µs", "speed"], _one_at_a_time(setup))
    task = setup.tasks["conll2003"]
    nlp = task.blank()
    Sknn(setup.config).fit(nlp, task, task.train.read(nlp.vocab))
    test = task.test.read(nlp.vocab)
    with TemporaryDirectory() as name:
        folder = Path(name)
        spacy_sknn.save(nlp, folder / "model")
        print_table(
            ["in Python", "CPU ms", "against tagging"], _in_python(setup, nlp, test, folder / "model")
        )
        _write_articles(tokens_of(task.train.read(Vocab()) + test), folder)
        print_table(["command", "seconds", "against the first", "peak MB"], _commands(setup, folder))
    print_table(["CPU µs a sentence", "one at a time", "in a batch"], _when_taught(setup, nlp, test))


def _one_at_a_time(setup: Setup) -> Iterator[list[str]]:
    for task in setup.tasks["conll2003"], setup.tasks["ewt-upos"]:
        docs = task.test.read(Vocab())
        systems = Sknn(setup.config), Crf()
        jobs = {
            system.name: Job(trained(system, task), tokens_of(docs), one_by_one=True) for system in systems
        }
        speeds = time_tagging(jobs, setup.n_runs).values()
        ours, theirs = (1e6 * count_words(docs) / len(docs) / each.words_per_cpu_second for each in speeds)
        yield [task.title.removesuffix(" F1"), f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.2f}×"]


def _in_python(setup: Setup, nlp: Language, test: list[Doc], model: Path) -> Iterator[list[str]]:
    runs = [isolated(_tag_and_read, model, tokens_of(test)) for _ in range(setup.n_runs)]
    tagging, reading = map(median, zip(*runs, strict=True))
    yield ["every entity's confidence in the test set", f"{1000 * reading:.1f}", f"{reading / tagging:.2f}×"]

    pipe: Any = nlp.pipeline[-1][1]
    whole = Doc.from_docs(5 * test)
    cases = {f"`explain` of {N_EXPLAINED} sentences, each": test[:N_EXPLAINED]}
    cases |= {f"`explain` of one Doc of {size:,} tokens": [whole[:size].as_doc()] for size in LONG_DOCS}

    def seconds(method: Callable[[Doc], object], docs: list[Doc]) -> float:
        copies = bare(nlp.vocab, docs)
        with Stopwatch() as watch:
            for doc in copies:
                method(doc)
        return watch.cpu / len(docs)

    for title, docs in cases.items():
        times = interleave({method: partial(seconds, method, docs) for method in (pipe, pipe.explain)}, 3)
        tagging, explaining = map(median, times.values())
        yield [title, f"{1000 * explaining:.1f}", f"{explaining / tagging:.0f}×"]


def _when_taught(setup: Setup, nlp: Language, test: list[Doc]) -> Iterator[list[str]]:
    """Teach the model more and more. These are no first passes, so the words are in the caches."""
    pipe: Any = nlp.pipeline[-1][1]
    lessons = setup.tasks["conll2003"].dev.read(nlp.vocab)
    terms = [{"pattern": span.text, "label": span.label_} for doc in lessons for span in doc.ents]

    def microseconds(tag: Callable[[list[Doc]], Iterable[Doc]]) -> float:
        docs = bare(nlp.vocab, test)
        with Stopwatch() as watch:
            list(tag(docs))
        return 1e6 * watch.cpu / len(docs)

    def row(title: str) -> list[str]:
        runs = interleave({tag: partial(microseconds, tag) for tag in (partial(map, nlp), nlp.pipe)}, 5)
        return [title, *(f"{median(times):.0f}" for times in runs.values())]

    yield row("as fitted")
    pipe.learn(lessons[:N_LESSONS], refit=False)
    yield row(f"with {N_LESSONS} lessons")
    pipe.learn_terms(terms)
    yield row("with the dev set's names as terms too")
    pipe.learn_terms([{**term, "id": term["pattern"]} for term in terms])
    yield row("with their ids too")


def _tag_and_read(model: Path, texts: list[Tokens]) -> tuple[float, float]:
    """Return the CPU seconds of a first pass, and of reading its entities' confidence."""
    nlp = spacy_sknn.load(model)
    nlp("Kernels (KS) load now.")
    docs = make_docs(nlp.vocab, texts)
    with Stopwatch() as tagging:
        docs = list(nlp.pipe(docs))
    entities = [entity for doc in docs for entity in doc.ents]
    with Stopwatch() as reading:
        confidence = [entity._.sknn_confidence for entity in entities]
    assert all(confidence)
    return tagging.cpu, reading.cpu


def _write_articles(sentences: list[Tokens], folder: Path) -> None:
    """Write the articles, three times as many, and one sentence with and without its labels."""
    rng = random.Random(0)

    def article(number: int) -> str:
        first = rng.randrange(len(sentences) - ARTICLE_SIZE)
        words = [word for some, _ in sentences[first : first + ARTICLE_SIZE] for word in some]
        for i, word in enumerate(words):
            if word.isalpha() and rng.random() < NEW_WORD_RATE:
                words[i] += "".join(rng.choices(ascii_lowercase, k=2))
        text = " ".join(words).replace(" ,", ",").replace(" .", ".")
        return json.dumps({"id": number, "text": text}) + "\n"

    lines = list(map(article, range(3 * N_ARTICLES)))
    (folder / "news.jsonl").write_text("".join(lines[:N_ARTICLES]))
    (folder / "more.jsonl").write_text("".join(lines))
    (folder / "one.txt").write_text("Ada went to Zogville\n")
    (folder / "one.conll").write_text("Ada B-PER\nwent O\nto O\nZogville B-LOC\n")


def _commands(setup: Setup, folder: Path) -> Iterator[list[str]]:
    """By the wall clock, so it needs two idle cores."""
    for suffix in "", ".examples":
        (shutil.copy if suffix else shutil.copytree)(folder / f"model{suffix}", folder / f"taught{suffix}")

    def sknn(line: str) -> list[str]:
        return ["-m", "spacy_sknn", *line.split()]

    groups = [
        {
            f"a script that runs `nlp.pipe` on {N_ARTICLES:,} articles": ["-c", SCRIPT, "news.jsonl"],
            "`sknn tag`, to JSON Lines": sknn("tag model news.jsonl -o out.jsonl --force"),
            "the same with `--processes 2`": sknn("tag model news.jsonl -o out.jsonl --force --processes 2"),
            "`sknn tag`, to a .spacy file": sknn("tag model news.jsonl -o out.spacy --force"),
            "`sknn extract`": sknn("extract model news.jsonl -o out.csv --force"),
            "`sknn extract --processes 2`": sknn("extract model news.jsonl -o out.csv --force --processes 2"),
            "`sknn extract`, of three times as many": sknn("extract model more.jsonl -o out.csv --force"),
        },
        {
            "`sknn tag` of one sentence": sknn("tag model one.txt"),
            "`sknn explain` of it": sknn("explain model one.txt"),
            "`sknn learn` of it": sknn("learn taught one.conll"),
        },
    ]
    for commands in groups:
        jobs = {title: partial(_run, arguments, folder) for title, arguments in commands.items()}
        first = None
        for title, runs in interleave(jobs, setup.n_runs).items():
            seconds, megabytes = map(median, zip(*runs, strict=True))
            first = first or seconds
            yield [title, f"{seconds:.2f}", f"{seconds / first:.2f}×", f"{megabytes:.0f}"]


def _run(arguments: list[str], folder: Path) -> tuple[float, float]:
    """Run Python, and return its seconds and its peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    peak = 0.0
    while process.poll() is None:
        with suppress(KeyError, OSError):  # It has just ended.
            peak = peak_mb(process.pid)
        time.sleep(0.005)
    if process.returncode:
        sys.exit(f"{arguments} failed.")
    return time.perf_counter() - started, peak
