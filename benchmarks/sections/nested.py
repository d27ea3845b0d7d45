"""Nested spans on GENIA, beside spaCy's span categorizer."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..corpora import bare, tokens_of
from ..models import trained
from ..systems import Cnn, Sknn
from ..tables import print_table
from ..tasks import CHUNK, Setup, Source, Task
from ..timing import Job, time_tagging

PEER = Cnn(cap_seconds=240)
N_HELD_OUT = 400  # sentences

Placed = tuple[int, int, int, str]  # sentence, start, end, label


@dataclass(frozen=True)
class Genia(Source):
    """A file of GENIA's. A sample is not shuffled, so that an abstract's sentences stay together."""

    def read(self, vocab: Vocab) -> list[Doc]:
        docs = []
        for line in self.path.read_text(encoding="utf-8").splitlines()[slice(*self.sample or [None])]:
            record = json.loads(line)
            doc = Doc(vocab, record["tokens"])
            mentions = record["entity_mentions"]
            doc.spans["sc"] = [
                Span(doc, each["start"], each["end"], each["entity_type"]) for each in mentions
            ]
            docs.append(doc)
        return docs


def genia_task(setup: Setup) -> Task:
    """GENIA is fitted on its dev file, so tuning holds some of those sentences out."""
    dev, test = (setup.data / "genia" / f"{name}.jsonl" for name in ("dev", "test"))
    held_out = Genia(dev, (0, N_HELD_OUT))
    task = Task("GENIA", "en", CHUNK, Genia(dev, (N_HELD_OUT, None)), held_out, held_out)
    return task if setup.split == "dev" else replace(task, train=Genia(dev), test=Genia(test))


def run(setup: Setup) -> None:
    header = ["GENIA", "precision", "recall", "F1", "recall of inner spans"]
    print_table([*header, "training, CPU s", "words per CPU s"], _rows(setup))


def _rows(setup: Setup) -> Iterator[list[str]]:
    task = genia_task(setup)
    docs = task.test.read(Vocab())
    gold = _spans(docs)
    inner = _inner_spans(docs)
    models = [trained(system, task) for system in [Sknn(setup.config), *[PEER] * setup.with_cnn]]
    speeds = time_tagging({i: Job(model, tokens_of(docs)) for i, model in enumerate(models)}, setup.n_runs)
    for i, model in enumerate(models):
        nlp = model.load()
        found = _spans(list(nlp.pipe(bare(nlp.vocab, docs))))
        n_right = len(found & gold)
        scores = (
            n_right / max(len(found), 1),
            n_right / len(gold),
            2 * n_right / (len(found) + len(gold)),
            len(found & inner) / len(inner),
        )
        yield [
            "spancat" if model.system.is_peer else model.system.name,
            *(f"{100 * score:.1f}" for score in scores),
            f"{model.training_seconds:.1f}",
            f"{speeds[i].words_per_cpu_second:,.0f}",
        ]


def _spans(docs: Sequence[Doc]) -> set[Placed]:
    return {(i, span.start, span.end, span.label_) for i, doc in enumerate(docs) for span in doc.spans["sc"]}


def _inner_spans(docs: Sequence[Doc]) -> set[Placed]:
    """The spans that lie inside a longer one."""
    return {
        (i, start, end, label)
        for i, start, end, label in _spans(docs)
        if any(o.start <= start and end <= o.end and len(o) > end - start for o in docs[i].spans["sc"])
    }
