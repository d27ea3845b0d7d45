"""CRFsuite, as a spaCy component."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pycrfsuite
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..corpora import evaluate
from ..measure import Stopwatch
from ..tasks import NER, POS, TAG, Task
from .base import System

OFFSETS = (-2, -1, 1, 2)
BIGRAM = 5
Features = list[bytes]  # CRFsuite would have to encode strings on every call.


class WordFeatures(dict[int | str, list[Features]]):
    """By word or word id, computed once: its own features, those it gives from each of `OFFSETS`, and
    the halves of its bigrams.
    """

    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab
        self.padding = [
            [],
            *([f"{offset}:edge".encode()] for offset in OFFSETS),
            [b"before= ", b"after= ", b""],
        ]

    def __missing__(self, key: int | str) -> list[Features]:
        word = self.vocab[key]
        lower, shape = word.lower_, word.shape_
        own = ["bias", f"form={word.text}", f"lower={lower}", f"shape={shape}"]
        own += [f"prefix{n}={lower[:n]}" for n in range(1, 5)]
        own += [f"suffix{n}={lower[-n:]}" for n in range(1, 6)]
        given = [[f"{i}:lower={lower}", f"{i}:shape={shape}", f"{i}:suffix={lower[-3:]}"] for i in OFFSETS]
        halves = [f"before={lower} ", f"after={lower} ", lower]
        self[key] = features = [[name.encode() for name in group] for group in (own, *given, halves)]
        return features

    def of(self, keys: Sequence[int | str]) -> list[Features]:
        edge = [self.padding] * 2
        words = edge + [self[key] for key in keys] + edge
        windows = zip(words, words[1:], words[2:], words[3:], words[4:], strict=False)
        return [
            [
                *own[0],
                *a[1],
                *b[2],
                *c[3],
                *d[4],
                b[BIGRAM][0] + own[BIGRAM][2],
                own[BIGRAM][1] + c[BIGRAM][2],
            ]
            for a, b, own, c, d in windows
        ]


class CrfComponent:
    """Predicts `attr`: "POS", "TAG", or "ENT_IOB" for entities."""

    def __init__(self, vocab: Vocab, attr: str) -> None:
        self.vocab = vocab
        self.attr = attr
        self.features = WordFeatures(vocab)
        self.tagger = pycrfsuite.Tagger()

    def fit(self, docs: Sequence[Doc], algorithm: str, params: dict[str, float]) -> None:
        trainer = pycrfsuite.Trainer(algorithm, params, verbose=False)
        for doc in docs:
            trainer.append(self.features.of(doc.to_array("ORTH").tolist()), self._read_labels(doc))
        with TemporaryDirectory() as folder:
            trainer.train(f"{folder}/model")
            self.from_disk(Path(folder, "model"))

    def _read_labels(self, doc: Doc) -> list[str]:
        if self.attr == "ENT_IOB":
            return [f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O" for token in doc]
        return [token.pos_ if self.attr == "POS" else token.tag_ for token in doc]

    def tag(self, words: Sequence[int | str]) -> list[str]:
        return self.tagger.tag(self.features.of(words))

    def __call__(self, doc: Doc) -> Doc:
        labels = self.tag(doc.to_array("ORTH").tolist())
        if self.attr == "ENT_IOB":
            doc.set_ents(_entities(doc, labels))
        elif self.attr == "POS":
            for token, label in zip(doc, labels, strict=True):
                token.pos = self.label_ids[label]
        else:
            for token, label in zip(doc, labels, strict=True):
                token.tag = self.label_ids[label]
        return doc

    def to_disk(self, path: Path, exclude: Sequence[str] = ()) -> None:
        path.write_bytes(self.model)

    def from_disk(self, path: Path, exclude: Sequence[str] = ()) -> "CrfComponent":
        self.model = path.read_bytes()  # The tagger reads from this buffer without copying it.
        self.tagger.open_inmemory(self.model)
        self.label_ids = {label: self.vocab.strings.add(label) for label in self.tagger.labels()}
        return self


def _entities(doc: Doc, labels: list[str]) -> list[Span]:
    """As in conlleval, an I- label that continues nothing begins an entity."""
    spans: list[tuple[int, int, str]] = []
    for i, label in enumerate(labels):
        if label != "O":
            continues = label[0] == "I" and spans and spans[-1][1:] == (i, label[2:])
            spans.append((spans.pop()[0] if continues else i, i + 1, label[2:]))
    return [Span(doc, *span) for span in spans]


@Language.factory("crfsuite")
def make_crfsuite(nlp: Language, name: str, attr: str) -> CrfComponent:
    return CrfComponent(nlp.vocab, attr)


@dataclass(frozen=True)
class Crf(System):
    """Trained by L-BFGS or, for the many labels of XPOS, by the averaged perceptron, which has no penalty.

    It keeps the pair of L1 and L2 penalties that is best on dev. Its time is that of this one training.
    """

    penalties: tuple[tuple[float, float], ...] = ((0.1, 0.1), (0.1, 0.01), (0.01, 0.1), (0.01, 0.01))
    n_iterations: int = 100

    name = "CRFsuite"

    def train(self, task: Task) -> tuple[Language, float]:
        if task.target not in (POS, TAG, NER):
            raise ValueError(f"CRFsuite is set up for tags and entities, not {task.target.attrs}; use Cnn")
        trials = [self._train(task, "ap", {})] if task.target == TAG else []
        for c1, c2 in () if trials else self.penalties:
            trials.append(self._train(task, "lbfgs", {"c1": c1, "c2": c2}))
        return max(trials, key=lambda trial: evaluate(trial[0], task.dev.read(trial[0].vocab), task.target))

    def _train(self, task: Task, algorithm: str, params: dict[str, float]) -> tuple[Language, float]:
        nlp = task.blank()
        docs = task.train.read(nlp.vocab)
        pipe = nlp.add_pipe("crfsuite", config={"attr": task.target.attrs[0]})
        assert isinstance(pipe, CrfComponent)
        with Stopwatch() as watch:
            pipe.fit(docs, algorithm, {**params, "max_iterations": self.n_iterations})
        return nlp, watch.cpu
