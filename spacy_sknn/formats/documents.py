"""Grouping of sentences into documents."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ..doc.multiwords import Multiword
from .sentence import Sentence
from .source import MAX_TOKENS, Source

_TEXT_ANNOTATION = ("tags", "pos", "morphs", "lemmas", "deps", "ents")


def group_documents(sentences: Iterable[Sentence], source: Source) -> Iterator[list[Sentence]]:
    """Yield the sentences of each document, or each sentence alone if the file marks no documents."""
    pending: list[Sentence] = []
    n_tokens = 0
    has_marks = False
    for sentence in sentences:
        has_marks = has_marks or sentence.starts_document
        n_tokens += len(sentence.words)
        if pending and (sentence.starts_document or n_tokens > MAX_TOKENS):
            if has_marks and not sentence.starts_document:
                source.changed[f"cuts in documents of over {MAX_TOKENS:,} tokens"] += 1
            yield from [pending] if has_marks else ([alone] for alone in pending)
            pending = []
            n_tokens = len(sentence.words)
        pending.append(sentence)
    if pending:
        yield from [pending] if has_marks else ([alone] for alone in pending)


def join(sentences: list[Sentence]) -> Sentence:
    """Concatenate the sentences with their annotation, and mark where each starts."""
    if len(sentences) == 1:
        return sentences[0]
    words: list[str] = []
    numbers: list[int] = []
    spaces: list[bool] = []
    heads: list[int] = []
    starts: list[bool] = []
    multiwords: list[Multiword] = []
    space_after = True
    for sentence in sentences:
        n_words = len(sentence.words)
        if spaces:
            spaces[-1] = space_after
        space_after = not sentence.layout or sentence.layout[1]
        heads += [len(words) + head for head in sentence.heads or range(n_words)]
        spaces += sentence.spaces or [True] * n_words
        starts += [True] + [False] * (n_words - 1)
        multiwords += [token._replace(start=len(words) + token.start) for token in sentence.multiwords]
        numbers += sentence.numbers
        words += sentence.words
    document = Sentence(words, numbers, spaces, sent_starts=starts, multiwords=multiwords)
    if any(sentence.heads for sentence in sentences):
        document.heads = heads
    for name in _TEXT_ANNOTATION:
        if any(getattr(sentence, name) for sentence in sentences):
            parts = (getattr(sentence, name) or [""] * len(sentence.words) for sentence in sentences)
            setattr(document, name, list(chain.from_iterable(parts)))
    return document
