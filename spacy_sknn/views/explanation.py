"""What `explain` returns."""

from collections.abc import Iterable
from typing import Any, SupportsIndex, overload

from ..core.results import TokenExplanation
from .page import explanation_fragment, explanation_page
from .table import explanation_table


class Explanation(list[TokenExplanation]):
    """One item for each token of a Doc. It prints as a table, and shows as HTML in a notebook."""

    def __init__(self, tokens: Iterable[TokenExplanation], component: str) -> None:
        super().__init__(tokens)
        self.component = component

    @overload
    def __getitem__(self, index: SupportsIndex) -> TokenExplanation: ...
    @overload
    def __getitem__(self, index: slice) -> "Explanation": ...
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Explanation(found, self.component) if isinstance(index, slice) else found

    def to_table(self, *, width: int | None = None, colour: bool = False) -> str:
        return explanation_table(self, width=width, colour=colour)

    def to_html(self) -> str:
        """A self-contained page."""
        return explanation_page([self])

    def __repr__(self) -> str:
        return self.to_table()

    def _repr_html_(self) -> str:
        return str(explanation_fragment([self]))
