"""Entities in whole documents, scored by characters, and names beside line breaks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans
from spacy.vocab import Vocab

import spacy_sknn

from ..models import trained
from ..systems import Cnn, Crf, Sknn, System
from ..tables import print_table
from ..tasks import NER, Setup, Source, Task

# A run of letters, cut before a capital that follows a small one; a run of digits; or any other character.
_FINE_TOKEN = re.compile(r"(?:[^\W\d_](?!(?<=[a-záéíóúñ])[A-ZÁÉÍÓÚÑ])(?=[^\W\d_]))*[^\W\d_]|\d+|.", re.DOTALL)
LIST_LENGTH = 10  # names
_SENTENCE = "The committee said on Tuesday that it had spoken at length to {} about the plans for next year."


def fine_tokens(vocab: Vocab, text: str) -> Doc:
    """The text cut wherever letters, digits and marks meet, with each line break as a token."""
    words: list[str] = []
    spaces: list[bool] = []
    for word in _FINE_TOKEN.findall(text):
        if word == " " and words and not spaces[-1]:
            spaces[-1] = True
        else:
            words.append(word)
            spaces.append(False)
    return Doc(vocab, words, spaces)


@dataclass(frozen=True)
class Spanish(Source):
    """A folder of Spanish documents in brat, with spaCy's tokens."""

    def _read_all(self, vocab: Vocab) -> list[Doc]:
        tokenizer = spacy.blank("es", vocab=vocab).tokenizer
        return list(spacy_sknn.read_corpus(sorted(self.path.glob("*.ann")), vocab, tokenizer=tokenizer))


@dataclass(frozen=True)
class Fine(Spanish):
    """The same on fine tokens, since the peers cannot cut a token."""

    def _read_all(self, vocab: Vocab) -> list[Doc]:
        docs = []
        for gold in super()._read_all(spacy.blank("es").vocab):
            doc = fine_tokens(vocab, gold.text)
            doc.ents = filter_spans(doc.char_span(*span, alignment_mode="expand") for span in _spans(gold))
            docs.append(doc)
        return docs


def run(setup: Setup) -> None:
    systems = [Sknn(setup.config), Crf(penalties=((0.1, 0.1), (0.1, 0.01))), *[Cnn()] * setup.with_cnn]
    header = ["MEDDOCAN", "system", "precision", "recall", "F1", "training, CPU s"]
    print_table(header, _meddocan_rows(setup, systems))
    print_table(["CoNLL-2003's two-word names", "found, %"], _line_rows(setup))


def _spans(doc: Doc) -> list[tuple[int, int, str]]:
    return [(entity.start_char, entity.end_char, entity.label_) for entity in doc.ents]


def _meddocan_rows(setup: Setup, systems: Sequence[System]) -> Iterator[list[str]]:
    folder = setup.data / "meddocan"
    gold = Spanish(folder / setup.split).read(spacy.blank("es").vocab)
    for title, sample in ("20 documents", (0, 20)), ("500 documents", None):
        for system in systems:
            kind = Fine if system.is_peer else Spanish
            splits = kind(folder / "train", sample), kind(folder / "dev"), kind(folder / setup.split)
            model = trained(system, Task(f"MEDDOCAN, {title}", "es", NER, *splits))
            nlp = model.load()
            found = nlp.pipe(fine_tokens(nlp.vocab, doc.text) if system.is_peer else doc.text for doc in gold)
            scores = (f"{100 * score:.2f}" for score in _scores(found, gold))
            yield [title, system.name, *scores, f"{model.training_seconds:.0f}"]


def _scores(found: Iterable[Doc], gold: Sequence[Doc]) -> tuple[float, float, float]:
    """Precision, recall and F1 of the entities, by their characters."""
    ours, theirs = (
        {(i, *span) for i, doc in enumerate(docs) for span in _spans(doc)} for docs in (found, gold)
    )
    n_right = len(ours & theirs)
    return n_right / max(len(ours), 1), n_right / len(theirs), 2 * n_right / (len(ours) + len(theirs))


def _line_rows(setup: Setup) -> Iterator[list[str]]:
    task = setup.tasks["conll2003"]
    nlp = trained(Sknn(setup.config), task).load()
    people = (entity for doc in task.test.read(Vocab()) for entity in doc.ents if entity.label_ == "PER")
    names = list(dict.fromkeys(entity.text for entity in people if len(entity) == 2))
    lists = [names[start : start + LIST_LENGTH] for start in range(0, len(names), LIST_LENGTH)]
    yield ["in a sentence", _found(nlp, [(_SENTENCE.format(name), [name]) for name in names])]
    wrapped = [name.replace(" ", "\n") for name in names]
    yield ["in the same, wrapped inside the name", _found(nlp, [(_SENTENCE.format(n), [n]) for n in wrapped])]
    yield ["in lists, one a line", _found(nlp, [("\n".join(["Present:", *some]), some) for some in lists])]


def _found(nlp: Language, cases: Sequence[tuple[str, list[str]]]) -> str:
    """The percentage of the names that are a whole PER entity of their text."""
    hits = []
    for doc, (_, names) in zip(nlp.pipe(text for text, _ in cases), cases, strict=True):
        people = {entity.text for entity in doc.ents if entity.label_ == "PER"}
        hits += [name in people for name in names]
    return f"{100 * sum(hits) / len(hits):.1f}"
