"""How fast `sknn serve` answers a client on the same machine, and what it keeps through kills."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import numpy as np
import spacy
from spacy.tokens import Doc

import spacy_sknn

from ..measure import resident_mb
from ..tables import print_table
from ..tasks import NER, Setup, Source

TOKEN = "benchmark"
N_REQUESTS = 1000
N_LESSONS = 200
BATCH = 100  # documents
DOCUMENT = 15  # sentences
START_UP_SECONDS = 5  # A new server saves once, in the background.
N_CLIENTS = 8
LESSON_SHARE = 0.02  # Of a client's requests in the soak.
N_KILLS = 3  # In the first half of the soak. The second half shows the memory of one process.


class Server:
    """The command in a process of its own. It keeps its port when it is started again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = 0
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "spacy_sknn", "serve", self.folder, "--port", str(self.port)]
        environment = os.environ | {"SKNN_TOKEN": TOKEN}
        self.process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        self.port = int(self.process.stdout.readline().rpartition(":")[2])

    def close(self) -> None:
        with self.process:
            self.process.kill()


class Client:
    """One connection, which is kept open."""

    def __init__(self, server: Server) -> None:
        self.connection = HTTPConnection("127.0.0.1", server.port)

    def call(self, path: str, **body: Any) -> Any:
        data = json.dumps(body).encode() if body else None
        self.connection.request("POST" if body else "GET", path, data, {"Authorization": f"Bearer {TOKEN}"})
        response = self.connection.getresponse()
        reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(reply["error"])
        return reply

    def extract(self, *texts: str) -> list[dict]:
        return self.call("/extract", records=[{"text": text} for text in texts])["entities"]

    def learn(self, *docs: Doc) -> list[int]:
        return self.call("/learn", examples=[_example(doc) for doc in docs])["ids"]


def _example(doc: Doc) -> dict:
    spans = [{"start": span.start_char, "end": span.end_char, "label": span.label_} for span in doc.ents]
    return {"text": doc.text, "spans": spans}


def _seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def run(setup: Setup) -> None:
    nlp = spacy.blank("en")
    train = Source(setup.data / "conll2003" / "train.txt").read(nlp.vocab)
    docs = Source(setup.data / "conll2003" / f"{setup.split}.txt").read(nlp.vocab)
    nlp.add_pipe(NER.sknn_factory, config=setup.config).fit(train)
    with TemporaryDirectory() as scratch:
        for name in "timed", "soaked":
            spacy_sknn.save(nlp, Path(scratch, name))
        with closing(Server(Path(scratch, "timed"))) as server:
            compare_batches(server, docs, setup.n_runs)
            header = ["request", "requests", "median, ms", "95th percentile, ms", "longest, ms"]
            rows = (
                [title, f"{len(some):,}", *(f"{1000 * x:.1f}" for x in np.percentile(some, [50, 95, 100]))]
                for title, some in time_requests(Client(server), docs)
            )
            print_table(header, rows)
        with closing(Server(Path(scratch, "soaked"))) as server:
            soak(server, docs, setup.soak_seconds)


def compare_batches(server: Server, docs: list[Doc], n_runs: int) -> None:
    """Each run is a pass over all the documents. Both sides have had one pass before."""
    time.sleep(START_UP_SECONDS)
    texts = [" ".join(doc.text for doc in docs[i : i + DOCUMENT]) for i in range(0, len(docs), DOCUMENT)]
    batches = [texts[i : i + BATCH] for i in range(0, len(texts) - BATCH + 1, BATCH)]
    nlp = spacy.load(server.folder)
    client = Client(server)
    ways = [lambda batch: list(spacy_sknn.extract(nlp, batch)), lambda batch: client.extract(*batch)]
    runs = [[sum(_seconds(way, batch) for batch in batches) for way in ways] for _ in range(n_runs + 1)]
    direct, served = (1000 * median(times) / len(batches) for times in zip(*runs[1:], strict=True))
    header = ["batch", "`spacy_sknn.extract`, ms", "`/extract`, ms", "share of the speed"]
    print_table(header, [[f"{BATCH} documents", f"{direct:.1f}", f"{served:.1f}", f"{direct / served:.2f}"]])


def time_requests(client: Client, docs: list[Doc]) -> Iterator[tuple[str, list[float]]]:
    """One request at a time. The refit is brought on by teaching the other sentences."""
    rng = random.Random(0)
    yield "`/extract`", [_seconds(client.extract, doc.text) for doc in rng.sample(docs, N_REQUESTS)]
    yield "`/learn`", [_seconds(client.learn, doc) for doc in docs[:N_LESSONS]]
    client.learn(*docs[N_LESSONS:])
    deadline = time.monotonic() + 30
    while not client.call("/health")["refitting"]:
        if time.monotonic() > deadline:
            raise RuntimeError("the lessons have brought on no refit")
    waits = []
    while client.call("/health")["refitting"]:
        waits += [_seconds(client.extract, doc.text) for doc in rng.sample(docs, 20)]
    yield "`/extract` during a refit", waits


def soak(server: Server, docs: list[Doc], seconds: float) -> None:
    """Clients tag sentences with invented words and teach others, while the server is killed at times."""
    stopped = Event()
    restarts = [0]  # It is odd while the server is down.
    acknowledged: dict[int, str] = {}
    errors = []

    def work(seed: int) -> int:
        rng = random.Random(seed)
        client = Client(server)
        connected = 0
        n_requests = 0
        while not stopped.is_set():
            n_requests += 1
            while restarts[0] % 2:
                time.sleep(0.05)
            if connected != restarts[0]:
                connected = restarts[0]
                client.connection.close()
            doc = rng.choice(docs)
            try:
                if rng.random() < LESSON_SHARE:
                    [lesson] = client.learn(doc)
                    if lesson in acknowledged:
                        raise RuntimeError(f"the id {lesson} was given twice")
                    acknowledged[lesson] = doc.text
                else:
                    client.extract(doc.text + "".join(f" Q{rng.getrandbits(40):x}" for _ in range(5)))
            except (OSError, HTTPException, json.JSONDecodeError, RuntimeError) as error:
                client.connection.close()
                if connected == restarts[0] or isinstance(error, RuntimeError):
                    errors.append(error)
        return n_requests

    with ThreadPoolExecutor(N_CLIENTS) as pool:
        counts = pool.map(work, range(N_CLIENTS))
        try:
            for _ in range(N_KILLS):
                time.sleep(seconds / 2 / N_KILLS)
                restarts[0] += 1
                try:
                    server.close()
                    server.start()
                finally:
                    restarts[0] += 1
            memory = []
            for _ in range(3):
                time.sleep(seconds / 6)
                memory.append(resident_mb(server.process.pid))
        finally:
            stopped.set()
    server.close()
    lessons = spacy_sknn.load(server.folder).get_pipe(NER.sknn_factory).holder.model.examples.lessons
    held = {lesson.id: "".join("".join(lesson.text.words).split()) for lesson in lessons}
    n_lost = sum(held.get(lesson) != "".join(text.split()) for lesson, text in acknowledged.items())
    figures = {
        "seconds": seconds,
        "requests": sum(counts),
        "kills": N_KILLS + 1,
        "other errors": len(errors),
        "lessons acknowledged": len(acknowledged),
        "lessons lost": n_lost,
    }
    figures |= {f"MB, {n}/3 through the last process's time": mb for n, mb in enumerate(memory, 1)}
    print_table(["soak", ""], ([name, f"{figure:,.0f}"] for name, figure in figures.items()))
    for error in errors[:5]:
        print(repr(error), file=sys.stderr)
