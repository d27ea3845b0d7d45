"""Whole pipelines from raw text, scored by UD's own `udeval`."""

import gc
import io
import random
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import spacy
from spacy.vocab import Vocab

from spacy_sknn import read_corpus
from spacy_sknn.cli import main
from spacy_sknn.formats import write_corpus
from spacy_sknn.tokenizing.reading import paragraphs

from ..corpora import invent
from ..measure import Stopwatch, isolated
from ..systems.udpipe import UDPipe
from ..tables import print_table
from ..tasks import Setup

METRICS = ("Words", "Sentences", "UPOS", "Lemmas", "LAS")
WARM_UP = [" ".join(words) + "." for words, _ in invent(100, random.Random(0))]


@dataclass(frozen=True)
class Treebank:
    title: str
    folder: str
    lang: str
    train: str = "train"
    peer: UDPipe = field(default_factory=UDPipe)


TREEBANKS = (
    Treebank("English EWT", "ewt", "en"),
    Treebank("French Sequoia", "fr_sequoia", "fr"),
    Treebank("Turkish IMST", "tr_imst", "tr"),
    Treebank("Vietnamese VTB", "vi_vtb", "vi"),
    Treebank("Chinese GSDSimp, fitted on dev", "zh_gsdsimp", "zh", "dev", UDPipe("epochs=20;dimension=64")),
    Treebank("Russian GSD, fitted on dev", "ru_gsd", "ru", "dev"),
)


@dataclass(frozen=True)
class Ours:
    """`sknn train --target all`."""

    lang: str

    def train(self, corpus: Path, destination: Path) -> float:
        arguments = ["train", str(corpus), "-t", "all", "--lang", self.lang, "-o", str(destination)]
        with Stopwatch() as watch, redirect_stderr(io.StringIO()) as said:
            failed = main(arguments)
        if failed:
            raise RuntimeError(said.getvalue())
        return watch.cpu

    def load(self, path: Path) -> Callable[[list[str]], str]:
        nlp = spacy.load(path)

        def annotate(texts: list[str]) -> str:
            write_corpus(nlp.pipe(texts), output := io.StringIO(), format="conllu")
            return output.getvalue()

        return annotate


def run(setup: Setup) -> None:
    header = ["treebank", "system", *METRICS, "training, CPU s", "words per CPU s"]
    treebanks = [treebank for treebank in TREEBANKS if treebank.train != setup.split]
    rows = (row for treebank in treebanks for row in compare(setup, treebank))
    print_table(header, rows)


def compare(setup: Setup, treebank: Treebank) -> Iterator[list[str]]:
    for name, system in ("SkNN", Ours(treebank.lang)), ("UDPipe 1", treebank.peer):
        yield [treebank.title, name, *measure(setup, treebank, system)]


def measure(setup: Setup, treebank: Treebank, system: Ours | UDPipe) -> list[str]:
    """Training starts from the file, and tagging ends with CoNLL-U."""
    from udtools import udeval

    train, test = (setup.data / treebank.folder / f"{name}.conllu" for name in (treebank.train, setup.split))
    texts = [text for _, text in paragraphs(read_corpus(test, Vocab()))]
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        seconds = isolated(system.train, train, model)
        runs = [isolated(_first_pass, system, model, texts) for _ in range(setup.n_runs)]
        Path(folder, "found.conllu").write_text(runs[0][0], "utf-8")
        gold, found = (udeval.load_conllu_file(str(path)) for path in (test, Path(folder, "found.conllu")))
    scores = udeval.evaluate(gold, found)
    speed = len(gold.words) / median(cpu for _, cpu in runs)
    return [*(f"{100 * scores[metric].f1:.2f}" for metric in METRICS), f"{seconds:.0f}", f"{speed:,.0f}"]


def _first_pass(system: Ours | UDPipe, model: Path, texts: list[str]) -> tuple[str, float]:
    annotate = system.load(model)
    annotate(WARM_UP)  # Invented words load the kernels, and leave nothing of use in a per-word cache.
    gc.collect()
    with Stopwatch() as watch:
        output = annotate(texts)
    return output, watch.cpu
