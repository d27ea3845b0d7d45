"""`token._.sknn_confidence` and `span._.sknn_confidence`, which read the notes on a Doc."""

from spacy.tokens import Span, Token

from .confidence import find_rows


def token_confidence(token: Token) -> dict[str, float]:
    """By component. A merged token has that of its least sure part."""
    notes = find_rows(token.doc, token.idx, token.idx + len(token))
    return {name: float(rows["confidence"].min()) for name, rows, _ in notes}


def span_confidence(span: Span) -> float | None:
    """1 for a span that was given as a preset, and None for one that no component of ours has seen."""
    found = [
        (bool(rows[0]["preset"]), float(rows[0]["span_confidence"]))
        for _, rows, shift in find_rows(span.doc, span.start_char, span.end_char)
        if rows[0][["offset", "span_end", "span_label"]].item()
        == (span.start_char - shift, span.end_char - shift, span.label)
    ]
    return min(found)[1] if found else None


Token.set_extension("sknn_confidence", getter=token_confidence, force=True)
Span.set_extension("sknn_confidence", getter=span_confidence, force=True)
