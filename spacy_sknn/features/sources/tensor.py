"""`doc.tensor`, as a tok2vec earlier in the pipeline writes it."""

from collections.abc import Sequence

import numpy as np
from spacy.pipeline import Tok2Vec
from spacy.tokens import Doc

from .base import to_numpy
from .upstream import Upstream, bare_copy

_BATCH = 256  # Docs encoded at once.


class Tensor(Upstream):
    """The source `tensor`."""

    name = "tensor"
    output = "doc.tensor"
    kind = "tok2vec"

    def has_output(self, doc: Doc) -> bool:
        return doc.tensor.ndim == 2 and len(doc.tensor) == len(doc)

    def read(self, doc: Doc) -> np.ndarray | None:
        return to_numpy(doc.tensor) if self.has_output(doc) else None

    def run(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        if isinstance(self._pipe, Tok2Vec):
            batches = (docs[start : start + _BATCH] for start in range(0, len(docs), _BATCH))
            return [to_numpy(array) for batch in batches for array in self._pipe.predict(batch)]
        copies = [self._pipe(bare_copy(doc)) for doc in docs]
        if not all(map(self.has_output, copies)):
            raise ValueError(
                f"the component {self.state['component']!r} does not set doc.tensor to one row a token. "
                "Set upstream to one that does, such as a tok2vec."
            )
        return [to_numpy(doc.tensor) for doc in copies]
