"""Terms that label the raw text."""

import numpy as np
import pytest
import spacy
from helpers import blank, entities, marked
from spacy.vectors import Vectors

import spacy_sknn
from spacy_sknn.model.raw.distant import calibrate


def listed(world, kinds=("PER", "LOC")):
    """Every other name, with an id."""
    return [
        {"label": kind, "pattern": name, "id": name.upper()}
        for kind in kinds
        for name in world.names[kind][::2]
    ]


def taught(world, terms=None, n_sentences=0, **options):
    nlp, pipe = blank("sknn_ner")
    docs = world.labelled(nlp.vocab)[:n_sentences] if n_sentences else []
    return nlp, pipe.fit(docs, terms=terms or listed(world), **{"raw_text": world.raw_text, **options})


def recall(world, nlp, kind):
    """On the names that the list lacks."""
    frame = {"PER": "we asked {} again", "LOC": "they left {} by train"}[kind]
    return np.mean([entities(nlp(frame.format(name))) == [(name, kind)] for name in world.names[kind][1::2]])


@pytest.mark.parametrize("n_sentences", [0, 1, 5, 80])
def test_it_finds_the_names_that_the_list_lacks(world, n_sentences):
    nlp, pipe = taught(world, n_sentences=n_sentences)
    assert min(recall(world, nlp, "PER"), recall(world, nlp, "LOC")) >= 0.9
    for term in listed(world):
        [entity] = nlp(f"I like {term['pattern']} a lot").ents
        assert (entity.text, entity.label_, entity.kb_id_) == (term["pattern"], term["label"], term["id"])
    assert list(pipe.holder.model.examples.terms.by_id) == list(range(n_sentences, n_sentences + 40))


def test_its_labels_are_marked_and_private_and_a_refit_repeats_them(world, tmp_path):
    nlp, pipe = taught(world)
    spacy_sknn.save(nlp, tmp_path / "model")
    text = f"we asked {world.names['PER'][1]} again"
    for load, has_words in (spacy.load, False), (spacy_sknn.load, True):
        loaded = load(tmp_path / "model")
        nearest = loaded.get_pipe("sknn_ner").explain(loaded(text))[2].neighbours[0]
        assert (nearest.by_teacher, nearest.example_id, bool(nearest.words)) == (True, None, has_words)
    assert not any(
        b"smiled" in path.read_bytes() for path in (tmp_path / "model").rglob("*") if path.is_file()
    )
    loaded.get_pipe("sknn_ner").refit()
    assert loaded.get_pipe("sknn_ner").to_bytes() == pipe.to_bytes()


def test_they_follow_the_terms(world):
    nlp, pipe = taught(world, listed(world, ["PER"]))
    places = pipe.learn_terms(listed(world, ["LOC"]))
    assert recall(world, nlp, "LOC") == 0
    assert pipe.refit_if_stale()
    assert recall(world, nlp, "LOC") >= 0.9
    assert not pipe.refit_if_stale()
    pipe.forget(range(20))
    assert pipe.labels == ("LOC",)
    pipe.forget(places, refit=False)
    assert pipe.labels == ()
    assert pipe.holder.model.n_teacher_tokens == 0
    pipe.learn_terms(listed(world))
    pipe.refit()
    assert recall(world, nlp, "PER") >= 0.9


def test_beside_sentences_they_go_with_their_terms(world):
    nlp, pipe = taught(world, listed(world, ["LOC"]), 40)
    assert min(recall(world, nlp, "PER"), recall(world, nlp, "LOC")) >= 0.9
    pipe.forget(range(40, 60))
    assert pipe.labels == ("PER",)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_type_that_only_terms_have_is_not_taken_for_the_sentences_own(world, seed):
    nlp, pipe = blank("sknn_ner", seed=seed)
    pipe.fit(world.labelled(nlp.vocab)[:40], terms=listed(world, ["LOC"]), raw_text=world.raw_text)
    texts = [text for text in world.raw_text if any(name in text for name in world.names["LOC"])]
    assert {span.label_ for doc in nlp.pipe(texts) for span in doc.ents} == {"LOC"}


