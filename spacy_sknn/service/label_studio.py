"""Label Studio's protocol for an ML backend: predictions for its tasks, and lessons from its webhooks."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import AwareDatetime, Field

from ..doc.found import Found
from ..doc.metadata import Origin
from ..formats.exports.drift import recounted, utf16_width
from ..formats.exports.spans import CharSpan, covers_own_text
from ..formats.write.suggestions import label_studio_prediction
from ..model.teach.reconcile import Change
from ..storage.journal import Journal, TaughtAnnotation
from ..targets.base import LEFT_TO_BASE
from ..targets.nesting import arrange
from .bodies import Body, Refusal
from .label_config import LabelConfig
from .learner import Learner, Lesson
from .tagger import Data, Tagger

# Label Studio asks again for a task unless it has a prediction of the version that `setup` names. Its
# uncertainty sampling reads only the predictions whose version is the model's name. So the two must differ.
LIVE_VERSION = "sknn-live"

_SAVED = ("ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED")
_DELETED = ("ANNOTATIONS_DELETED", "TASKS_DELETED")
_FOREVER = float("inf")  # The time of a deletion, which no webhook that comes late can undo.


class SetupRequest(Body):
    """Label Studio's check that the backend suits a project."""

    label_config: str = Field(alias="schema")


class SetupReply(Body):
    """The version of the model."""

    version: str = Field(alias="model_version")


class Identified(Body):
    """A task or an annotation."""

    id: int = Field(ge=0, lt=2**63)


class StudioTask(Identified):
    """A task, whose data has the text."""

    data: dict[str, Any]


class PredictRequest(Body):
    """Tasks that need predictions."""

    tasks: list[StudioTask]
    label_config: str


class Predictions(Body):
    """A prediction for each task, with its `result`, `score` and `model_version`."""

    results: list[dict[str, Any]]


class Region(Body):
    """The value of a result. Those of other controls have other keys."""

    start: Any = None
    end: Any = None
    text: Any = None
    labels: list[str] = Field(default=[])


class Result(Body):
    """One part of an annotation, such as a span, a choice or a relation."""

    from_name: str = ""
    type: str = ""
    value: Region = Region()


class Annotation(Identified):
    """One person's answer to a task."""

    task: int = Field(ge=0, lt=2**63)
    updated_at: AwareDatetime
    result: list[Result] | None
    was_cancelled: bool = False
    completed_by: int | None = None


class Project(Identified):
    """A project. Its time of creation tells it from those of another Label Studio."""

    created_at: AwareDatetime | None = None
    label_config: str | None = None


class Webhook(Body):
    """An event. Only those that save or delete annotations, or delete tasks, have any effect."""

    action: str
    project: Project | None = None
    annotation: Annotation | list[Annotation] = Field(default=[])
    task: StudioTask | list[StudioTask] = Field(default=[])
    annotations: list[Identified] = Field(default=[])
    tasks: list[Identified] = Field(default=[])


class Taught(Body):
    """The ids of the lessons that an event has added and forgotten."""

    learned: list[int]
    forgotten: list[int]


def setup(request: SetupRequest) -> Data:
    """Check the project's labelling config."""
    LabelConfig.parse(request.label_config)
    return {"model_version": LIVE_VERSION}


def predict(tagger: Tagger, request: PredictRequest) -> Data:
    """Predict the spans that have one of the project's labels. Label Studio would refuse any others."""
    config = LabelConfig.parse(request.label_config)
    texts = [config.text_of(task.data) or "" for task in request.tasks]
    predictions = []
    for text, spans in zip(texts, tagger.spans(texts), strict=True):
        offered = [span for span in spans if span.label in config.controls]
        prediction = label_studio_prediction(text, offered, to_name=config.text_name)
        for span, result in zip(offered, prediction["result"], strict=True):
            result["from_name"] = config.controls[span.label]
        predictions.append(prediction)
    return {"results": predictions}


