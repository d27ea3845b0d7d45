"""Splitting a Doc's tokens in place, so that what other components have written survives."""

from typing import Any

import numpy as np
from spacy import attrs
from spacy.tokens import Doc, Span, SpanGroup

from .pieces import Cuts, cut_word

_INHERITED = [attrs.TAG, attrs.POS, attrs.MORPH, attrs.ENT_TYPE, attrs.ENT_KB_ID, attrs.ENT_ID]
_INSIDE = 1
_BEGIN = 3


def split_tokens(doc: Doc, cuts: Cuts) -> None:
    """Split tokens at character offsets. cuts: by token.

    Each piece keeps its token's tags, entity and vectors. The first also keeps its head and its sentence
    start, and heads the others. spaCy's own `split` leaves all of that to the caller.
    """
    sizes = np.ones(len(doc), np.int64)
    sizes[list(cuts)] = [len(offsets) + 1 for offsets in cuts.values()]
    owners = np.repeat(np.arange(len(doc)), sizes)
    firsts = np.append(0, sizes.cumsum())
    columns = _columns_after(doc, owners, firsts)
    groups = {key: [_moved(span, firsts) for span in group] for key, group in doc.spans.items()}
    tensor = doc.tensor

    doc.tensor = np.zeros(0, np.float32)  # spaCy would copy it for each split.
    with doc.retokenize() as retokenizer:
        for i, offsets in cuts.items():
            pieces = cut_word(doc[i].text, offsets)
            retokenizer.split(doc[i], pieces, [(doc[i], 0)] * len(pieces))
    doc.tensor = tensor[owners] if tensor is not None and len(tensor) == len(sizes) else tensor

    is_piece = (sizes[owners] > 1) & (columns[attrs.LEMMA] != 0)
    columns[attrs.LEMMA] = np.where(is_piece, doc.to_array(attrs.ORTH), columns[attrs.LEMMA])
    names: Any = list(map(int, columns))
    doc.from_array(names, np.stack([column.astype(np.uint64) for column in columns.values()], axis=1))  # type: ignore[arg-type]
    for key, spans in groups.items():
        old = doc.spans[key]
        doc.spans[key] = SpanGroup(doc, name=old.name, attrs=old.attrs, spans=[Span(doc, **s) for s in spans])
    _realign_transformer(doc, owners)


def _columns_after(doc: Doc, owners: np.ndarray, firsts: np.ndarray) -> dict[Any, np.ndarray]:
    """Return each attribute's values for the tokens after the split.

    owners: (new token,) the token that it comes from. firsts: (token + 1,) its first new token.
    """
    places = np.arange(len(owners))
    is_later = places != firsts[owners]
    columns = {name: doc.to_array(name)[owners] for name in (*_INHERITED, attrs.LEMMA, attrs.ENT_IOB)}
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
