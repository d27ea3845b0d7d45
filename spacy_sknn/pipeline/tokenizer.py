"""The learned tokenizer: a component like the others, whose words are the atoms of a raw text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..core.graph import Labelling
from ..doc.metadata import SOURCE_KEY
from ..doc.tokens import Tokens
from ..model.decoder import DecoderInput
from ..model.tagging import CHUNK
from ..model.teach.revise import Revision
from ..tokenizing.atoms import Atoms, split_atoms
from ..tokenizing.building import AtomLabels, build_doc, write_confidence
from ..tokenizing.labels import ALONE, Tokenization, opens_run
from ..tokenizing.reading import labelled_atoms, records_spacing, surface
from ..tokenizing.scoring import score_documents
from ..views import Explanation
from .component import SkNN

Annotated = Iterable[Doc | Example]


class Tokenizer(SkNN):
    """Splits raw text by Structured kNN. Until it has learned anything, each atom is a token.

    It learns from Docs that have the right tokens and spacing, and is `nlp.tokenizer` of a pipeline whose
    config names spacy_sknn.Tokenizer.v1.
    """

    def __init__(self, nlp: Language, **settings: Any) -> None:
        super().__init__(nlp, Tokenization.name, Tokenization(), scorer=None, **settings)
        self.vocab = nlp.vocab

    def __call__(self, text: str) -> Doc:  # type: ignore[override]
        [doc] = self._tokenize([text])
        return doc

    def pipe(self, stream: Iterable[str], *, batch_size: int = 1000) -> Iterator[Doc]:  # type: ignore[override]
        """About twice as fast as a call for each text, where the texts are short."""
        texts = []
        n_characters = 0
        for text in stream:
            texts.append(text)
            n_characters += len(text)
            if len(texts) >= batch_size or n_characters >= 4 * CHUNK:  # An atom has about four.
                yield from self._tokenize(texts)
                texts = []
                n_characters = 0
        yield from self._tokenize(texts)

    def with_vocab(self, vocab: Vocab) -> "Tokenizer":
        """The same tokenizer, for Docs whose words are to stay out of the pipeline's vocabulary."""
        twin = Tokenizer(self._context.nlp, **vars(self.settings))
        twin._holder = self._holder
        twin.vocab = vocab
        return twin

    def _tokenize(self, texts: Sequence[str]) -> list[Doc]:
        for text in texts:
            if not isinstance(text, str):
                raise ValueError(f"[{self.name}] it splits a string, not {type(text).__name__}.")
        split = list(map(split_atoms, texts))
        found, confidence = self._label(split)
        docs = []
        start = 0
        for text, atoms in zip(texts, split, strict=True):
            own = slice(start, start + len(atoms.starts))
            start = own.stop
            labelling = AtomLabels(found.opens[own], found.has_edit[own], found.labels[own], found.names)
            docs.append(build_doc(self.vocab, text, atoms, labelling))
        if start and self._model.stages:
            has_atoms = [len(atoms.starts) for atoms in split]
            write_confidence(
                list(compress(docs, has_atoms)), self.name, list(compress(split, has_atoms)), confidence
            )
        return docs

    def _label(self, split: Sequence[Atoms]) -> tuple[AtomLabels, np.ndarray]:
        """Also returns each atom's confidence."""
        model = self._model
        n_atoms = sum(len(atoms.starts) for atoms in split)
        names: Sequence[str] = [ALONE]
        labels = np.zeros(n_atoms, np.int32)
        confidence = np.zeros(n_atoms)
        if model.stages and n_atoms:
            [stage] = model.stages
            tokens = Tokens.of_texts([atoms.text for atoms in split])
            inputs = model.features.of_texts((), tokens, self._context, held_out=False)
            [lessons] = model.taught_labels(tokens)
            given = DecoderInput(inputs, tokens.starts, tokens.breaks, lessons=lessons)
            names, labels, confidence, *_ = stage.decoder.decode(given, self.settings).prediction
        opens = np.array(list(map(opens_run, names)))
        has_edit = np.array([" " in name for name in names])
        return AtomLabels(opens[labels], has_edit[labels], labels, names), confidence

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """How well it finds the references' words in their raw text, whatever tokens the Examples have."""
        references = [example.reference for example in examples]
        found = self.pipe(surface(doc)[0] for doc in references)
        words = score_documents(([gold], doc) for gold, doc in zip(references, found, strict=True))["words"]
        return {"token_p": words.precision, "token_r": words.recall, "token_f": words.fscore}

    # Each of these takes Docs, and hands their atoms on.

    def initialize(  # type: ignore[override]
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        corpus: Callable[[Language], Iterable[Example]] | None = None,
        pkuseg_model: Any = None,  # spaCy adds these two, for its own tokenizer, to every config for Chinese.
        pkuseg_user_dict: Any = None,
    ) -> None:
        super().initialize(get_examples, nlp=nlp, corpus=corpus)

    def fit(self, examples: Annotated, *, raw_text: Any = None, teacher: Any = None) -> "Tokenizer":
        """Replace all that it knows. The examples get the ids 0, 1, 2, ..."""
        if raw_text is not None or teacher is not None:
            raise ValueError(
                f"[{self.name}] it learns from annotated Docs alone, with no raw text or teacher."
            )
        references = _references(examples)
        if isinstance(references, list) and references and _lack_spacing(references):
            raise ValueError(
                f"[{self.name}] the corpus has a space after every token, so it does not show how raw text "
                "is split. Column files record no spacing; CoNLL-U does, with SpaceAfter=No."
            )
        super().fit(_as_atoms(references))
        return self

    def learn(self, examples: Annotated, *, refit: bool = True) -> list[int]:
        return super().learn(_as_atoms(_references(examples)), refit=refit)

    def update(self, examples: Iterable[Example], *, losses: dict | None = None, **_: Any) -> dict:
        return super().update(_as_atoms(_references(examples)), losses=losses)

    def revise(self, corpus: Annotated) -> Revision:
        return super().revise(_as_atoms(_references(corpus)))

    def attach(self, examples: Annotated) -> int:
        return super().attach(_as_atoms(_references(examples)))

    def explain(self, doc: Doc | str, *, sequence: str | None = None) -> Explanation:
        """For each atom of the text, its label, its neighbours, and its rival."""
        return super().explain(_bare_atoms(doc), sequence=sequence)

    def n_best(self, doc: Doc | str, n: int, *, sequence: str | None = None) -> list[Labelling]:
        """Up to n labellings, cheapest first, each with one label an atom."""
        return super().n_best(_bare_atoms(doc), n, sequence=sequence)


