"""The spaCy component and its tagging methods. Its others are in `learning`, `inspection` and `base`."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from ..doc.metadata import whole_batches
from ..model.tagging import TaggingBatch, decode
from .holder import errors_named
from .inspection import InspectionMethods
from .learning import LearningMethods

_TAGS_ITS_EXAMPLES = (
    "is tagging the very sentences that it stores, so later components train on labels far better than those "
    "they will get in use. Take it out of annotating_components, or fit it on other text, then source it and "
    "freeze it."
)


class SkNN(LearningMethods, InspectionMethods):
    """A component that tags by Structured kNN.

    Create it with `nlp.add_pipe("sknn_ner")` or another `sknn_*` factory. Threads may call any of its
    methods at once.
    """

    def __call__(self, doc: Doc) -> Doc:
        """Tag a Doc in place. `nlp(text)` calls this.

        doc (Doc): The Doc to tag.
        RETURNS (Doc): The same Doc.
        RAISES (ValueError): If the component has learned nothing, or the source of its features has changed.
        """
        self._tag([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Tag Docs in place, in batches. `nlp.pipe` calls this, and errors go to its error handler.

        stream (Iterable[Doc]): The Docs to tag.
        batch_size (int): The number of Docs in a batch, for each thread.
        YIELDS (Doc): The same Docs, in order.
        """
        for docs in whole_batches(stream, batch_size * self.settings.n_threads):
            try:
                self._tag(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def predict(self, docs: Sequence[Doc]) -> list[TaggingBatch]:
        """Find the labels of Docs, without changing them.

        docs (Sequence[Doc]): The Docs to tag.
        RETURNS (list[TaggingBatch]): The predictions, for `set_annotations`.
        RAISES (ValueError): If the component has learned nothing, or the source of its features has changed.
        """
        batches: list[TaggingBatch] = []
        self._decode(docs, batches.append)
        return batches

    def set_annotations(self, docs: Sequence[Doc], predictions: Iterable[TaggingBatch]) -> None:
        """Write predictions to the Docs that they were made for.

        docs (Sequence[Doc]): The Docs that `predict` was given.
        predictions (Iterable[TaggingBatch]): What it returned.
        RAISES (ValueError): If these are other Docs, or their tokens have changed since.
        """
        predictions = list(predictions)
        predicted = {id(doc) for batch in predictions for doc in batch.tokens.docs}
        if predicted != set(map(id, filter(len, docs))) or not all(b.is_current() for b in predictions):
            raise ValueError(
                f"[{self.name}] the predictions are for other Docs, or the tokens have changed since. Call "
                "predict again."
            )
        self.target.prepare(docs)
        for batch in predictions:
            batch.write(self.name)

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """Score predictions against the gold annotation. `nlp.evaluate` calls this.

        examples (Iterable[Example]): The tagged Docs, with their references.
        **options: Further arguments for the scorer.
        RETURNS (dict[str, Any]): The scores, under the names that spaCy's own component gives them.
        """
        own = self.target.score(examples, self.labels)
        return own or super().score(examples, **(self.target.scorer_options | options))

    def _tag(self, docs: Sequence[Doc]) -> None:
        self.target.prepare(docs)
        self._decode(docs, lambda batch: batch.write(self.name))

    def _decode(self, docs: Sequence[Doc], finish: Callable[[TaggingBatch], object]) -> None:
        with errors_named(self.name):
            if (
                self.holder.is_training
                and not self._has_warned
                and any(doc in self._last_batch for doc in docs)
            ):
                self._has_warned = True
                warnings.warn(f"[{self.name}] {_TAGS_ITS_EXAMPLES}", stacklevel=2)
            decode(self.holder.ready(docs), self._tagging_settings, docs, finish)
