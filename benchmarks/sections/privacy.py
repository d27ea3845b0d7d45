"""How much of its text can be read back from a pipeline's folder, with the defence and without it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab

import spacy_sknn

from ..corpora import evaluate
from ..read_back import Reading, read_names, read_sentences
from ..read_back.trials import runs_of, secret_runs, undefended
from ..systems import Sknn
from ..tables import print_table
from ..tasks import Setup, Source, Task

N_BASE = 3000  # The sentences of the corpus that lessons are added to.
MIN_WORDS = 8  # A lone lesson has at least this many.
N_ABSTRACTS = 20
N_SEEDS = 3
# Whether the model has a corpus first, whether the secret sentences are lessons, and their number.
CASES = {
    "1 lesson": (True, True, 1),
    "5 lessons": (True, True, 5),
    "50 lessons": (True, True, 50),
    "1 lesson, no corpus": (False, True, 1),
    "5 lessons, no corpus": (False, True, 5),
    "50 lessons, no corpus": (False, True, 50),
    "a corpus of 50": (False, False, 50),
}


def run(setup: Setup) -> None:
    columns = ["runs of four words", "read, no defence", "read", "by hashes", "read from another model"]
    for key in "conll2003", "ewt-upos":
        task = setup.tasks[key]
        print_table([task.title.removesuffix(" F1"), *columns], _rows(setup, task))
    print_table(["CDR", "with an id", "read"], [_names_row(setup)])
    costs(setup)


def costs(setup: Setup) -> None:
    def row(task: Task) -> list[str]:
        with undefended():
            exposed = _mean_score(setup, task)
        return [task.title, f"{exposed:.2f}", f"{_mean_score(setup, task):.2f}"]

    tasks = (setup.tasks[key + size] for size in ("", "-200") for key in ("conll2003", "bc5cdr", "ewt-upos"))
    print_table([f"mean of {N_SEEDS} seeds", "no defence", "default"], map(row, tasks))


def _mean_score(setup: Setup, task: Task) -> float:
    train = task.train.read(Vocab())
    test = task.test.read(Vocab())
    scores = []
    for seed in range(N_SEEDS):
        Sknn({**setup.config, "seed": seed}).fit(nlp := task.blank(), task, train)
        scores.append(evaluate(nlp, test, task.target))
    return mean(scores)


def _word_list(docs: Sequence[Doc]) -> list[str]:
    """Return every word of the Docs, commonest first. No list that a stranger has is so complete."""
    counts = Counter(token.text for doc in docs for token in doc if not token.is_space)
    return [word for word, _ in counts.most_common()]


def _rows(setup: Setup, task: Task) -> Iterator[list[str]]:
    vocab = task.blank().vocab
    train = task.train.read(vocab)
    pool = Source(task.test.path, (0, None)).read(vocab)
    words = _word_list(train + pool)

    def fitted() -> bytes:
        pipe: Any = task.blank().add_pipe(task.target.sknn_factory, config=setup.config)
        return bytes(pipe.fit(train[:N_BASE]).to_bytes())

    def read(base: bytes | None, are_lessons: bool, docs: Sequence[Doc]) -> Reading:
        nlp = task.blank()
        pipe: Any = nlp.add_pipe(task.target.sknn_factory, config=setup.config)
        if base:
            pipe.from_bytes(base)
        if are_lessons:
            for doc in docs:
                pipe.learn([doc])
        else:
            pipe.fit(docs)
        with TemporaryDirectory() as folder:
            spacy_sknn.save(nlp, Path(folder, "model"))
            return read_sentences(Path(folder, "model"), words)

    base = fitted()
    with undefended():
        open_base = fitted()
    for title, (has_corpus, are_lessons, n) in CASES.items():
        docs = pool if n > 1 else [doc for doc in pool if len(doc) >= MIN_WORDS]
        secret = secret_runs(docs[:n])
        with undefended():
            exposed = read(open_base if has_corpus else None, are_lessons, docs[:n])
        own, other = (read(base if has_corpus else None, are_lessons, some[:n]) for some in (docs, docs[n:]))
        found = exposed.guesses + exposed.by_hash, own.guesses, own.by_hash, other.guesses + other.by_hash
        yield [title, str(len(secret)), *(str(len(secret & runs_of(some))) for some in found)]


def _names_row(setup: Setup) -> list[str]:
    nlp = setup.tasks["bc5cdr"].blank()
    docs = list(spacy_sknn.read_corpus(setup.data / "cdr" / f"{setup.split}.pubtator", Vocab()))
    pipe: Any = nlp.add_pipe("sknn_ner", config=setup.config)
    pipe.fit(docs[:N_ABSTRACTS])
    names = {span.text for doc in docs[:N_ABSTRACTS] for span in doc.ents if span.kb_id_}
    with TemporaryDirectory() as folder:
        spacy_sknn.save(nlp, Path(folder, "model"))
        found = read_names(Path(folder, "model"), _word_list(docs))
    return [f"names in {N_ABSTRACTS} abstracts", str(len(names)), str(len(names & found))]
