"""The Flask app: the page's static files and its JSON API, all under a path that is a secret token."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from werkzeug.exceptions import HTTPException

from ..errors import Message
from . import evidence, reports
from .background import Background
from .export import download
from .workbench import Conflict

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


def create_app(background: Background, token: str, port: int) -> Flask:
    """Create the app, which serves the page at /token/ and the API at /token/api/."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _guard(app, token, port)

    @app.get(f"/{token}/", defaults={"name": "index.html"})
    @app.get(f"/{token}/static/<name>")
    def page(name: str) -> Response:
        return send_from_directory(STATIC, name, mimetype=TYPES.get(Path(name).suffix))

    _add_api(lambda method, path: app.route(f"/{token}/api/{path}", methods=[method]), background)
    return app


def _guard(app: Flask, token: str, port: int) -> None:
    """Refuse requests from other origins or without the token, and with_state errors into plain text."""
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


def _add_api(route: Callable, background: Background) -> None:
    """Add the API's routes. `route(method, path)` gives the decorator for one."""
    bench = background.bench

    def with_state(card: reports.Data | None) -> reports.Data:
        return {"card": card, "state": reports.state(background)}

    @route("GET", "next")
    def current() -> reports.Data:
        return with_state(reports.card(bench, bench.current()))

    @route("GET", "sentences/<key>")
    def sentence(key: str) -> reports.Data:
        return with_state(reports.card(bench, bench.sentence(key)))

    @route("POST", "accept")
    def accept() -> reports.Data:
        bench.accept(_field("key"), _field("marks"), _field("version"))
        return current()

    @route("POST", "skip")
    def skip() -> reports.Data:
        bench.skip(_field("key"), _field("version"))
        return current()

    @route("POST", "undo")
    def undo() -> reports.Data:
        step = bench.undo()
        marks = None if bench.copies(step.sentence.key) else step.marks
        return with_state(reports.card(bench, step.sentence, marks))

    @route("POST", "labels")
    def add_label() -> reports.Data:
        label = bench.labeller.check_label(_field("name"))
        bench.add_label(label)
        return {"label": label, "state": reports.state(background)}

    @route("GET", "state")
    def state() -> reports.Data:
        return reports.state(background)

    @route("GET", "why/<key>")
    def why(key: str) -> reports.Data:
        return evidence.why(bench, bench.sentence(key))

    @route("GET", "effects")
    def effects() -> Response:
        return jsonify(evidence.effects(bench))

    @route("GET", "search")
    def search() -> reports.Data:
        return reports.search(bench, *_query_and_offset())

    @route("GET", "answers")
    def answers() -> reports.Data:
        return reports.history(bench, *_query_and_offset())

    @route("GET", "audit")
    def suspects() -> reports.Data:
        return reports.suspects(background)

    @route("POST", "audit")
    def start_audit() -> reports.Data:
        background.start_audit()
        return suspects()

    @route("GET", "export/<format>")
    def export(format: str) -> Response:
        return Response(download(bench.path, bench.pipe, format), mimetype="application/octet-stream")
