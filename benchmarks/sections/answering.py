"""How long the page of `sknn annotate` keeps its user waiting, with 100,000 sentences of text."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..encoded import ROBERTA
from ..tables import print_table
from ..tasks import Setup, Source

N_SENTENCES = 100_000
N_ANSWERS = 300
PAUSE = 0.1  # Seconds between answers. So quick an annotator keeps the background work running.
N_WARMING = 5  # Answers in a run before the measured one, which compile the kernels.

_open = build_opener(ProxyHandler({})).open


def run_with_transformer(setup: Setup) -> None:
    run(setup, ["--transformer", ROBERTA])


def run(setup: Setup, options: Sequence[str] = ()) -> None:
    docs = Source(setup.data / "conll2003" / "train.txt").read(Vocab())
    names = {span.text: span.label_ for doc in docs for span in doc.ents}
    with TemporaryDirectory() as scratch:
        texts = Path(scratch, "texts.txt")
        texts.write_text("\n".join(_sentences(docs)), encoding="utf-8")
        with _server(texts, Path(scratch, "warming"), options) as address:
            _answer(address, names, N_WARMING)
        starts = []
        for n_answers in N_ANSWERS, 0:
            started = time.perf_counter()
            with _server(texts, Path(scratch, "model"), options) as address:
                _call(address, "next")
                starts.append(time.perf_counter() - started)
                if n_answers:
                    waits, refitting = _answer(address, names, n_answers)
    rows = [["from nothing", f"{starts[0]:.1f}"], ["resuming after kill -9", f"{starts[1]:.1f}"]]
    print_table(["command to first sentence", "seconds"], rows)
    groups = {"all answers": waits, "during a refit": waits[refitting]}
    print_table(
        ["answer to next sentence", "answers", "median, ms", "95th percentile, ms", "longest, ms"],
        (
            [title, str(len(some)), *(f"{1000 * wait:.0f}" for wait in np.percentile(some, [50, 95, 100]))]
            for title, some in groups.items()
            if len(some)
        ),
    )


def _sentences(docs: list[Doc]) -> Iterator[str]:
    """Different sentences, each the first half of one from the corpus and the second half of another."""
    rng = random.Random(0)
    sentences = [[token.text for token in doc] for doc in docs if len(doc) > 5]
    made = set()
    while len(made) < N_SENTENCES:
        first, second = rng.choices(sentences, k=2)
        sentence = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
        if sentence not in made:
            made.add(sentence)
            yield sentence


@contextmanager
def _server(texts: Path, folder: Path, options: Sequence[str]) -> Iterator[str]:
    command = [
        sys.executable,
        "-m",
        "spacy_sknn",
        "annotate",
        texts,
        "--labels",
        "PER,ORG,LOC,MISC",
        *options,
    ]
    with subprocess.Popen([*command, "--output", folder], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def _call(address: str, path: str, body: dict | None = None) -> Any:
    data = body and json.dumps(body).encode()
    with _open(Request(f"{address}api/{path}", data, {"Content-Type": "application/json"})) as response:
        return json.load(response)


def _answer(address: str, names: dict[str, str], n: int) -> tuple[np.ndarray, np.ndarray]:
    """The wait after each answer, and whether a refit was running. It asks for all that the page does."""
    card = _call(address, "next")["card"]
    waits = []
    refitting = []
    for _ in range(n):
        answer = {"address": card["address"], "version": card["version"], "suggested": card["marks"]}
        answer |= {"marks": list(_marks(card, names)), "confirmed": []}
        started = time.perf_counter()
        turn = _call(address, "accept", answer)
        waits.append(time.perf_counter() - started)
        refitting.append(turn["state"]["refitting"])
        card = turn["card"]
        start, end, *_ = (card["marks"] or card["words"])[0]
        _call(address, f"why/{card['address']}?start={start}&end={end}")
        _call(address, f"effects/{answer['address']}")
        time.sleep(PAUSE)
    return np.array(waits), np.array(refitting)


def _marks(card: dict, names: dict[str, str]) -> Iterator[list]:
    """The corpus's names, longest first."""
    bounds = card["words"]
    words = [card["text"][start:end] for start, end in bounds]
    start = 0
    while start < len(words):
        ends = (end for end in range(len(words), start, -1) if " ".join(words[start:end]) in names)
        end = next(ends, None)
        if end:
            yield [bounds[start][0], bounds[end - 1][1], names[" ".join(words[start:end])]]
        start = end or start + 1
