"""How time and memory grow with the training set, the Doc and the stream, on EWT UPOS, and with a text."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any

import spacy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..corpora import annotated_copy, count_words, evaluate, invent, join, make_docs, tokens_of
from ..measure import Stopwatch, isolated, resident_mb
from ..models import Model, trained
from ..systems import Sknn
from ..tables import print_table
from ..tasks import POS, Setup, Source, Task
from ..timing import Job, time_tagging

N_TIMES = 10
TYPO_RATE = 0.3
N_COPIES = 10_000
N_STREAMED = 10_000_000
N_PER_ZONE = 20_000
N_SAMPLES = 5
TEXT_SIZES = 100_000, 900_000  # characters


@dataclass(frozen=True)
class Perturbed(Source):
    """The corpus, then more versions of it with typos: `N_TIMES` its size in all."""

    def read(self, vocab: Vocab) -> list[Doc]:
        docs, rng = super().read(vocab), random.Random(0)
        return docs + [
            annotated_copy(doc, POS, [_perturb(token.text, rng) for token in doc])
            for _ in range(N_TIMES - 1)
            for doc in docs
        ]


@dataclass(frozen=True)
class Repeated(Source):
    """The corpus, then `N_COPIES` copies of its first sentence of twenty words."""

    def read(self, vocab: Vocab) -> list[Doc]:
        docs = super().read(vocab)
        return docs + [next(doc for doc in docs if len(doc) == 20)] * N_COPIES


def _perturb(word: str, rng: random.Random) -> str:
    if rng.random() >= TYPO_RATE:
        return word
    i = rng.randrange(len(word))
    return word[:i] + rng.choice(ascii_lowercase) + word[i + 1 :]


def run(setup: Setup) -> None:
    task = setup.tasks["ewt-upos"]
    model = trained(Sknn(setup.config), task)
    header = ["training set", "tokens", "fitting, CPU s", "peak MB", "words per CPU s", "score"]
    print_table(header, _memories(setup, task))
    print_table(["text", "tokens", "CPU µs per token", "peak MB"], _long_doc(setup, task, model))
    print_table(
        ["new words tagged in memory zones", "resident MB"],
        ([f"{n_words:,}", f"{mb:,.0f}"] for n_words, mb in isolated(_stream, model)),
    )
    print_table(["characters of French", "the learned tokenizer, CPU s"], _long_texts(setup))


def _long_texts(setup: Setup) -> Iterator[list[str]]:
    nlp = spacy.blank("fr", config={"nlp": {"tokenizer": {"@tokenizers": "spacy_sknn.Tokenizer.v1"}}})
    tokenizer: Any = nlp.tokenizer
    folder = setup.data / "fr_sequoia"
    tokenizer.fit(Source(folder / "train.conllu").read(nlp.vocab))
    text = " ".join(doc.text for doc in Source(folder / f"{setup.split}.conllu").read(Vocab()))
    tokenizer(text)
    for size in TEXT_SIZES:
        with Stopwatch() as watch:
            tokenizer((text * (1 + size // len(text)))[:size])
        yield [f"{size:,}", f"{watch.cpu:.2f}"]


def _memories(setup: Setup, task: Task) -> Iterator[list[str]]:
    sources = {
        "as it is": task.train,
        f"{N_TIMES} times, with typos in {TYPO_RATE:.0%} of the added words": Perturbed(task.train.path),
        f"with {N_COPIES:,} copies of one sentence": Repeated(task.train.path),
    }
    models = {name: trained(Sknn(setup.config), replace(task, train=s)) for name, s in sources.items()}
    gold = task.test.read(Vocab())
    speeds = time_tagging({name: Job(model, tokens_of(gold)) for name, model in models.items()}, setup.n_runs)
    usual_seconds, usual_speed = models["as it is"].training_seconds, speeds["as it is"].words_per_cpu_second
    for name, model in models.items():
        seconds, speed = model.training_seconds, speeds[name].words_per_cpu_second
        yield [
            name,
            f"{count_words(sources[name].read(Vocab())):,}",
            f"{seconds:.1f} ({seconds / usual_seconds:.2f}×)",
            f"{model.training_mb:,.0f}",
            f"{speed:,.0f} ({speed / usual_speed:.2f}×)",
            f"{evaluate(model.load(), gold, task.target):.2f}",
        ]


def _long_doc(setup: Setup, task: Task, model: Model) -> Iterator[list[str]]:
    # Unseen text, repeated: stored sentences would be found at distance zero, which prunes more.
    vocab = Vocab()
    docs = (task.dev.read(vocab) + task.test.read(vocab)) * 4
    texts = {"one sentence a Doc": docs, "one Doc, no boundaries": join(docs, len(docs))}
    speeds = time_tagging({name: Job(model, tokens_of(text)) for name, text in texts.items()}, setup.n_runs)
    usual = 1e6 / speeds["one sentence a Doc"].words_per_cpu_second
    for name, speed in speeds.items():
        cost = 1e6 / speed.words_per_cpu_second
        yield [name, f"{count_words(docs):,}", f"{cost:.2f} ({cost / usual:.2f}×)", f"{speed.peak_mb:,.0f}"]


def _stream(model: Model) -> list[tuple[int, float]]:
    """Resident memory after the first zone, and then at even steps."""
    nlp, rng = model.load(), random.Random(0)
    samples = []
    for n_words in range(N_PER_ZONE, N_STREAMED + 1, N_PER_ZONE):
        with nlp.memory_zone():
            list(nlp.pipe(make_docs(nlp.vocab, invent(N_PER_ZONE // 20, rng))))
        if n_words == N_PER_ZONE or n_words % (N_STREAMED // N_SAMPLES) == 0:
            samples.append((n_words, resident_mb()))
    return samples
