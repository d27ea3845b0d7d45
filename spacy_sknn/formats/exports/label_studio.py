"""Conversion of Label Studio's JSON, JSON-MIN and CSV to entries."""

import re
from collections import defaultdict
from typing import Any

from ..options import Options
from ..source import Source, brief
from .entry import Entry, EntryError, Fields, Version

_TASK_KEYS = ("annotations", "completions")  # Early versions of Label Studio have the second.
_ROW_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_LINK = re.compile(r"(?:/data/(?:upload|local-files)/|/storage-data/|(?:https?|s3|gs|azure-blob)://)[^\n]*")

Regions = dict[tuple[str, str], list[Fields]]  # By the names of their control and of their text, if known.


def from_task(number: int, task: Fields, source: Source, options: Options) -> Entry | None:
    """Convert a task, with its ground truth or else its latest annotation."""
    source.choices["export of"] = "Label Studio"
    annotation: Fields = {}
    if options.label_type != "none":
        listed: list = next((task[key] for key in _TASK_KEYS if isinstance(task.get(key), list)), [])
        done = [a for a in listed if isinstance(a, dict) and not (a.get("was_cancelled") or a.get("skipped"))]
        if not done:
            source.dropped["tasks that are skipped or not annotated"] += 1
            return None
        source.dropped["annotations of a task besides its ground truth or latest"] += len(done) - 1
        annotation = max(reversed(done), key=lambda a: (bool(a.get("ground_truth")), _time(a, "id")))
    results = annotation.get("result") or []
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise EntryError(f"'result' is {brief(results)}, where Label Studio writes a list of objects.")
    regions: Regions = defaultdict(list)
    for result in results:
        if _is_region(result.get("value")):
            regions[str(result.get("from_name")), str(result.get("to_name"))].append(result["value"])
        else:
            source.skipped["results that are not labelled spans"] += 1
    annotator = annotation.get("completed_by")
    annotator = annotator.get("email", annotator.get("id")) if isinstance(annotator, dict) else annotator
    about = {"id": task["data"].get("id", task.get("id")), "annotator": annotator}
    return _entry(number, task["data"], regions, about, source, options)


def from_row(number: int, fields: Fields, source: Source, options: Options) -> Entry | None:
    """Convert a row of JSON-MIN or CSV, which has one for each annotation.

    The row also has the task's data, where there may be spans that were only suggested.
    """
    source.choices["export of"] = "Label Studio"
    is_read = options.label_type != "none"
    if is_read and fields.get("annotation_id", "") == "":
        source.dropped["tasks that are skipped or not annotated"] += 1
        return None
    regions = {
        (key, ""): items
        for key, items in fields.items()
        if is_read
        and isinstance(items, list)
        and all(map(_is_region, items))
        and any(map(_has_labels, items))
    }
    data = {key: item for key, item in fields.items() if key not in _ROW_KEYS}
    about = {"id": fields.get("id"), "annotator": fields.get("annotator")}
    entry = _entry(number, data, regions, about, source, options)
    if entry and is_read and "id" in fields:
        entry.version = Version(hash(str(fields["id"])), "annotation", _time(fields, "annotation_id"))
    return entry


def _time(annotation: Fields, id_key: str) -> tuple[str, str]:
    """Return a sort key that is higher for an annotation that was saved later."""
    saved = annotation.get("updated_at") or annotation.get("created_at") or ""
    return str(saved).replace(" ", "T"), str(annotation.get(id_key, "")).zfill(20)


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and "start" in value and "end" in value


def _has_labels(region: Fields) -> bool:
    return any(key.endswith("labels") or key == "taxonomy" for key in region)


def _entry(
    number: int, data: Fields, regions: Regions, about: Fields, source: Source, options: Options
) -> Entry | None:
    """Return an entry for the first text that has regions, with those of any other texts attached."""
    by_text: dict[str, list[Fields]] = defaultdict(list)
    for (control, name), values in regions.items():
        if options.label_column in (None, control):
            _refuse_markup(values)
            key = _text_key(data, values, name, source)
            if options.word_column is None or key == str(options.word_column):
                by_text[key] += values
    if not by_text:
        key = str(options.word_column or _text_key(data, [], "", source))
        if not isinstance(data.get(key), str):
            raise EntryError(
                f"the task's data has {brief(list(data))}, and {key!r} is not a text among them."
            )
        if _LINK.fullmatch(data[key]):
            source.dropped["tasks whose text is in an uploaded or linked file"] += 1
            return None
        by_text[key] = []
    entries = []
    for key, values in by_text.items():
        spans, unknown = _spans(values, source)
        fields = {**about, str(options.word_column or "text"): data[key]}
        fields[str(options.label_column or "spans")] = spans
        entries.append(Entry(number, fields, unknown=unknown))
    entries[0].other_texts = entries[1:]
    return entries[0]


def _refuse_markup(regions: list[Fields]) -> None:
    """Raise an error if the regions are placed in HTML or in paragraphs, and not by offsets into a text."""
    if any("startOffset" in region or "hypertextlabels" in region for region in regions):
        kind = "Paragraphs" if any("paragraphlabels" in region for region in regions) else "HTML"
        raise EntryError(
            f"the regions were marked in {kind}, and only those in plain text are read. Label the text with "
            "Label Studio's Text tag, or convert the regions to offsets into it."
        )


def _spans(regions: list[Fields], source: Source) -> tuple[list[Fields], list[tuple[int, int]]]:
    """Return the labelled regions as spans, and the offsets of those that have no label.

    A region comes again for each further control. A taxonomy gives its label only if nothing else does.
    """
    spans = [region for region in regions if region.get("labels")]
    labelled = {str((span["start"], span["end"])) for span in spans}
    unknown = []
    for region in sorted(regions, key=lambda region: "taxonomy" not in region):
        if (place := str((region["start"], region["end"]))) in labelled:
            continue
        labelled.add(place)
        paths = region.get("taxonomy")
        if isinstance(paths, list) and paths and all(isinstance(path, list) and path for path in paths):
            spans.append(region | {"labels": [path[-1] for path in paths]})
        elif type(region["start"]) is int and type(region["end"]) is int:
            source.dropped["regions without a label"] += 1
            unknown.append((region["start"], region["end"]))
    return spans, unknown


def _text_key(data: Fields, regions: list[Fields], name: str, source: Source) -> str:
    """Find the field that some regions are on. Each project names its fields, and its tags, for itself.

    Prefer the field where the regions' own texts are, then the one named like their tag, then one that is not
    a link, then the one used for the previous task, then the longest.
    """
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    if not texts:
        raise EntryError(f"the task's data has {brief(list(data))}, and the text is not among them.")
    marked = [r for r in regions if isinstance(r.get("text"), str) and type(r["start"]) is int]
    before = source.choices.get("text under", "text")

    def rank(key: str) -> tuple:
        text = texts[key]
        n_placed = sum(text.startswith(region["text"], region["start"]) for region in marked)
        is_text = not _LINK.fullmatch(text)
        n_found = is_text * sum(region["text"] in text for region in marked)
        return n_placed, n_found, key == name, is_text, key == before, len(text)

    best = max(texts, key=rank)
    if regions and _LINK.fullmatch(texts[best]) and not rank(best)[0]:
        raise EntryError(
            f"the task's text is in an uploaded or linked file, {brief(texts[best])}, and not in here. "
            f"Put that file's text in place of its address, under {best!r}."
        )
    if regions:
        source.choices["text under"] = best
    return best
