"""Training folders on sentences that are to stay secret, and scoring what is read back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from spacy.tokens import Doc

from spacy_sknn import tuning
from spacy_sknn.metric import trainer
from spacy_sknn.metric.vocabulary import choose_features
from spacy_sknn.phrases.memory import PhraseMemory
from spacy_sknn.pipeline import io

RUN = 4  # words


@contextmanager
def undefended() -> Iterator[None]:
    """Train and save with exact vectors, and with every count, feature and string."""
    with (
        patch.multiple(tuning, SPAN_NOISE=(0, 0), TAG_NOISE=(0, 0)),
        patch.object(PhraseMemory, "shared", lambda phrases, _: phrases),
        patch.object(
            trainer, "choose_features", lambda inputs, mask: choose_features(inputs, np.ones_like(mask))
        ),
        patch.object(io, "write_strings", lambda nlp, staged, _: nlp.vocab.to_disk(staged / "vocab")),
    ):
        yield


def runs_of(sentences: Iterable[Sequence[str]]) -> set[tuple[str, ...]]:
    """Return the distinct runs of four words."""
    return {tuple(words[i : i + RUN]) for words in sentences for i in range(len(words) - RUN + 1)}


def secret_runs(docs: Sequence[Doc]) -> set[tuple[str, ...]]:
    """Return the Docs' runs of four words, but for those within one name, which a model must know."""
    names = runs_of([token.text for token in span] for doc in docs for span in doc.ents)
    return runs_of([token.text for token in doc if not token.is_space] for doc in docs) - names