def _references(examples: Any) -> Any:
    """What is no list of Docs or Examples passes through here and below, for the component to refuse."""
    if isinstance(examples, Doc | Example | str) or not isinstance(examples, Iterable):
        return examples
    return [item.reference if isinstance(item, Example) else item for item in examples]


def _lack_spacing(references: list[Any]) -> bool:
    return all(isinstance(doc, Doc) and not records_spacing(doc) for doc in references)


def _as_atoms(references: Any) -> Any:
    """Their vocabulary is a new one, so that the pipeline's does not fill with atoms."""
    if not isinstance(references, list):
        return references
    vocab = Vocab()
    return (_atom_doc(item, vocab) if isinstance(item, Doc) else item for item in references)


def _atom_doc(reference: Doc, vocab: Vocab) -> Doc:
    atoms, labels = labelled_atoms(reference)
    doc = atoms.text.to_doc(vocab)
    for token, label in zip(doc, labels, strict=True):
        token.tag_ = label
    doc.user_data[SOURCE_KEY] = reference.user_data.get(SOURCE_KEY)
    return doc


def _bare_atoms(doc: Any) -> Any:
    if not isinstance(doc, Doc | str):
        return doc
    return split_atoms(doc if isinstance(doc, str) else surface(doc)[0]).text.to_doc(Vocab())
