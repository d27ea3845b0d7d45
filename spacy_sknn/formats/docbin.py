"""The reader of spaCy's .spacy files."""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from spacy.attrs import SENT_START
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from ..doc.multiwords import mark_multiword, multiwords
from .sentence import mark_one_sentence, set_columns
from .source import Source

_ANNOTATION = (
    *("NORM", "TAG", "POS", "MORPH", "LEMMA", "HEAD", "DEP"),
    *("ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"),
)


def read(source: Source, vocab: Vocab, documents: bool) -> Iterator[tuple[int, Doc]]:
    """Yield each sentence, or each Doc if `documents` is set, after the number of its Doc in the file."""
    for number, doc in enumerate(_load(source, vocab), 1):
        if not len(doc):
            source.dropped["empty Docs"] += 1
        elif doc.has_annotation("SENT_START") and not documents:
            yield from ((number, sentence) for sentence in _sentences(doc, source))
        else:
            yield number, doc


def _load(source: Source, vocab: Vocab) -> Iterator[Doc]:
    """Yield the stored Docs, with the sentence starts that they were saved with."""
    data = source.read_bytes()
    try:
        stored = DocBin(store_user_data=True).from_bytes(data)
        column = stored.attrs.index(SENT_START) if SENT_START in stored.attrs else None
        for doc, array in zip(stored.get_docs(vocab), stored.tokens, strict=True):
            if column is not None and array[:, column].all():
                # Loading has made a sentence of each token that lacks a head.
                set_columns(doc, [SENT_START], array[:, column])
            yield doc
    except (ValueError, KeyError, TypeError, IndexError, zlib.error):
        raise ValueError(f"{source.name} is not a whole .spacy file. Write it again with DocBin.") from None


def _sentences(doc: Doc, source: Source) -> Iterator[Doc]:
    """Split the Doc at each sentence start that no entity, span or arc crosses."""
    starts = doc.to_array("SENT_START").view(np.int64) == 1
    starts[0] = True
    if starts.sum() == 1:
        yield doc
        return
    array = doc.to_array(list(_ANNOTATION))
    heads = array[:, _ANNOTATION.index("HEAD")].view(np.int64) + np.arange(len(doc))
    extents = [(min(i, head), max(i, head) + 1) for i, head in enumerate(heads.tolist()) if head != i]
    extents += [(span.start, span.end) for group in (doc.ents, *doc.spans.values()) for span in group]
    depth = np.zeros(len(doc) + 2, dtype=np.int64)
    for start, end in extents:
        depth[start + 1] += end > start
        depth[end] -= end > start
    is_crossed = depth.cumsum()[: len(doc)] > 0
    source.skipped["sentence breaks inside a span or arc"] += int((starts & is_crossed).sum())
    source.skipped["categories and user data of split Docs"] += bool(doc.cats or doc.user_data)
    cuts = np.flatnonzero(starts & ~is_crossed).tolist()
    groups: list[dict[str, list[Span]]] = [{key: [] for key in doc.spans} for _ in cuts]
    for key, group in doc.spans.items():
        for span in group:
            groups[bisect_right(cuts, span.start) - 1][key].append(span)
    all_multiwords = multiwords(doc)
    firsts = [multiword.start for multiword in all_multiwords]
    for (start, end), part_spans in zip(pairwise([*cuts, len(doc)]), groups, strict=True):
        tokens = doc[start:end]
        part = Doc(doc.vocab, words=[t.text for t in tokens], spaces=[bool(t.whitespace_) for t in tokens])
        set_columns(part, _ANNOTATION, array[start:end])
        mark_one_sentence(part)
        for multiword in all_multiwords[bisect_left(firsts, start) : bisect_left(firsts, end)]:
            mark_multiword(part, multiword._replace(start=multiword.start - start))
        for key, spans in part_spans.items():
            part.spans[key] = [
                Span(part, s.start - start, s.end - start, s.label, kb_id=s.kb_id, span_id=s.id)
                for s in spans
            ]
        yield part
