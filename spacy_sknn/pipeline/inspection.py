"""The component's methods that show what it knows, and why it tags as it does."""

from collections.abc import Iterable

import numpy as np
from spacy.tokens import Doc

from ..core.graph import Labelling
from ..core.results import LearnedExample, Suspect
from ..jit.collector import collector_paused
from ..model.inspect import explain as explaining
from ..model.inspect import select as selection
from ..model.inspect.audit import audit
from ..model.inspect.listing import list_examples
from ..model.tagging import TaggingBatch
from ..views import Explanation, Graph
from .base import BaseComponent
from .holder import errors_named


class InspectionMethods(BaseComponent):
    """The part of `SkNN` that lists, explains, audits and selects."""

    def examples(self, kind: str | None = None) -> list[LearnedExample]:
        """List the training sentences, lessons and terms that the component holds.

        kind (str | None): Only those of this kind: "corpus", "lesson" or "term".
        RETURNS (list[LearnedExample]): The examples, in order of id.
        RAISES (ValueError): If the kind is unknown.
        """
        with errors_named(self.name), collector_paused():
            return list_examples(self._model, kind)

    def explain(self, doc: Doc, *, sequence: str | None = None) -> Explanation:
        """Explain the label of each token. The Doc is not changed.

        doc (Doc): The text, tagged or not.
        sequence (str | None): Which label sequence, if the component decodes several. By default, the last.
        RETURNS (Explanation): For each token: its label, what is known of its phrase, its nearest stored
            tokens, and the label that came second.
        RAISES (ValueError): If it has learned nothing, `doc` is not a Doc, or the sequence is unknown.
        """
        with errors_named(self.name), collector_paused():
            tokens = explaining.explain(self._batch_of(doc), self._stage_index(sequence, -1))
        return Explanation(tokens, self.name)

    def n_best(self, doc: Doc, n: int, *, sequence: str | None = None) -> list[Labelling]:
        """Find the cheapest labellings of a text. The Doc is not changed.

        doc (Doc): The text, tagged or not.
        n (int): The most labellings to return.
        sequence (str | None): Which label sequence, if the component decodes several. By default, the
            parser returns whole trees.
        RETURNS (list[Labelling]): The labellings, cheapest first, each with a label for each token.
        RAISES (ValueError): If `n` is less than 1, and as `explain` does.
        """
        with errors_named(self.name):
            if not isinstance(n, int | np.integer) or n < 1:
                raise ValueError(f"n must be a whole number from 1 up, not {n!r}.")
            if sequence is None and len(self.target.schemes) > 1:
                return explaining.best_trees(self._batch_of(doc), n)
            return explaining.n_best(self._batch_of(doc), self._stage_index(sequence, 0), n)

    def audit(self) -> list[Suspect]:
        """Find likely mistakes in the training labels, by cross-validation.

        RETURNS (list[Suspect]): The labels that a model fitted without their sentence disputes, likeliest
            mistake first.
        RAISES (ValueError): If the component has learned nothing, or lacks the text of its training corpus.
        """
        with errors_named(self.name), self.holder.progress_bar("auditing") as progress:
            return audit(self._setup, self.holder.ready(), progress)

    def select(self, docs: Iterable[Doc], n: int) -> list[int]:
        """Choose the Docs that are best labelled next, for active learning. It works before any training.

        docs (Iterable[Doc]): The unlabelled candidates.
        n (int): The most to choose.
        RETURNS (list[int]): Their indices in `docs`, best first.
        RAISES (ValueError): If `docs` is not an iterable of Docs, or `n` is not a valid count.
        """
        with errors_named(self.name):
            model = self.holder.ready([]) if self._model.is_trained else self._model
            return selection.select(self._setup, model, selection.texts_of(docs), n)

    @property
    def graph(self) -> Graph:
        """The transitions between labels, with their counts. It raises ValueError before any learning."""
        with errors_named(self.name):
            return Graph(*explaining.transitions(self.holder.ready().stages[-1]))

    def _stage_index(self, sequence: str | None, default: int) -> int:
        names = [scheme.name for scheme in self.target.schemes]
        if sequence not in (None, *names):
            raise ValueError(f"it decodes no sequence called {sequence!r}. Choose from {names}.")
        return names.index(sequence) if sequence else default % len(names)

    def _batch_of(self, doc: Doc) -> TaggingBatch:
        """Prepare one Doc for decoding, as if this component had not tagged it yet."""
        if not isinstance(doc, Doc):
            raise ValueError(f"it needs a Doc, not {type(doc).__name__}. Make one with nlp(text).")
        return TaggingBatch(self.holder.ready([doc]), self._tagging_settings, [doc], undo=self.name)
