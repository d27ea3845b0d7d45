"""Explanations as HTML. Tokens are radio buttons, so the page needs no script and the arrow keys work."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from markupsafe import Markup

from ..core.results import JOINT, TokenExplanation
from . import evidence, phrases
from .render import render, whole_page

MAX_NEIGHBOURS = 5  # shown for a label, and examples shown for a phrase
LONG = 1000  # On a page of more tokens, those that are not in doubt show only their nearest neighbour.
MAX_LINE = 60  # tokens
STOPS = frozenset(".!?。！？؟।")


class Explained(Protocol):
    """One component's explanation of one Doc."""

    component: str

    def __iter__(self) -> Iterator[TokenExplanation]: ...


def explanation_page(explanations: Sequence[Explained]) -> str:
    """Show several explanations on one page, with each token's evidence a click away.

    explanations (Sequence[Explanation]): The results of `explain`, for any Docs and components.
    RETURNS (str): A self-contained HTML page.
    """
    names = ", ".join(dict.fromkeys(explanation.component for explanation in explanations))
    return whole_page(f"Why {names or 'SkNN'} chose these labels", explanation_fragment(explanations))


def explanation_fragment(explanations: Sequence[Explained]) -> Markup:
    """Return the HTML for use inside another page or a notebook. It has no ids, and styles only itself."""
    words = [token for explanation in explanations for token in explanation if token.reason != "whitespace"]
    texts: list[dict[str, Any]] = [
        {
            "component": explanation.component,
            "lines": list(_lines(explanation)),
            "spans": evidence.is_bilou(token.label for token in explanation),
            "nested": any(JOINT in token.label for token in explanation),
        }
        for explanation in explanations
    ]
    first: list[TokenExplanation] = next((text["lines"][0] for text in texts if text["lines"]), [])
    return render(
        "explanation.html",
        texts=texts,
        named=len({explanation.component for explanation in explanations}) > 1,
        opened=min(first, key=_opening_order, default=None),
        n_words=len(words),
        n_doubtful=sum(map(evidence.doubtful, words)),
        lacks_text=any(map(evidence.lacks_text, explanations)),
        most=MAX_NEIGHBOURS,
        most_if_sure=MAX_NEIGHBOURS if len(words) <= LONG else 1,
        evidence=evidence,
        phrases=phrases,
    )


def _opening_order(token: TokenExplanation) -> tuple[bool, bool, float]:
    """Return the sort key of the token that the page opens on: doubtful ones first, then those in spans."""
    return not evidence.doubtful(token), token.label == "O", token.confidence


def _lines(explanation: Explained) -> Iterator[list[TokenExplanation]]:
    """Yield runs of words, roughly sentences. Evidence opens under its own run, and so stays in sight."""
    line: list[TokenExplanation] = []
    for token in explanation:
        if token.reason != "whitespace":
            line.append(token)
        stop = token.text in STOPS and (token.whitespace or not token.text.isascii())
        if line and (stop or "\n" in token.text or len(line) == MAX_LINE):
            yield line
            line = []
    if line:
        yield line
