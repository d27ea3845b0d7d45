"""Terms, entity ids and abbreviations, on whole BC5CDR abstracts scored by characters."""

import random
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

import spacy_sknn

from ..measure import Stopwatch, interleave, isolated, peak_mb
from ..tables import print_table
from ..tasks import Setup

N_MANY_TERMS = 1_000_000


def run(setup: Setup) -> None:
    train, test = (read_abstracts(setup, split) for split in ("train", setup.split))
    texts = [doc.text for doc in test]
    linking, _ = blank(setup, train)
    by_terms, ner = blank(setup)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # One name is too long.
        ner.learn_terms(names_in(train))
    ruler = spacy.blank("en")
    rules: Any = ruler.add_pipe("entity_ruler")
    rules.add_patterns(names_in(train))
    systems = {
        "trained": linking,
        "the training names as terms": by_terms,
        "the same in `entity_ruler`": ruler,
    }
    print_table(
        ["system", "entity F1", "F1 of entities with ids", "the same, if no id is an error"],
        ([name, *scores(test, list(nlp.pipe(texts)))] for name, nlp in systems.items()),
    )
    systems["trained without ids"], _ = blank(setup, without_ids(read_abstracts(setup, "train")))
    print_table(
        ["system", "words per CPU s, from raw text", "the component alone"], speeds(setup, systems, texts)
    )
    with TemporaryDirectory() as folder:
        steps = {
            "`learn_terms`": _learn_many,
            "`spacy.load`": _load,
            "`spacy_sknn.load`": _load_with_examples,
        }
        print_table(
            [f"{N_MANY_TERMS:,} terms with ids", "CPU s", "peak memory, MB"],
            ([name, *isolated(step, Path(folder) / "model")] for name, step in steps.items()),
        )


def read_abstracts(setup: Setup, split: str) -> list[Doc]:
    return list(spacy_sknn.read_corpus(setup.data / "cdr" / f"{split}.pubtator", Vocab()))


def blank(setup: Setup, corpus: Sequence[Doc] = ()) -> tuple[Language, Any]:
    """Return a pipeline and its component, fitted if there is a corpus."""
    nlp = spacy.blank("en")
    ner: Any = nlp.add_pipe("sknn_ner", config=setup.config)
    return nlp, ner.fit(corpus) if corpus else ner


def without_ids(docs: list[Doc]) -> list[Doc]:
    for doc in docs:
        for token in doc:
            token.ent_kb_id = 0
    return docs


def names_in(docs: Sequence[Doc]) -> list[dict[str, str]]:
    """Return each name as a term, with its commonest label and id."""
    counts = Counter((span.text, span.label_, span.kb_id_) for doc in docs for span in doc.ents)
    commonest = {name: (label, entity_id) for (name, label, entity_id), _ in reversed(counts.most_common())}
    return [{"pattern": name, "label": label, "id": own} for name, (label, own) in commonest.items()]


def scores(gold: Sequence[Doc], found: Sequence[Doc]) -> list[str]:
    """Return the F1 of entities, that of those with ids, and that of all where a missing id is an error."""
    wanted, given = (
        {
            (i, span.start_char, span.end_char, span.label_, span.kb_id_ or span.id_)
            for i, doc in enumerate(docs)
            for span in doc.ents
        }
        for docs in (gold, found)
    )
    return [
        _f1({span[:-1] for span in wanted}, {span[:-1] for span in given}),
        _f1({span for span in wanted if span[-1]}, {span for span in given if span[-1]}),
        _f1(wanted, given),
    ]


def _f1(wanted: set, given: set) -> str:
    return f"{200 * len(wanted & given) / (len(wanted) + len(given)):.1f}"


def speeds(setup: Setup, systems: dict[str, Language], texts: list[str]) -> Iterator[list[str]]:
    def measure(nlp: Language) -> tuple[float, float]:
        with Stopwatch() as tokenizing:
            docs = list(nlp.tokenizer.pipe(texts))
        with Stopwatch() as tagging:
            n_words = sum(map(len, nlp.pipe(docs)))
        return n_words / (tokenizing.cpu + tagging.cpu), n_words / tagging.cpu

    jobs = {name: partial(measure, nlp) for name, nlp in systems.items()}
    for name, runs in interleave(jobs, setup.n_runs).items():
        yield [name, *(f"{median(column):,.0f}" for column in zip(*runs, strict=True))]


def _learn_many(path: Path) -> list[str]:
    rng = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(rng.choices(syllables, k=rng.randint(2, 4))).title() for _ in range(N_MANY_TERMS // 5)]
    terms = [
        {"pattern": " ".join(rng.choices(words, k=rng.randint(2, 3))), "label": "ORG", "id": f"Q{i}"}
        for i in range(N_MANY_TERMS)
    ]
    nlp = spacy.blank("en")
    ner: Any = nlp.add_pipe("sknn_ner")
    with Stopwatch() as watch:
        ner.learn_terms(terms)
        assert nlp(terms[-1]["pattern"]).ents[0].kb_id_ == terms[-1]["id"]
    figures = [f"{watch.cpu:.0f}", f"{peak_mb():,.0f}"]
    spacy_sknn.save(nlp, path)
    return figures


def _load(path: Path, load: Callable[[Path], Language] = spacy.load) -> list[str]:
    with Stopwatch() as watch:
        load(path)("The first sentence builds the indexes.")
    return [f"{watch.cpu:.0f}", f"{peak_mb():,.0f}"]


def _load_with_examples(path: Path) -> list[str]:
    return _load(path, spacy_sknn.load)
