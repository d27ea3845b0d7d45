"""explain, n_best, audit and confidence."""

import pickle
from statistics import fmean

import pytest
from helpers import annotation, bare, blank, marked, sample, tagged, trained
from lessons import FACTORIES, TEXT, lesson
from spacy.tokens import DocBin

from spacy_sknn.core.graph import START
from spacy_sknn.core.results import Neighbour

every_target = pytest.mark.parametrize("factory", FACTORIES)
SENTENCE = "Maya Okafor left the\nold glassworks in Turin."


@every_target
def test_an_explanation_agrees_with_the_doc_and_cites_real_sentences(factory):
    nlp, pipe = trained(factory)
    corpus, doc = sample(factory, nlp.vocab), nlp(SENTENCE)
    before, explanation = annotation(doc), pipe.explain(doc)
    assert annotation(doc) == before and explanation.component == factory
    assert "".join(token.text + token.whitespace for token in explanation) == SENTENCE
    assert [token.reason for token in explanation] == ["whitespace" if t.is_space else "search" for t in doc]
    assert explanation == pipe.explain(nlp.make_doc(SENTENCE)) == pickle.loads(pickle.dumps(explanation))
    for token in explanation[:4] + explanation[5:]:
        distances = [neighbour.distance for neighbour in token.neighbours]
        assert 0 < len(distances) <= pipe.settings.k and distances == sorted(distances)
        distances += distances[-1:] * (
            pipe.settings.k - len(distances)
        )  # A sparse edge repeats its farthest.
        stage = pipe._model.stages[-1]
        extra = (
            pipe.settings.unseen_cost * token.unseen
            + stage.decoder.opening_penalties[stage.numbers[token.label]]
        )
        assert token.cost == pytest.approx(fmean(distances) + extra, abs=1e-3)
        assert token.rival is None or (token.rival.label != token.label and token.rival.margin >= -1e-4)
        for neighbour in token.neighbours:
            assert neighbour.words == [t.text for t in corpus[neighbour.example_id]]
    assert any(token.rival for token in explanation)


def test_neighbours_are_stored_on_the_chosen_edge():
    nlp, pipe = trained("sknn_tagger", exact=True)
    corpus = sample("sknn_tagger", nlp.vocab)
    for doc in nlp.pipe(map(bare, sample("sknn_tagger", nlp.vocab, "dev")[:10])):
        for written, token in zip(doc, pipe.explain(doc), strict=True):
            assert (token.label, token.confidence) == (written.tag_, written._.sknn_confidence[pipe.name])
            assert token.unseen == ((token.previous, token.label) not in pipe.graph.edges)
            for neighbour in token.neighbours:
                stored = corpus[neighbour.example_id][neighbour.token_index]
                assert stored.tag_ == token.label
                assert token.unseen or token.previous == (stored.nbor(-1).tag_ if stored.i else START)
            assert {corpus[n.example_id][n.token_index].tag_ for n in token.rival.neighbours} == {
                token.rival.label
            }


@every_target
def test_without_text_the_explanation_has_the_same_distances(factory):
    nlp, pipe = trained(factory)

    def cited():
        return [n for token in pipe.explain(nlp(SENTENCE)) for n in token.neighbours]

    before = cited()
    pipe.from_bytes(pipe.to_bytes())
    assert cited() == [Neighbour(None, None, n.distance, None) for n in before]
    pipe.attach(sample(factory, nlp.vocab))
    assert cited() == before


@every_target
def test_a_lesson_explains_itself_and_leaves_no_trace_once_forgotten(factory):
    nlp, pipe = trained(factory)
    before = pipe.explain(nlp(TEXT)), pipe.n_best(nlp(TEXT), 5)
    [taught] = pipe.learn([lesson(factory, nlp.vocab)])
    token = pipe.explain(nlp(TEXT))[3]
    assert token.reason == "lesson" and token.confidence > 0.9
    assert (token.neighbours[0].example_id, token.neighbours[0].token_index) == (taught, 3)
    pipe.forget([taught])
    assert (pipe.explain(nlp(TEXT)), pipe.n_best(nlp(TEXT), 5)) == before


def test_token_indices_count_whitespace():
    nlp, pipe = trained("sknn_tagger")
    pipe.learn([tagged(nlp.vocab, "\n ab/P \n\n \t cd/Q")])
    nearest = [token.neighbours[0] for token in pipe.explain(nlp("ab cd"))]
    assert [n.words[n.token_index] for n in nearest] == ["ab", "cd"]


@every_target
def test_n_best_gives_different_labellings_cheapest_first(factory):
    nlp, pipe = trained(factory, exact=True)
    doc = nlp(SENTENCE)
    paths = pipe.n_best(doc, 6, sequence=pipe.target.schemes[0].name)
    assert len({tuple(path.labels) for path in paths}) == 6
    assert all(len(path.labels) == len(doc) for path in paths)
    assert [path.cost for path in paths] == pytest.approx(sorted(path.cost for path in paths), abs=1e-4)
    explanation = pipe.explain(doc, sequence=pipe.target.schemes[0].name)
    assert paths[0].labels == [token.label for token in explanation]
    closest = min(token.rival.margin for token in explanation if token.rival)
    assert paths[1].cost - paths[0].cost == pytest.approx(closest, abs=1e-3)


