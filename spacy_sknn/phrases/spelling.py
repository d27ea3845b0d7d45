"""The spellings of a batch's words, each worked out once."""

import numpy as np

from ..doc.tokens import Tokens
from ..features.word_cache import WordCache
from .keys import Spellings, spell

_CACHE = WordCache(len(Spellings._fields), np.uint64)


def spellings_of(tokens: Tokens) -> Spellings:
    def rows(new: np.ndarray) -> np.ndarray:
        hashes, powers, lengths, traits = spell(tokens.spell_some(new))
        return np.stack([hashes, powers, lengths.view(np.uint64), traits.view(np.uint32)[:, 0]], axis=1)

    hashes, powers, lengths, traits = _CACHE.get(tokens.hashes, rows).T.copy()
    return Spellings(hashes, powers, lengths.view(np.int64), traits.astype(np.uint32)[:, None].view(np.uint8))
