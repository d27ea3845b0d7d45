"""The Flask app: the page's static files and its JSON API, all under a path that is a secret token."""

import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from werkzeug.exceptions import HTTPException

from ..errors import Message
from ..server.sockets import address_of, serving
from . import evidence, reports
from .background import Background
from .export import download
from .workbench import Conflict, Sentence

STATIC = Path(__file__).parent / "static"
MAX_REQUEST_BYTES = 1_000_000
# The Windows registry may give other MIME types, and a browser runs a module only with the right one.
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def serving_page(background: Background, listener: socket.socket) -> Iterator[str]:
    """Serve the page under a new token while the context is open, and yield its address."""
    port = listener.getsockname()[1]
    token = secrets.token_urlsafe(18)
    with background.keeper.journal() as journal:
        journal.set_setting("port", port)  # A browser keeps unsent answers by port, so the next run wants it.
    with serving(create_app(background, token, port), listener):
        yield f"{address_of(listener)}/{token}/"


def create_app(background: Background, token: str, port: int) -> Flask:
    """Create the app, which serves the page at /token/ and the API at /token/api/."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _guard(app, token, port)

    @app.get(f"/{token}/", defaults={"name": "index.html"})
    @app.get(f"/{token}/static/<name>")
    def page(name: str) -> Response:
        return send_from_directory(STATIC, name, mimetype=TYPES.get(Path(name).suffix))

    def route(method: str, path: str) -> Callable:
        return app.route(f"/{token}/api/{path}", methods=[method])

    _add_answering(route, background)
    _add_reports(route, background)
    _add_labels(route, background)
    return app


def _guard(app: Flask, token: str, port: int) -> None:
    """Refuse requests from other origins or without the token, and turn errors into plain text."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            abort(403, "This server answers only its own page, on this computer.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that sknn annotate printed. It is new for each run.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(ValueError)
    def explain(error: ValueError) -> Response:
        message = error.for_command() if isinstance(error, Message) else str(error)
        return Response(message, 409 if isinstance(error, Conflict) else 400, mimetype="text/plain")


def _field(name: str) -> Any:
    """Return a field of the request's JSON body, or raise ValueError."""
    body = request.get_json()
    if not isinstance(body, dict) or name not in body:
        raise ValueError(f"the request lacks {name!r}.")
    return body[name]


def _query_and_offset() -> tuple[str, int]:
    """Return the request's search query and row offset."""
    return request.args.get("q", ""), max(request.args.get("offset", 0, type=int), 0)


def _add_answering(route: Callable, background: Background) -> None:
    """Add the routes that show sentences and take answers. `route(method, path)` gives a decorator."""
    bench = background.bench

    def turn(sentence: Sentence | None) -> reports.Data:
        return {"card": reports.card(bench, sentence), "state": reports.state(background)}

    @route("GET", "next")
    def current() -> reports.Data:
        return turn(bench.current())

    @route("GET", "sentences/<address>")
    def sentence(address: str) -> reports.Data:
        return turn(bench.sentence(address))

    @route("POST", "accept")
    def accept() -> reports.Data:
        fields = map(_field, ("address", "version", "marks", "suggested", "confirmed"))
        return {"number": bench.accept(*fields)} | current()

    @route("POST", "skip")
    def skip() -> reports.Data:
        return {"number": bench.skip(_field("address"), _field("version"))} | current()

    @route("POST", "undo")
    def undo() -> reports.Data:
        return turn(bench.undo(_field("address"), _field("number")))


def _add_reports(route: Callable, background: Background) -> None:
    """Add the routes of the panels, the lists and the export."""
    bench = background.bench

    @route("GET", "state")
    def state() -> reports.Data:
        return reports.state(background)

    @route("GET", "why/<address>")
    def why(address: str) -> reports.Data:
        start, end = (request.args.get(name, 0, type=int) for name in ("start", "end"))
        return evidence.why(bench, bench.sentence(address), start, end)

    @route("GET", "effects/<address>")
    def effects(address: str) -> Response:
        return jsonify(evidence.effects(bench, address))

    @route("GET", "search")
    def search() -> reports.Data:
        return reports.search(bench, *_query_and_offset())

    @route("GET", "answers")
    def answers() -> reports.Data:
        return reports.history(bench, *_query_and_offset())

    @route("GET", "audit")
    def suspects() -> reports.Data:
        return reports.suspects(background, _query_and_offset()[1])

    @route("POST", "audit")
    def start_audit() -> reports.Data:
        background.start_audit()
        return suspects()

    @route("GET", "export/<format>")
    def export(format: str) -> Response:
        data = download(background.keeper.path, bench.pipe, format)
        return Response(data, mimetype="application/octet-stream")


def _add_labels(route: Callable, background: Background) -> None:
    """Add the routes that list and change the labels and the terms."""
    bench = background.bench

    @route("GET", "labels")
    def labels() -> reports.Data:
        return reports.labels(bench, *_query_and_offset())

    @route("POST", "labels")
    def add_label() -> reports.Data:
        with bench.lock:
            return {"label": bench.labels.add(_field("name")), "state": reports.state(background)}

    def add_change(path: str, change: Callable[..., None], *fields: str) -> None:
        def view() -> reports.Data:
            with bench.lock:
                change(*map(_field, fields))
                return {"state": reports.state(background)}

        view.__name__ = path
        route("POST", path)(view)

    add_change("replace-label", bench.replace_label, "old", "new")
    add_change("change-term", bench.labels.change_term, "id", "pattern", "label")
    add_change("remove-term", bench.labels.remove_term, "id")
