"""Active learning: choosing the next sentence to label."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from ..doc.tokens import Text
from ..model.inspect.select import WordCounts, count_words, labelled_words, select
from ..pipeline.component import SkNN
from .pool import Pool

SAMPLE = 5000  # The most sentences that one ranking considers.
RENEWED = 0.2  # In a larger pool, each ranking replaces this share of the sample.
FIRST_SAMPLE = 300  # Few enough to rank before the first sentence is shown.
SHORTLIST = 100
HEAD = 12  # Each pick ranks this many from the top of the shortlist again.


class Picker:
    """A two-step chooser. A slow ranking makes a shortlist, and the newest model picks from its top."""

    def __init__(self, pool: Pool, pipe: SkNN, is_done: Callable[[str], bool]) -> None:
        """Shuffle the pool by the component's seed.

        is_done: returns whether the sentence with a given key is labelled or skipped.
        """
        self._pool = pool
        self._pipe = pipe
        self._is_done = is_done
        self._order = list(pool.index_of.values())
        random.Random(pipe.settings.seed).shuffle(self._order)
        self._offset = 0  # The position in `_order` at which the next sample starts.
        self._sample: dict[int, Text] = {}
        self._counts = WordCounts(Counter(), Counter())
        self.shortlist: dict[int, Text] = {}  # Keyed by index in the pool, best first.
        # With a transformer, the sentences that it has encoded. Only those are ranked.
        self.encoded: dict[int, Text] | None = None

    def _is_open(self, index: int) -> bool:
        return not self._is_done(self._pool.keys[index])

    def open_indices(self) -> Iterator[int]:
        """Yield the pool indices of the unanswered sentences, in a fixed random order."""
        return filter(self._is_open, self._order)

    def rank(self, size: int = SAMPLE) -> None:
        """Make a new shortlist from the old one and a sample of `size`. Other threads may pick meanwhile."""
        rotated = self.encoded or chain(self._order[self._offset :], self._order[: self._offset])
        indices = filter(self._is_open, chain(self.shortlist, islice(rotated, size)))
        sample = {index: self._sample.get(index) or self._pool.tokens(index) for index in indices}
        texts = list(sample.values())
        model = self._pipe.holder.model
        counts = WordCounts(count_words(texts), labelled_words(model))
        chosen = select(self._pipe.holder.setup, model, texts, SHORTLIST, counts)
        self._offset = (self._offset + int(RENEWED * size)) % len(self._order)
        self._sample = sample
        self._counts = counts
        pool_indices = list(sample)
        self.shortlist = {pool_indices[i]: texts[i] for i in chosen}

    def sample(self, n_words: int) -> list[Text]:
        """Return random unanswered sentences, with about `n_words` words in all."""
        texts = []
        for index in self.open_indices():
            if n_words <= 0:
                break
            texts.append(self._pool.tokens(index))
            n_words -= len(texts[-1].words)
        return texts

    def pick(self) -> int | None:
        """Return the pool index of the next sentence to label, or None if there is none left."""
        if not self._sample:
            self.rank(FIRST_SAMPLE)
        shortlist = self.shortlist
        head = list(islice(filter(self._is_open, shortlist), HEAD))
        head = head or list(islice(self.open_indices(), HEAD))
        if not head:
            return None
        texts = [shortlist.get(index) or self._pool.tokens(index) for index in head]
        best = select(self._pipe.holder.setup, self._pipe.holder.model, texts, 1, self._counts)
        return head[best[0] if best else 0]
