"""The result of `explain`."""

from collections.abc import Iterable
from typing import Any, SupportsIndex, overload

from ..core.results import TokenExplanation
from .page import explanation_fragment, explanation_page
from .table import explanation_table


class Explanation(list[TokenExplanation]):
    """A `TokenExplanation` for each token of a Doc. It prints as a table, and is HTML in a notebook."""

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
        """Format the explanation for a terminal.

        width (int | None): The longest line, in terminal cells. By default, the terminal's width.
        colour (bool): Whether to use ANSI colours.
        RETURNS (str): The table.
        """
        return explanation_table(self, width=width, colour=colour)

    def to_html(self) -> str:
        """Format the explanation for a browser.

        RETURNS (str): A self-contained HTML page.
        """
        return explanation_page([self])

    def __repr__(self) -> str:
        return self.to_table()

    def _repr_html_(self) -> str:
        return str(explanation_fragment([self]))