def test_they_outlast_a_lesson(world):
    nlp, pipe = taught(world)
    ids = pipe.learn([marked(nlp.vocab, "we sang Yesterday/B-SONG")])
    pipe.refit()
    assert entities(nlp("we sang Yesterday")) == [("Yesterday", "SONG")]
    pipe.forget(ids)
    assert recall(world, nlp, "LOC") >= 0.9


def test_a_veto_is_never_guessed(world):
    name = world.names["PER"][1]
    nlp, _ = taught(world, [*listed(world), {"label": "O", "pattern": name}])
    assert entities(nlp(f"we asked {name} again")) == []


def test_a_teacher_adds_its_own_labels(world):
    teacher = spacy.blank("en")
    teacher.add_pipe("entity_ruler").add_patterns(
        [{"label": "LOC", "pattern": n} for n in world.names["LOC"]]
    )
    nlp, pipe = taught(world, listed(world, ["PER"]), teacher=teacher)
    assert min(recall(world, nlp, "PER"), recall(world, nlp, "LOC")) >= 0.9
    pipe.forget(range(20))
    assert pipe.labels == ("LOC",)


def test_a_teacher_without_labels_learns_from_the_terms_and_forgets_with_them(world):
    teacher = spacy.blank("en")
    keys = [teacher.vocab.strings.add(name) for names in world.names.values() for name in names]
    teacher.vocab.vectors = Vectors(data=np.repeat(np.eye(2, 8, dtype="f"), 40, axis=0), keys=keys)
    nlp, pipe = taught(world, teacher=teacher)
    assert min(recall(world, nlp, "PER"), recall(world, nlp, "LOC")) >= 0.9
    pipe.forget(range(20))
    assert pipe.labels == ("LOC",)
    pipe.forget(range(20, 40))
    assert pipe.labels == ()


@pytest.mark.filterwarnings("ignore:The raw text is empty", "ignore:No term occurs")
@pytest.mark.parametrize("raw_text", [None, [], ["Take aspirin"], ["aspirin"] * 3, ["Take aspirin(75mg)"]])
def test_one_term_and_hardly_any_text(raw_text):
    nlp, pipe = blank("sknn_ner")
    pipe.fit([], terms=[{"label": "DRUG", "pattern": "aspirin"}], raw_text=raw_text)
    assert entities(nlp("She never takes aspirin at night.")) == [("aspirin", "DRUG")]


def test_terms_that_never_occur_are_reported(world):
    with pytest.warns(UserWarning, match="No term occurs"):
        nlp, _ = taught(world, [{"label": "DRUG", "pattern": "aspirin"}])
    assert entities(nlp("we asked aspirin again")) == [("aspirin", "DRUG")]


def test_a_config_names_the_terms_and_needs_no_corpus(world, tmp_path):
    (tmp_path / "terms.tsv").write_text("".join(f"{t['pattern']}\t{t['label']}\n" for t in listed(world)))
    (tmp_path / "raw.txt").write_text("\n".join(world.raw_text))
    nlp, _ = blank("sknn_ner")
    block = {"terms": str(tmp_path / "terms.tsv"), "raw_text": str(tmp_path / "raw.txt")}
    nlp.config["initialize"]["components"]["sknn_ner"] = block
    nlp.initialize()
    assert recall(world, nlp, "LOC") >= 0.9


@pytest.mark.parametrize("completeness", [0.1, 0.5, 0.95])
def test_completeness_is_estimated(completeness):
    rng = np.random.default_rng(0)
    is_name = 1 / (1 + np.exp(-rng.normal(-2, 4, 20_000)))
    is_listed = rng.random(len(is_name)) < completeness * is_name
    assert calibrate(is_name, is_listed)[1] == pytest.approx(completeness, abs=0.03)
