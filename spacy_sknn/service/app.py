"""The Flask app of the service: its token, its JSON, its errors and its log."""

import secrets
import traceback
from collections.abc import Callable
from functools import partial

from flask import Flask, Response, abort, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from ..errors import Message
from ..formats.write.jsonl import to_json
from .bodies import MAX_BODY_BYTES, Body, Refusal
from .learner import Learner
from .openapi import describe
from .routes import LABEL_STUDIO, Route, tagging_routes, teaching_routes
from .tagger import Data, Tagger

_TEACHING_PATHS = ("/learn", "/forget", f"{LABEL_STUDIO}/webhook")


def create_app(tagger: Tagger, learner: Learner | None, token: str, log: Callable[[str], None]) -> Flask:
    """Create the app. Without a learner, it refuses teaching.

    log: is given a line for each failure that the client would not show. No line holds a user's text.
    """
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    routes = tagging_routes(tagger, learner) + (teaching_routes(tagger, learner) if learner else [])
    routes.append(Route("/openapi.json", "Describe the requests.", None, Body, lambda _: describe(routes)))
    for route in routes:
        app.add_url_rule(route.path, route.path, partial(_answer, route), methods=[route.method])
    open_paths = {route.path for route in routes if not route.needs_token}

    @app.before_request
    def check() -> None:
        if request.path not in open_paths and not secrets.compare_digest(_given_token(), token.encode()):
            abort(401, "the token is missing or wrong. Send it as a bearer token, or as a basic password.")
        if not learner and request.path in _TEACHING_PATHS:
            abort(403, "this server is read-only. Teach the one that runs without --read-only.")

    @app.errorhandler(Exception)
    def refuse(error: Exception) -> Response:
        status, cause = _status_and_cause(error)
        # Label Studio shows no reply to its user, and never sends a webhook again.
        is_unseen = request.endpoint and request.path.startswith(LABEL_STUDIO)
        if status >= 500 or is_unseen:
            may_quote = isinstance(error, ValueError) and not isinstance(error, Refusal | ValidationError)
            log(f"{request.endpoint} failed with {status}: {_place(error) if may_quote else cause}")
        response = _json({"error": cause}, status)
        if status == 401:  # After a Basic challenge, a browser would add the token to other sites' requests.
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    return app


def _given_token() -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode("latin-1")  # WSGI has decoded it so.
    basic = request.authorization
    return (basic.password or "").encode() if basic and basic.type == "basic" else b""


def _answer(route: Route) -> Response:
    return _json(route.handle(route.body and route.body.model_validate_json(request.get_data())))


def _json(data: Data, status: int = 200) -> Response:
    return Response(to_json(data), status, mimetype="application/json")


def _status_and_cause(error: Exception) -> tuple[int, str]:
    """Return the status and the message for an error."""
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    if isinstance(error, ValidationError):
        first = max(error.errors()[:2], key=lambda each: len(each["loc"]))  # The closer of two alternatives.
        return 400, f"{'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}."
    if isinstance(error, OSError | MemoryError):
        return 503, str(error) or "there is not enough memory."
    if isinstance(error, ValueError):
        return 400, error.for_command() if isinstance(error, Message) else str(error)
    return 500, _place(error)


def _place(error: Exception) -> str:
    """Say what kind of error it is and where it arose, without its message."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {frame.name}, line {frame.lineno}."
