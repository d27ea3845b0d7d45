"""The learned tokenizer: a component that labels atoms, the smallest pieces that a text is cut into."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..core.graph import Labelling
from ..doc.metadata import origin_of, set_origin
from ..doc.tokens import Tokens
from ..model.decoder import DecoderInput
from ..model.tagging import CHUNK
from ..model.taught import segment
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
    """A tokenizer that splits text by Structured kNN. Until it has learned anything, each atom is a token.

    It learns from Docs that have the right tokens and spacing, and is `nlp.tokenizer` of a pipeline whose
    config names spacy_sknn.Tokenizer.v1.
    """

    def __init__(self, nlp: Language, **settings: Any) -> None:
        super().__init__(nlp, Tokenization.name, Tokenization(), scorer=None, **settings)
        self.vocab = nlp.vocab

    def __call__(self, text: str) -> Doc:  # type: ignore[override]
        """Split a text into tokens.

        text (str): The text.
        RETURNS (Doc): Its Doc.
        RAISES (ValueError): If `text` is not a string.
        """
        [doc] = self._tokenize([text])
        return doc

    def pipe(self, stream: Iterable[str], *, batch_size: int = 1000) -> Iterator[Doc]:  # type: ignore[override]
        """Split texts in batches, which for short texts is about twice as fast as a call for each.

        stream (Iterable[str]): The texts.
        batch_size (int): The most texts in a batch.
        YIELDS (Doc): A Doc for each text, in order.
        RAISES (ValueError): If a text is not a string.
        """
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
        """Make a tokenizer with the same model, whose words stay out of the pipeline's vocabulary.

        vocab (Vocab): The vocabulary for its Docs.
        RETURNS (Tokenizer): The new tokenizer. Whatever either learns, both know.
        """
        twin = Tokenizer(self._context.nlp, **vars(self.settings))
        twin.holder = self.holder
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
        """Return the labels of the texts' atoms, end to end, and the confidence of each."""
        model = self._model
        n_atoms = sum(len(atoms.starts) for atoms in split)
        names: Sequence[str] = [ALONE]
        labels = np.zeros(n_atoms, np.int32)
        confidence = np.zeros(n_atoms)
        if model.stages and n_atoms:
            [stage] = model.stages
            tokens = Tokens.of_texts([atoms.text for atoms in split])
            inputs = model.features.of_texts((), tokens, self._context, held_out=False)
            _, [lessons], _ = segment(model, tokens)
            given = DecoderInput(inputs, tokens.starts, tokens.breaks, lessons=lessons)
            names, labels, confidence, *_ = stage.decoder.decode(given, self.settings).prediction
        opens = np.array(list(map(opens_run, names)))
        has_edit = np.array([" " in name for name in names])
        return AtomLabels(opens[labels], has_edit[labels], labels, names), confidence

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """Score how well it finds the references' words in their raw text.

        examples (Iterable[Example]): The examples. Their predicted Docs are ignored.
        **options: Ignored.
        RETURNS (dict[str, Any]): The precision, recall and F1: "token_p", "token_r" and "token_f".
        """
        references = [example.reference for example in examples]
        found = self.pipe(surface(doc)[0] for doc in references)
        words = score_documents(([gold], doc) for gold, doc in zip(references, found, strict=True))["words"]
        return {"token_p": words.precision, "token_r": words.recall, "token_f": words.fscore}

    # Each of these turns Docs into Docs of atoms, and calls the component's method.

    def initialize(  # type: ignore[override]
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        corpus: Callable[[Language], Iterable[Example]] | None = None,
        pkuseg_model: Any = None,
        pkuseg_user_dict: Any = None,
    ) -> None:
        """Fit on the training corpus, if there is one. `nlp.initialize` and `spacy train` call this.

        get_examples (Callable[[], Iterable[Example]]): A function that returns the training corpus.
        nlp (Language | None): The pipeline.
        corpus (Callable | None): A reader of another corpus, from the config's `[initialize.tokenizer]`.
        pkuseg_model, pkuseg_user_dict: Ignored. spaCy adds them to every config for Chinese.
        RAISES (ValueError): As `fit` does.
        """
        super().initialize(get_examples, nlp=nlp, corpus=corpus)

    def fit(
        self,
        examples: Annotated,
        *,
        terms: Any = None,
        raw_text: Any = None,
        teacher: Any = None,
        teacher_labels: Any = None,
        teacher_tokens: Any = None,
    ) -> "Tokenizer":
        """Train on a corpus, in place of all that the tokenizer knows.

        examples (Iterable[Doc | Example]): Docs with the right tokens and spacing. Their ids count from 0.
        terms, raw_text, teacher, teacher_labels, teacher_tokens: Must be None.
        RETURNS (Tokenizer): The tokenizer itself.
        RAISES (ValueError): If the corpus is empty or records no spacing, or raw text or a teacher is given.
        """
        if terms or teacher_labels or teacher_tokens or raw_text is not None or teacher is not None:
            raise ValueError(
                f"[{self.name}] it learns from annotated Docs alone, with no raw text or teacher, or terms."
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
        """Add lessons, which are in effect at once.

        examples (Iterable[Doc | Example]): Docs with the right tokens and spacing.
        refit (bool): Whether to refit if enough has changed.
        RETURNS (list[int]): An id for each example, for `forget`.
        RAISES (ValueError): If the examples are not Docs or Examples.
        """
        return super().learn(_as_atoms(_references(examples)), refit=refit)

    def update(self, examples: Iterable[Example], *, losses: dict | None = None, **_: Any) -> dict:
        """Learn the examples that the tokenizer does not have yet.

        examples (Iterable[Example]): A batch, whose references have the right tokens and spacing.
        losses (dict | None): The losses of the pipeline's components. The tokenizer adds none.
        RETURNS (dict): The same losses.
        """
        return super().update(_as_atoms(_references(examples)), losses=losses)

    def revise(self, corpus: Annotated) -> Revision:
        """Refit with an edited copy of the training corpus, as `SkNN.revise` does.

        corpus (Iterable[Doc | Example]): The edited corpus, or some of its files.
        RETURNS (Revision): The numbers of sentences that have changed.
        RAISES (ValueError): If a sentence from another file lacks its text.
        """
        return super().revise(_as_atoms(_references(corpus)))

    def attach(self, examples: Annotated) -> int:
        """Give the text of its examples back to a tokenizer that was loaded without them.

        examples (Iterable[Doc | Example]): Sentences that it has learned, in any order.
        RETURNS (int): The number of sentences that still lack their text.
        RAISES (ValueError): If it has learned none of these sentences, or none with these tokens.
        """
        return super().attach(_as_atoms(_references(examples)))

    def explain(self, doc: Doc | str, *, sequence: str | None = None) -> Explanation:
        """Explain the label of each atom of a text.

        doc (Doc | str): The text, or a Doc of it.
        sequence (str | None): Not needed, as the tokenizer decodes one label sequence.
        RETURNS (Explanation): For each atom: its label, its nearest stored atoms, and the second label.
        RAISES (ValueError): If the tokenizer has learned nothing.
        """
        return super().explain(_bare_atoms(doc), sequence=sequence)

    def n_best(self, doc: Doc | str, n: int, *, sequence: str | None = None) -> list[Labelling]:
        """Find the cheapest labellings of a text's atoms.

        doc (Doc | str): The text, or a Doc of it.
        n (int): The most labellings to return.
        sequence (str | None): Not needed, as the tokenizer decodes one label sequence.
        RETURNS (list[Labelling]): The labellings, cheapest first, each with a label for each atom.
        RAISES (ValueError): If `n` is less than 1, or the tokenizer has learned nothing.
        """
        return super().n_best(_bare_atoms(doc), n, sequence=sequence)


def _references(examples: Any) -> Any:
    """Return a list of the gold Docs. Bad input passes through unchanged, for the component to refuse."""
    if isinstance(examples, Doc | Example | str) or not isinstance(examples, Iterable):
        return examples
    return [item.reference if isinstance(item, Example) else item for item in examples]


def _lack_spacing(references: list[Any]) -> bool:
    return all(isinstance(doc, Doc) and not records_spacing(doc) for doc in references)


def _as_atoms(references: Any) -> Any:
    """Return Docs of labelled atoms, with a new vocabulary so that the pipeline's does not fill with them."""
    if not isinstance(references, list):
        return references
    vocab = Vocab()
    return (_atom_doc(item, vocab) if isinstance(item, Doc) else item for item in references)


def _atom_doc(reference: Doc, vocab: Vocab) -> Doc:
    """Return a Doc of the reference's atoms, with their labels as tags."""
    atoms, labels = labelled_atoms(reference)
    doc = atoms.text.to_doc(vocab)
    for token, label in zip(doc, labels, strict=True):
        token.tag_ = label
    if origin := origin_of(reference):
        set_origin(doc, origin)
    return doc


def _bare_atoms(doc: Any) -> Any:
    """Return a Doc of a text's atoms, without labels."""
    if not isinstance(doc, Doc | str):
        return doc
    return split_atoms(doc if isinstance(doc, str) else surface(doc)[0]).text.to_doc(Vocab())