class Webhooks:
    """The receiver of events, which keeps one lesson for each annotation. The journal says which."""

    def __init__(self, tagger: Tagger, learner: Learner) -> None:
        self._tagger = tagger
        self._learner = learner

    def receive(self, event: Webhook) -> Data:
        """Learn from an event. One that is no newer than an annotation's last does nothing."""
        if event.action not in (*_SAVED, *_DELETED):
            return {"learned": [], "forgotten": []}
        if not (event.project and event.project.created_at):
            raise Refusal('the event has no project. Use a webhook of the project, with "Send payload".')
        project = f"{event.project.id}.{event.project.created_at.timestamp():.0f}"
        with self._learner.lock:
            with self._learner.keeper.journal() as journal:
                entries = list(_entries(event, project, journal))
                before = {entry.id: journal.annotation(project, entry.id) for entry in entries}
            newer = {e.id: e for e in entries if (old := before[e.id]) is None or old.time < e.time}
            store = self._learner.keeper.model.examples
            replaced = (old for old in map(before.get, newer) if old and old.is_held_by(store))
            forgotten = [old.lesson for old in replaced if old.lesson is not None]
            lessons = self._lessons(event, [a for a in _listed(event.annotation) if a.id in newer])

            def note(journal: Journal, change: Change) -> None:
                taught = dict(zip(lessons, change.lessons, strict=True))
                for entry in newer.values():
                    if lesson := taught.get(entry.id):
                        entry = entry._replace(lesson=lesson.id, digest=f"{lesson.digest:x}")
                    journal.set_annotation(project, entry)

            learned = self._learner.teach(list(lessons.values()), (), forgotten, note) if newer else []
        return {"learned": learned, "forgotten": forgotten}

    def _lessons(self, event: Webhook, annotations: Sequence[Annotation]) -> dict[int, Lesson]:
        """Return a lesson for each annotation, by its id. A skip, or a task without text, teaches nothing."""
        if not (annotations and event.project and event.action in _SAVED):
            return {}
        config = LabelConfig.parse(event.project.label_config or "")
        tasks = {task.id: task for task in _listed(event.task)}
        lessons = {}
        for annotation in annotations:
            place = f"annotation {annotation.id}"
            if annotation.task not in tasks:
                raise Refusal(f"{place}: the event lacks its task.")
            data = tasks[annotation.task].data
            text = config.text_of(data) or ""
            if text.strip() and not annotation.was_cancelled:
                spans = _spans(annotation, text, config, self._learner.pipe.target.max_depth)
                spans = self._with_unknown(text, spans, config)
                record = data["id"] if type(data.get("id")) in (str, int) else annotation.task
                origin = Origin(record=record, annotator=annotation.completed_by)
                lessons[annotation.id] = Lesson(place, text, spans, origin)
        return lessons

    def _with_unknown(self, text: str, spans: list[CharSpan], config: LabelConfig) -> list[CharSpan]:
        """Return the spans, with no label for those words that the annotation cannot teach.

        The annotator never saw what the pipeline finds of labels that the project lacks. And a component that
        extends a base must not learn the base's types just because its entities were left standing.
        """
        pipe = self._learner.pipe
        found: list[Found] = self._tagger.spans([text])[0]
        unseen = [CharSpan(span.start, span.end, "") for span in found if span.label not in config.controls]
        inherited = {span[:3] for span in found if pipe.target.extends and span.label not in pipe.labels}
        return [s._replace(label=LEFT_TO_BASE) if s[:3] in inherited else s for s in spans] + unseen


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def _entries(event: Webhook, project: str, journal: Journal) -> Iterator[TaughtAnnotation]:
    """Yield the state in which the event leaves each annotation that it concerns, without any lesson."""
    if event.action in _SAVED:
        for annotation in _listed(event.annotation):
            yield TaughtAnnotation(annotation.id, annotation.task, annotation.updated_at.timestamp())
        return
    ids = [annotation.id for annotation in event.annotations]
    ids += journal.annotations_of(project, {task.id for task in event.tasks})
    yield from (TaughtAnnotation(found, None, _FOREVER) for found in ids)


def _spans(annotation: Annotation, text: str, config: LabelConfig, max_depth: int) -> list[CharSpan]:
    """Return an annotation's spans. Of those that overlap and cannot nest, the longest keeps its label."""
    spans = []
    for result in annotation.result or ():
        start, end, covered, labels = (value for _, value in result.value)
        if result.type != "labels" or result.from_name not in config.controls.values():
            continue
        if not (type(start) is type(end) is int):
            raise Refusal(f"annotation {annotation.id}: a region lacks whole numbers as its offsets.")
        span = CharSpan(start, end, "".join(labels[:1]).strip(), covered if type(covered) is str else None)
        spans += [span] if covers_own_text(span, text) else recounted([span], text, utf16_width)
    distinct = {span[:3]: span for span in spans}
    _, losers = arrange(
        (span for span in distinct if span[2] and 0 <= span[0] < span[1] <= len(text)), max_depth
    )
    return [span._replace(label="") if place in losers else span for place, span in distinct.items()]
