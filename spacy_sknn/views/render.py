"""Fills the templates."""

from functools import cache
from typing import Any

from markupsafe import Markup

from .text import plain


def _finish(value: object) -> object:
    """Every value passes through here, and is then escaped."""
    if isinstance(value, float):
        return round(value, 1)
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Slow, and only pages need it.

    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finish,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


def whole_page(title: str, body: Markup) -> str:
    return str(render("page.html", title=title, body=body)) + "\n"
