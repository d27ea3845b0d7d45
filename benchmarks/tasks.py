"""What is measured: the corpora, their splits, and the annotation to predict."""

import random
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

import spacy_sknn


@dataclass(frozen=True)
class Target:
    """A kind of annotation, with the factories that predict it."""

    sknn_factory: str
    cnn_factory: str
    score_key: str
    attrs: tuple[str, ...]


POS = Target("sknn_pos", "morphologizer", "pos_acc", ("POS",))
TAG = Target("sknn_tagger", "tagger", "tag_acc", ("TAG",))
NER = Target("sknn_ner", "ner", "ents_f", ("ENT_IOB", "ENT_TYPE"))
MORPH = Target("sknn_morphologizer", "morphologizer", "morph_acc", ("POS", "MORPH"))
CHUNK = Target("sknn_spans", "spancat", "spans_sc_f", ("ENT_IOB", "ENT_TYPE"))
TREE = Target("sknn_parser", "parser", "dep_las", ("HEAD", "DEP"))


@dataclass(frozen=True)
class Source:
    """A corpus file or, with `sample`, that slice of its shuffled sentences."""

    path: Path
    sample: tuple[int, int | None] | None = None

    def read(self, vocab: Vocab) -> list[Doc]:
        docs = self._read_all(vocab)
        if self.sample is None:
            return docs
        random.Random(0).shuffle(docs)
        return docs[slice(*self.sample)]

    def _read_all(self, vocab: Vocab) -> list[Doc]:
        return list(spacy_sknn.read_corpus(self.path, vocab))

    def content(self) -> bytes:
        """The bytes of the file, or of the folder's files in order of name."""
        files = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        return b"".join(file.read_bytes() for file in files)


@dataclass(frozen=True)
class Task:
    title: str
    lang: str
    target: Target
    train: Source
    dev: Source
    test: Source

    def blank(self) -> Language:
        # The tokens are given, so Vietnamese can do without its word segmenter.
        config = {"nlp": {"tokenizer": {"use_pyvi": False}}} if self.lang == "vi" else {}
        return spacy.blank(self.lang, config=config)


def list_tasks(data: Path, split: str) -> dict[str, Task]:
    """The tasks by key. With `split="dev"`, each one's `test` is its dev set."""

    def task(title: str, lang: str, target: Target, pattern: str) -> Task:
        train, dev, test = (Source(data / pattern.format(name)) for name in ("train", "dev", split))
        return Task(title, lang, target, train, dev, test)

    def small(full: Task) -> Task:
        return replace(full, title=f"{full.title}, 200 sentences", train=Source(full.train.path, (0, 200)))

    upos = task("EWT UPOS", "en", POS, "ewt/{}.conllu")
    conll = task("CoNLL-2003 F1", "en", NER, "conll2003/{}.txt")
    bc5cdr = task("BC5CDR F1", "en", NER, "bc5cdr/{}.tsv")
    # Russian is fitted on its dev file, so tuning holds 120 of those sentences out.
    russian = task("Russian UPOS", "ru", POS, "ru_gsd/{}.conllu")
    held_out, rest = Source(russian.dev.path, (0, 120)), Source(russian.dev.path, (120, None))
    if split == "dev":
        russian = replace(russian, train=rest, dev=held_out, test=held_out)
    else:
        russian = replace(russian, train=russian.dev)
    return {
        "ewt-upos": upos,
        "ewt-xpos": task("EWT XPOS", "en", TAG, "ewt/{}.conllu"),
        "conll2003": conll,
        "wnut17": task("WNUT-17 F1", "en", NER, "wnut17/{}.conll"),
        "bc5cdr": bc5cdr,
        "turkish": task("Turkish UPOS", "tr", POS, "tr_imst/{}.conllu"),
        "vietnamese": task("Vietnamese UPOS", "vi", POS, "vi_vtb/{}.conllu"),
        "russian": russian,
        "ewt-upos-200": small(upos),
        "conll2003-200": small(conll),
        "bc5cdr-200": small(bc5cdr),
    }


@dataclass(frozen=True)
class Setup:
    """What the command line asked for. Every section receives one."""

    data: Path
    split: str = "dev"
    n_runs: int = 5
    config: dict[str, Any] = field(default_factory=dict)
    with_cnn: bool = False
    soak_seconds: float = 300

    @property
    def tasks(self) -> dict[str, Task]:
        return list_tasks(self.data, self.split)
