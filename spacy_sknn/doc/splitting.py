"""Splitting a Doc's tokens in place, so that what other components have written survives."""

from typing import Any

import numpy as np
from spacy import attrs
from spacy.tokens import Doc, Span, SpanGroup

from .pieces import Cuts, cut_word

_INHERITED = [attrs.TAG, attrs.POS, attrs.MORPH, attrs.ENT_TYPE, attrs.ENT_KB_ID, attrs.ENT_ID]
_OF_THE_DOC = ["user_data", "cats", "sentiment", "tensor", "has_unknown_spaces", "noun_chunks_iterator"]
_OF_THE_DOC += ["user_hooks", "user_token_hooks", "user_span_hooks"]
_INSIDE = 1
_BEGIN = 3


def split_tokens(doc: Doc, cuts: Cuts) -> None:
    """Split tokens at character offsets. cuts: by token.

    Each piece keeps its token's tags, entity and vectors. The first also keeps its head and its sentence
    start, and heads the others. spaCy's own `split` leaves all of that to the caller, and passes over the
    whole Doc for each token.
    """
    sizes = np.ones(len(doc), np.int64)
    sizes[list(cuts)] = [len(offsets) + 1 for offsets in cuts.values()]
    owners = np.repeat(np.arange(len(doc)), sizes)
    firsts = np.append(0, sizes.cumsum())
    columns = _columns_after(doc, owners, firsts)
    groups = {key: (group, [_moved(span, firsts) for span in group]) for key, group in doc.spans.items()}
    words: list[Any] = doc.to_array(attrs.ORTH)[owners].tolist()
    spaces = doc.to_array(attrs.SPACY)[owners] * (np.diff(owners, append=len(doc)) != 0)
    for i, offsets in cuts.items():
        words[firsts[i] : firsts[i + 1]] = cut_word(doc[i].text, offsets)
    _replace_tokens(doc, words, spaces.tolist())

    is_piece = sizes[owners] > 1
    columns[attrs.NORM][is_piece] = 0
    np.copyto(columns[attrs.LEMMA], doc.to_array(attrs.ORTH), where=is_piece & (columns[attrs.LEMMA] != 0))
    names: Any = [int(name) for name, values in columns.items() if values.any() or name == attrs.HEAD]
    table: Any = np.stack([columns[name].astype(np.uint64) for name in names], axis=1)
    doc.from_array(names, table)
    for key, (old, spans) in groups.items():
        doc.spans[key] = SpanGroup(doc, name=old.name, attrs=old.attrs, spans=[Span(doc, **s) for s in spans])
    if doc.tensor is not None and len(doc.tensor) == len(sizes):
        doc.tensor = doc.tensor[owners]
    _realign_transformer(doc, owners)


def _replace_tokens(doc: Any, words: list[int | str], spaces: list[bool]) -> None:
    """Give the same Doc new tokens without annotation. All that does not depend on its tokens stays."""
    kept = {name: getattr(doc, name) for name in _OF_THE_DOC}
    memory = doc.mem
    Doc.__init__(doc, doc.vocab, words, spaces)  # type: ignore[arg-type]
    doc.mem.own_pyref(memory)  # A Token that the caller still holds points into it.
    for name, value in kept.items():
        setattr(doc, name, value)


def _columns_after(doc: Doc, owners: np.ndarray, firsts: np.ndarray) -> dict[Any, np.ndarray]:
    """Return each attribute's values for the tokens after the split.

    owners: (new token,) the token that it comes from. firsts: (token + 1,) its first new token.
    """
    places = np.arange(len(owners))
    is_later = places != firsts[owners]
    names: Any = [*_INHERITED, attrs.LEMMA, attrs.NORM, attrs.ENT_IOB]
    columns = dict(zip(names, doc.to_array(names)[owners].T, strict=True))
    columns[attrs.ENT_IOB][is_later & (columns[attrs.ENT_IOB] == _BEGIN)] = _INSIDE
    heads = np.arange(len(doc)) + doc.to_array(attrs.HEAD).astype(np.int64)
    if doc.has_annotation("DEP"):
        columns[attrs.HEAD] = firsts[np.where(is_later, owners, heads[owners])] - places
        columns[attrs.DEP] = doc.to_array(attrs.DEP)[owners]
        columns[attrs.DEP][is_later] = doc.vocab.strings.add("dep")
    else:
        starts = doc.to_array(attrs.SENT_START).astype(np.int64)
        is_known = doc.has_annotation("SENT_START") and len(doc) > 1
        columns[attrs.HEAD] = np.zeros(len(owners), np.int64)
        columns[attrs.SENT_START] = np.where(is_later, -1 if is_known else 0, starts[owners])
    return columns


def _moved(span: Span, firsts: np.ndarray) -> dict[str, Any]:
    """Return the arguments that make the same span after the split."""
    start, end = firsts[[span.start, span.end]].tolist()
    return {"start": start, "end": end, "label": span.label, "kb_id": span.kb_id, "span_id": span.id}


def _realign_transformer(doc: Doc, owners: np.ndarray) -> None:
    """Give each piece its token's word pieces, in either of spaCy's transformer libraries."""
    data: Any = doc._.trf_data if Doc.has_extension("trf_data") else None
    if hasattr(data, "align") and len(data.align):
        data.align = data.align[owners]
    elif hasattr(data, "all_outputs"):
        data.all_outputs = [layer[owners] for layer in data.all_outputs]
