"""Raw text, read once as a stream of passages, for its word vectors and for a sample to label."""

import heapq
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ... import tuning
from ...doc.tokens import Text, Tokens
from ...errors import Option, OptionError
from ...features.lexical import lower_case_keys, spell
from ...features.word_vectors import WordVectors
from ..gold import text_of

RawTexts = Iterable[str | Doc | Example]

MAX_RAW_TOKENS = 20_000_000
MAX_PASSAGE = 500  # tokens
BATCH = 2000  # passages
MAX_LEXEMES = 500_000  # A tokenizer that has met this many words is replaced, to free their memory.
# Up to 1,000 characters, which bounds the tokenizer's time on a run of punctuation. The cut is at the
# last sentence end, or else at the last space.
_PIECE = re.compile(r".{1,1000}\Z|.{1,998}(?:[.!?]\s|[。！？\n])|.{1,999}\s|.{1000}", re.DOTALL)


def read_raw_text(
    texts: RawTexts, nlp: Language, sample_size: int, context: int = 0
) -> tuple[WordVectors | None, list[Text]]:
    """Return the text's word vectors, and a sample of its passages with about `sample_size` tokens.

    context: passages that follow each other are joined for the sample, up to this many tokens. Without that,
        the sample does not depend on the order of the texts.
    """
    from ...features.cooccurrence import Cooccurrence  # Tagging need not wait for SciPy.

    cooccurrence = Cooccurrence()
    sample: list[tuple[int, Text]] = []  # A heap of the passages with the highest digests.
    n_held = 0
    dropped = -1  # The highest digest that has been dropped. No lower one may fill the room that it left.
    for passages, tokens in read_passages(texts, nlp):
        cooccurrence.add(tokens)
        if context:
            passages = list(_joined(passages, context))
            tokens = Tokens.of_texts(passages)
        for entry in zip(tokens.digests(tokens.starts).tolist(), passages, strict=True):
            if entry[0] > dropped:
                heapq.heappush(sample, entry)
                n_held += len(entry[1].words)
            while n_held > sample_size:
                dropped, passage = heapq.heappop(sample)
                n_held -= len(passage.words)
    if (word_vectors := cooccurrence.word_vectors()) is None:
        warnings.warn(
            "The raw text is empty or has no word twice, so it gives no word vectors.", stacklevel=3
        )
    return word_vectors, [passage for _, passage in sorted(sample)]


def _joined(passages: Iterable[Text], size: int) -> Iterator[Text]:
    """Join passages that follow each other, up to `size` tokens. Each of them still starts a sentence."""
    whole = None
    for passage in passages:
        if whole is None or len(whole.words) + len(passage.words) > size:
            yield from [whole] if whole else []
            whole = passage
        else:
            spaces = whole.spaces[:-1] + b"\1" + passage.spaces
            starts = whole.sentence_starts + b"\1" + passage.sentence_starts[1:]
            whole = Text(whole.words + passage.words, spaces, starts)
    yield from [whole] if whole else []


def likeness(word_vectors: WordVectors, labelled: Tokens) -> float:
    """Return the fraction of the labelled text's common words that are common in the raw text too.

    Two genres of one language have most of them in common, and two languages hardly any.
    """
    spellings = labelled.spellings()
    atoms = spell(spellings)[:-1]
    _, firsts, words = np.unique(lower_case_keys(atoms), return_index=True, return_inverse=True)
    counts = np.bincount(words[labelled.types], minlength=len(firsts))
    is_alpha = np.array([spellings[i].isalpha() for i in firsts.tolist()], bool)
    is_common = is_alpha & (counts >= tuning.COMMON_WORD_COUNT)
    if not is_common.any():
        return 1.0
    raw_frequencies = word_vectors.counts[word_vectors.rows(atoms[firsts])] / word_vectors.counts.sum()
    is_shared = raw_frequencies >= tuning.MIN_FREQUENCY_RATIO * counts / len(labelled)
    return float(counts[is_common & is_shared].sum() / counts[is_common].sum())


def read_passages(texts: RawTexts, nlp: Language) -> Iterator[tuple[list[Text], Tokens]]:
    """Yield batches of passages, each batch with its tokens. Empty and repeated passages are left out."""
    if isinstance(texts, str | bytes | Doc | Example) or not isinstance(texts, Iterable):
        raise OptionError(
            Option("raw_text"),
            f" takes a list of strings or Docs, or an open file, and not one {type(texts).__name__}.",
        )
    passages = _within_limit(passage for doc in _docs(texts, nlp) for passage in _cut(text_of(doc)))
    seen = {hash(())}
    while batch := list(islice(passages, BATCH)):
        new = []
        for passage in batch:
            key = hash(tuple([word for word in passage.words if not word.isspace()]))
            if key not in seen:
                seen.add(key)
                new.append(passage)
        if new:
            yield new, Tokens.of_texts(new)


def _docs(texts: RawTexts, nlp: Language) -> Iterator[Doc]:
    """Yield the texts as Docs. A long string becomes several."""
    tokenize = None
    for item in texts:
        if isinstance(item, Example):
            yield item.predicted
        elif isinstance(item, Doc):
            yield item
        elif isinstance(item, str):
            for piece in _PIECE.finditer(item):
                tokenize = tokenize or _private_tokenizer(nlp)
                doc = tokenize(piece.group().strip())
                yield doc
                if len(doc.vocab) > MAX_LEXEMES:
                    tokenize = None
        else:
            raise OptionError(Option("raw_text"), f" takes strings or Docs, not {type(item).__name__}.")


def _private_tokenizer(nlp: Language) -> Callable[[str], Doc]:
    """Copy the tokenizer with a new vocabulary, so that the raw words are not saved with the pipeline.

    A tokenizer that cannot be copied is returned as it is.
    """
    tokenizer: Any = nlp.tokenizer
    if type(tokenizer) is not Tokenizer:
        return tokenizer.with_vocab(Vocab()) if hasattr(tokenizer, "with_vocab") else tokenizer
    return Tokenizer(Vocab()).from_bytes(tokenizer.to_bytes(exclude=["vocab"]), exclude=["vocab"])


def _cut(text: Text) -> Iterator[Text]:
    """Yield parts of at most MAX_PASSAGE tokens, cut at a sentence boundary where one is known."""
    starts = np.frombuffer(text.sentence_starts, np.int8)
    start = 0
    while start < len(starts):
        end = start + MAX_PASSAGE
        if end < len(starts) and len(known := np.flatnonzero(starts[start + 1 : end + 1] == 1)):
            end = start + 1 + int(known[-1])
        yield Text(text.words[start:end], text.spaces[start:end], text.sentence_starts[start:end])
        start = end


def _within_limit(passages: Iterable[Text]) -> Iterator[Text]:
    """Yield passages up to MAX_RAW_TOKENS, and warn if there are more."""
    n_tokens = 0
    for passage in passages:
        n_tokens += len(passage.words)
        if n_tokens > MAX_RAW_TOKENS:
            message = (
                f"Only the first {MAX_RAW_TOKENS:,} tokens of the raw text are read, which is the limit."
            )
            warnings.warn(message, stacklevel=2)
            return
        yield passage
