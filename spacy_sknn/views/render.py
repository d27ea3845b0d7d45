"""The Jinja templates' environment."""

from functools import cache
from typing import Any

from markupsafe import Markup

from .text import plain


def _finish(value: object) -> object:
    """Round a float, or spell out a string's control characters, before Jinja escapes the value."""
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
    """Fill a template of `templates/`, escaping every value that is not `Markup`."""
    return Markup(_environment().get_template(template).render(values))


def whole_page(title: str, body: Markup) -> str:
    """Wrap a fragment in a complete HTML page."""
    return str(render("page.html", title=title, body=body)) + "\n"
