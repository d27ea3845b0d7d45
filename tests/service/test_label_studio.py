"""Label Studio's protocol, with requests in the form that Label Studio 1.23 sends."""

import pytest
import spacy
from helpers import trained

import spacy_sknn

CONFIG = """<View><Header value="Mark them"/>
  <Labels name="kind" toName="note"><Label value="DRUG"/><Label value="Poison" alias="POISON"/></Labels>
  <Labels name="place" toName="note"><Label value="LOC"/></Labels>
  <Text name="note" value="$body"/>
</View>"""
PROJECT = {"id": 1, "created_at": "2026-03-01T09:00:00.123456Z", "label_config": CONFIG}
DOSE = "Give zorvex daily."
BANK = "Brightwater Bank will close twelve branches across Wales."


def region(start, end, *labels, **value):
    value |= {"start": start, "end": end, "labels": labels}
    return {"from_name": "kind", "to_name": "note", "type": "labels", "value": value}


def saved(*regions, text=DOSE, id=7, minute=0, **fields):
    annotation = {"id": id, "task": 3, "updated_at": f"2026-03-01T10:{minute:02}:00Z", "result": regions}
    action = "ANNOTATION_UPDATED" if minute else "ANNOTATION_CREATED"
    return {"action": action, "annotation": annotation | fields, "task": {"id": 3, "data": {"body": text}}}


def send(service, event, status=200, project=PROJECT):
    return service.post("/label-studio/webhook", status, project=project, **event)


def labels(service, lesson):
    return service.model.examples[lesson].labels[0]


def test_predictions_follow_the_config(service):
    version = service.post("/label-studio/setup", schema=CONFIG)["model_version"]
    data = [{"text": "Turin", "body": BANK}, {"body": "http://example.invalid/a.txt"}, {}]
    tasks = [{"id": i, "data": each} for i, each in enumerate(data)]
    first, *others = service.post("/label-studio/predict", tasks=tasks, label_config=CONFIG)["results"]
    [result] = first["result"]
    assert (result["from_name"], result["to_name"]) == ("place", "note")
    assert result["value"] == {"start": 51, "end": 56, "text": "Wales", "labels": ["LOC"]}
    assert 0 < first["score"] == result["score"] < 1 and first["model_version"] == "sknn" != version
    assert [other["result"] for other in others] == [[], []]


def test_unusable_configs_are_refused_and_logged(service):
    cases = {
        '<!DOCTYPE a [<!ENTITY b "c">]><View>&b;</View>': "DOCTYPE",
        "<View>": "not XML",
        '<View><Text name="a" value="$a"/></View>': "needs a Text tag",
        CONFIG.replace('value="$body"', 'value="$body" valueType="url"'): "holds the text",
    }
    for config, cause in cases.items():
        assert cause in service.post("/label-studio/setup", 400, schema=config)["error"]
        assert cause in service.log.pop()


def test_an_annotation_has_one_lesson_also_across_restarts(service, serve):
    created = saved(region(5, 11, "DRUG"))
    updated = saved(region(5, 11, "POISON"), minute=1)
    deleted = {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 7}]}
    steps = [
        (created, [300], [], [("zorvex", "DRUG")]),
        (updated, [301], [300], [("zorvex", "POISON")]),
        (deleted, [], [301], []),
    ]
    for i, (event, learned, forgotten, entities) in enumerate(steps):
        assert send(service, event) == {"learned": learned, "forgotten": forgotten}
        if event is updated:
            service.learner.keeper.save()
        service = serve()
        model = service.model
        for earlier, *_ in steps[: i + 1]:
            assert send(service, earlier) == {"learned": [], "forgotten": []}
        assert service.model is model and service.entities(DOSE) == entities
    assert send(service, created, project=PROJECT | {"created_at": "2026-04-01T09:00:00Z"})["learned"]


def test_several_annotations_skips_and_deleted_tasks(service):
    first = saved(region(5, 11, "DRUG"))
    both = [first["annotation"], saved(region(5, 11, "POISON"), id=8)["annotation"]]
    send(service, {"action": "ANNOTATIONS_CREATED", "annotation": both, "task": [first["task"]] * 2})
    assert service.entities(DOSE) == [("zorvex", "POISON")]
    assert send(service, saved(id=8, minute=1, was_cancelled=True)) == {"learned": [], "forgotten": [301]}
    assert service.entities(DOSE) == [("zorvex", "DRUG")]
    service.post("/forget", ids=[300])
    assert send(service, saved(region(5, 11, "DRUG"), minute=2)) == {"learned": [302], "forgotten": []}
    assert send(service, {"action": "TASKS_CREATED", "tasks": [{"id": 3}]})["forgotten"] == []
    assert send(service, {"action": "TASKS_DELETED", "tasks": [{"id": 3}]})["forgotten"] == [302]


def test_labels_that_the_project_lacks_are_not_unlearned(service):
    [lesson] = send(service, saved(text=BANK))["learned"]
    assert labels(service, lesson) == (None, None, *"OOOOOOO")
    assert service.entities(BANK) == [("Brightwater Bank", "ORG")]


def test_regions_that_overlap_lack_a_label_or_count_utf16_units(service):
    relation = {"type": "relation", "from_id": "a", "to_id": "b"}
    regions = region(3, 7, "DRUG", text="aa b"), region(5, 8, "POISON"), region(10, 12), relation
    [lesson] = send(service, saved(*regions, text="😀 aa b c dd e"))["learned"]
    assert labels(service, lesson) == ("O", "B-DRUG", "L-DRUG", None, None, "O")
    assert "annotation 9" in send(service, saved(region(5, 99, "DRUG"), id=9), 400)["error"]
    assert "zorvex" not in service.log.pop()


def test_an_extended_base_keeps_its_own_types(serve):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "Wales"}])
    nlp.add_pipe("sknn_ner", config={"extend": True}).learn_terms([{"label": "DRUG", "pattern": "opium"}])
    spacy_sknn.save(nlp, "extended")
    service = serve(model="extended")
    text = "Give zorvex in Wales."
    send(service, saved(region(5, 11, "DRUG"), region(15, 20, "LOC"), text=text))
    assert service.learner.pipe.labels == ("DRUG",)
    assert service.entities(text) == [("zorvex", "DRUG"), ("Wales", "LOC")]


@pytest.mark.parametrize("action", ["ANNOTATION_CREATED", "ANNOTATIONS_DELETED"])
def test_a_webhook_without_its_payload_is_refused(service, action):
    assert "Send payload" in service.post("/label-studio/webhook", 400, action=action)["error"]


def test_nested_regions_are_learned_by_a_model_of_spans(serve):
    spacy_sknn.save(trained("sknn_spans")[0], "nested")
    service = serve(model="nested")
    regions = region(5, 17, "POISON"), region(5, 11, "DRUG"), region(0, 8, "DRUG")
    [lesson] = send(service, saved(*regions))["learned"]
    assert labels(service, lesson)[:3] == (None, "B-POISON ⊃ U-DRUG", "L-POISON")
    assert service.entities(DOSE)[-2:] == [("zorvex", "DRUG"), ("zorvex daily", "POISON")]
