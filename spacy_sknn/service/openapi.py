"""The OpenAPI description of the service."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic.json_schema import models_json_schema

from .bodies import MAX_BODY_BYTES, Body, Problem
from .routes import Route
from .tagger import Data


def describe(routes: Sequence[Route]) -> Data:
    """Return the OpenAPI 3.1 description of these routes."""
    models = [Problem, *(model for route in routes for model in (route.body, route.reply) if model)]
    pairs: Any = [(model, "validation") for model in dict.fromkeys(models)]
    references, schemas = models_json_schema(pairs, ref_template="#/components/schemas/{model}")

    def content(model: type[Body], description: str) -> Data:
        schema = references[model, "validation"]
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    paths = {}
    for route in routes:
        responses = {"200": content(route.reply, "Done.")}
        operation: Data = {"operationId": route.path[1:].replace("/", "-"), "summary": route.summary}
        if route.needs_token:
            responses["401"] = content(Problem, "The token is missing or wrong.")
        else:
            operation["security"] = []
        if route.body:
            operation["requestBody"] = content(route.body, route.body.__doc__ or "") | {"required": True}
            responses["400"] = content(Problem, "The request is malformed. Nothing has changed.")
            responses["413"] = {"description": f"The body has more than {MAX_BODY_BYTES:,} bytes."}
            responses["503"] = content(Problem, "The server lacks disk or memory. Nothing has changed.")
        paths[route.path] = {route.method.lower(): operation | {"responses": responses}}
    schemes = {name: {"type": "http", "scheme": name} for name in ("bearer", "basic")}
    return {
        "openapi": "3.1.0",
        "info": {"title": "sknn serve", "version": version("spacy-sknn")},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": schemes},
        "security": [{name: []} for name in schemes],
    }