def test_n_best_stops_when_the_labellings_run_out():
    nlp, pipe = trained("sknn_ner")
    found = [path.labels for path in pipe.n_best(nlp("Turin"), 50)]
    assert sorted(found) == [["O"], ["U-LOC"], ["U-MISC"], ["U-ORG"], ["U-PER"]]


def test_presets_bind_explanations_and_alternatives_after_tagging():
    nlp, pipe = trained("sknn_ner")
    doc = nlp(marked(nlp.vocab, "Ask/? Turin/B-CAT about/? Maya/?"))
    assert [(t.reason, t.label) for t in pipe.explain(doc)][1] == ("preset", "U-CAT")
    paths = pipe.n_best(doc, 20)
    assert len(paths) == 20 and {path.labels[1] for path in paths} == {"U-CAT"}
    assert doc[1]._.sknn_confidence["sknn_ner"] == 1


@every_target
@pytest.mark.parametrize("text", ["", "\n"])
def test_a_doc_without_words(factory, text):
    nlp, pipe = trained(factory)
    assert [token.reason for token in pipe.explain(nlp(text))] == ["whitespace"] * len(text)
    assert [(len(path.labels), path.cost) for path in pipe.n_best(nlp(text), 3)] == [(len(text), 0)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda nlp, pipe: pipe.explain(TEXT), "needs a Doc"),
        (lambda nlp, pipe: pipe.n_best(nlp(TEXT), 0), "from 1 up"),
        (lambda nlp, pipe: pipe.explain(nlp(TEXT), sequence="arcs"), "no sequence called"),
        (lambda nlp, pipe: pipe.fit([nlp(TEXT)]).audit(), "two different"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=rf"\[sknn_ner\].*{message}"):
        mistake(*trained("sknn_ner"))


@every_target
def test_confidence_is_a_probability_that_travels_with_the_doc(factory):
    nlp, _ = trained(factory)
    doc = nlp(SENTENCE)
    spans = [*doc.ents, *doc.spans.get("sc", [])]
    values = [t._.sknn_confidence[factory] for t in doc] + [span._.sknn_confidence for span in spans]
    assert all(0 <= value <= 1 for value in values) and len(set(values)) > 2
    assert bool(spans) == (factory in ("sknn_ner", "sknn_spans"))
    [copy] = DocBin().from_bytes(DocBin(docs=[doc], store_user_data=True).to_bytes()).get_docs(nlp.vocab)
    assert annotation(copy) == annotation(doc)


def test_wrong_tags_are_less_confident_than_right_ones():
    nlp, _ = trained("sknn_pos")
    found = {True: [], False: []}
    for gold in sample("sknn_pos", nlp.vocab, "dev"):
        for token in nlp(bare(gold)):
            found[token.pos_ == gold[token.i].pos_].append(token._.sknn_confidence["sknn_pos"])
    assert fmean(found[True]) > fmean(found[False]) + 0.1


@every_target
def test_an_audit_ranks_suspects_and_changes_nothing(factory):
    nlp, pipe = blank(factory, epochs=3, keep_text=True)
    corpus = sample(factory, nlp.vocab)[:40]
    pipe.fit(corpus).forget([0, 5])
    before, suspects = pipe.to_bytes(), pipe.audit()
    assert suspects and suspects == pipe.audit() and pipe.to_bytes() == before
    assert [s.score for s in suspects] == sorted((s.score for s in suspects), reverse=True)
    for suspect in suspects:
        assert suspect.example_id not in (0, 5)
        assert suspect.words == [token.text for token in corpus[suspect.example_id]]
        assert 0 <= suspect.start < suspect.end <= len(suspect.words)


def test_an_audit_finds_a_planted_error_and_its_copy_until_they_are_corrected():
    nlp, pipe = blank("sknn_tagger", epochs=10)
    wrong = tagged(nlp.vocab, "\n She/PRP opened/VBD the/VBD door/NN ./.")
    pipe.fit([*sample("sknn_tagger", nlp.vocab)[:150], wrong, wrong])
    top = {(s.example_id, s.start, s.end, s.label, s.suggestion) for s in pipe.audit()[:15]}
    assert {(150, 3, 4, "VBD", "DT"), (151, 3, 4, "VBD", "DT")} <= top
    pipe.learn([tagged(nlp.vocab, "She opened the/DT door .")])
    assert not [s for s in pipe.audit() if s.example_id >= 150 and s.words[s.start] == "the"]


def test_an_audit_reports_whole_entities_wrong_or_missed():
    nlp, pipe = blank("sknn_ner")
    verbs = ["rose", "fell", "won", "lost", "grew", "slid", "sank", "left", "paid", "sold", "led", "ran"]
    texts = [f"Today Acme/B-ORG Works/I-ORG {verb} and Ann/B-PER left" for verb in verbs]
    texts += [text.replace("Today", "Then") for text in texts]  # So that every fold has a clear majority.
    texts[3], texts[8] = texts[3].replace("ORG", "PER"), "Today Acme Works paid and Ann/B-PER left"
    pipe.fit(marked(nlp.vocab, text) for text in texts)
    top = {(s.example_id, s.start, s.end, s.label, s.suggestion) for s in pipe.audit()[:4]}
    assert {(3, 1, 3, "PER", "ORG"), (8, 1, 3, "O", "ORG")} <= top
