"""The table of the service's requests, from which both the app and its OpenAPI description are made."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..bulk.extraction import as_records
from ..doc.metadata import Origin
from ..formats.exports.spans import CharSpan, clean_id
from ..formats.records import Record
from . import bodies, label_studio
from .bodies import Body
from .learner import Learner, Lesson
from .tagger import Data, Tagger

LABEL_STUDIO = "/label-studio"


class Route(NamedTuple):
    """A request. One with a body is a POST, and one without is a GET."""

    path: str
    summary: str
    body: type[Body] | None
    reply: type[Body]
    handle: Callable[[Any], Data]
    needs_token: bool = True

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


def tagging_routes(tagger: Tagger, learner: Learner | None) -> list[Route]:
    """Return the requests that change nothing."""

    def health(_: None) -> Data:
        return {"status": "UP", "refitting": bool(learner and learner.keeper.is_refitting)}

    def extract(request: bodies.ExtractRequest) -> Data:
        return {"entities": tagger.extract(_records(request), request.min_confidence)}

    def tag(request: bodies.Records) -> Data:
        return {"records": tagger.tag(_records(request))}

    def explain(request: bodies.Records) -> Data:
        return {"explanations": tagger.explain(_records(request))}

    return [
        Route("/health", "Check that the server answers.", None, bodies.Health, health, needs_token=False),
        Route("/extract", "Find entities and spans.", bodies.ExtractRequest, bodies.Entities, extract),
        Route("/tag", "Tag every token.", bodies.Records, bodies.TaggedRecords, tag),
        Route("/explain", "Give the evidence for each label.", bodies.Records, bodies.Explanations, explain),
        Route(f"{LABEL_STUDIO}/health", "Check the address and the token.", None, bodies.Health, health),
        Route(
            f"{LABEL_STUDIO}/setup",
            "Check a project's labelling config.",
            label_studio.SetupRequest,
            label_studio.SetupReply,
            label_studio.setup,
        ),
        Route(
            f"{LABEL_STUDIO}/predict",
            "Predict the spans of tasks.",
            label_studio.PredictRequest,
            label_studio.Predictions,
            partial(label_studio.predict, tagger),
        ),
    ]


def teaching_routes(tagger: Tagger, learner: Learner) -> list[Route]:
    """Return the requests that change the pipeline."""

    def learn(request: bodies.LearnRequest) -> Data:
        if not (request.examples or request.terms):
            raise ValueError('there is nothing to learn. Give "examples" or "terms".')
        lessons = [_lesson(f"examples.{i}", example) for i, example in enumerate(request.examples)]
        return {"ids": learner.teach(lessons, list(map(dict, request.terms)))}

    def forget(request: bodies.Ids) -> Data:
        learner.teach(forgotten=request.ids)
        return {"ids": request.ids}

    return [
        Route("/learn", "Learn lessons and terms.", bodies.LearnRequest, bodies.Ids, learn),
        Route("/forget", "Forget examples.", bodies.Ids, bodies.Ids, forget),
        Route(
            f"{LABEL_STUDIO}/webhook",
            "Learn from annotations that are created, updated or deleted.",
            label_studio.Webhook,
            label_studio.Taught,
            label_studio.Webhooks(tagger, learner).receive,
        ),
    ]


def _records(request: bodies.Records) -> list[Record]:
    return list(as_records(record.model_dump(exclude_unset=True) for record in request.records))


def _lesson(place: str, example: bodies.Example) -> Lesson:
    spans = [CharSpan(s.start, s.end, s.label.strip(), s.text, clean_id(s.kb_id)) for s in example.spans]
    if not all(span.label and span.label.isprintable() for span in spans):
        raise ValueError(f"{place}: a span has an empty label, or one that is not printable.")
    return Lesson(place, example.text, spans, Origin(record=example.id))
