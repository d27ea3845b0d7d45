"""learn, forget, refit, attach and update."""

import pickle
import warnings

import pytest
import spacy
from helpers import CORPUS, ROOT, bare, blank, entities, marked, output, sample, tagged, trained
from hypothesis import given, settings
from hypothesis import strategies as st
from lessons import FACTORIES, TEXT, comes_back, labels, lesson
from spacy.cli.train import train
from spacy.tokens import Doc, DocBin
from spacy.training import Example

import spacy_sknn
from spacy_sknn.core.graph import END, START, UNKNOWN

every_target = pytest.mark.parametrize("factory", FACTORIES)


def examples(docs):
    return [Example(bare(doc), doc) for doc in docs]


def tags(doc):
    return " ".join(token.tag_ for token in doc)


@every_target
def test_a_lesson_is_in_effect_at_once_and_forgetting_undoes_it(factory):
    nlp, pipe = trained(factory)
    before = output(nlp), pipe.labels, pipe.graph
    doc = lesson(factory, nlp.vocab)
    ids = pipe.learn([doc])
    assert ids == [len(sample(factory, nlp.vocab))]
    assert comes_back(factory, nlp, doc)
    assert set(pipe.labels) > set(before[1]) and set(pipe.graph.edges) > set(before[2].edges)
    pipe.forget(ids)
    assert (output(nlp), pipe.labels, pipe.graph) == before
    assert not comes_back(factory, nlp, doc)


@every_target
def test_the_last_lesson_wins_until_it_is_forgotten(factory):
    nlp, pipe = trained(factory, epochs=2)
    text = " ".join(token.text for token in sample(factory, nlp.vocab)[0])
    before = pipe.graph
    first, second = (lesson(factory, nlp.vocab, text, variant=variant) for variant in (0, 1))
    [one] = pipe.learn([first])
    taught = pipe.graph
    assert sum(taught.edges.values()) == sum(before.edges.values())  # It hides the fitted sentence.
    two, three = pipe.learn([first, second])
    assert comes_back(factory, nlp, second)
    pipe.refit()
    assert comes_back(factory, nlp, second)
    pipe.forget([three, one])
    assert comes_back(factory, nlp, first) and pipe.graph == taught
    pipe.forget([two])
    assert pipe.graph == before


@every_target
def test_a_component_that_was_never_fitted_learns_and_can_be_emptied(factory):
    nlp, pipe = blank(factory)
    first = lesson(factory, nlp.vocab)
    second = lesson(factory, nlp.vocab, "Doctors prefer heparin now", at=2, variant=1)
    assert pipe.learn([first]) == [0]
    before = output(nlp)
    assert pipe.learn([second]) == [1]
    assert comes_back(factory, nlp, first) and comes_back(factory, nlp, second)
    pipe.forget([1])
    assert output(nlp) == before
    pipe.forget([0])
    assert pipe.labels == ()
    with pytest.raises(ValueError, match="learned nothing yet"):
        nlp(TEXT)
    assert pipe.from_bytes(pipe.to_bytes()).learn([second]) == [2]


def test_forgetting_a_large_lesson_restores_a_component_that_was_only_taught():
    nlp, pipe = blank("sknn_tagger")
    docs = sample("sknn_tagger", nlp.vocab)
    pipe.learn(docs[:10])
    before = output(nlp)
    pipe.forget(pipe.learn(docs[10:120]))
    assert output(nlp) == before


@every_target
def test_forget_and_refit_predict_as_fit_does(factory):
    nlp, pipe = blank(factory, epochs=3)
    docs = sample(factory, nlp.vocab)[:40]
    pipe.fit(docs)
    ids = pipe.learn([lesson(factory, nlp.vocab)])
    pipe.refit()
    pipe.forget([0, 7, ids[0], 33])
    pipe.refit()
    other, fresh = blank(factory, epochs=3)
    fresh.fit(doc for i, doc in enumerate(docs) if i not in (0, 7, 33))
    assert (output(nlp), pipe.graph, pipe.labels) == (output(other), fresh.graph, fresh.labels)


@every_target
def test_lessons_survive_saving_and_pickling(factory, tmp_path):
    nlp, pipe = trained(factory, epochs=2)
    first, second = (lesson(factory, nlp.vocab, variant=variant) for variant in (0, 1))
    _, two, three = pipe.learn([first, second, first])
    pipe.forget([three])
    spacy_sknn.save(nlp, tmp_path / "model")
    loaded, unpickled = spacy_sknn.load(tmp_path / "model"), spacy.blank("en")
    unpickled.add_pipe(factory)
    unpickled._components[0] = factory, pickle.loads(pickle.dumps(pipe))
    for copy in loaded, unpickled:
        assert comes_back(factory, copy, second) and output(copy) == output(nlp)
        copy.get_pipe(factory).forget([two])
        assert comes_back(factory, copy, first)
        assert copy.get_pipe(factory).learn([second]) == [three + 1]
    unpickled.get_pipe(factory).refit()  # A pickle has the text, whatever keep_text says.


def test_lessons_reach_other_processes():
    nlp, pipe = trained("sknn_ner")
    pipe.learn([lesson("sknn_ner", nlp.vocab)])
    docs = nlp.pipe([TEXT] * 4, n_process=2, batch_size=1)
    assert list(map(entities, docs)) == [[("warfarin", "DRUG")]] * 4


@every_target
def test_without_its_text_a_pipeline_learns_but_forgets_and_refits_only_after_attach(factory):
    nlp, pipe = trained(factory, epochs=2)
    pipe.from_bytes(pipe.to_bytes())
    docs, taught = sample(factory, nlp.vocab), lesson(factory, nlp.vocab)
    pipe.learn([taught])
    for action in pipe.refit, pipe.audit, lambda: pipe.forget([0]):
        with pytest.raises(ValueError, match=rf"\[{factory}\].*spacy_sknn\.load.*attach"):
            action()
    assert pipe.attach(docs[:11]) == len(docs) - 11
    pipe.forget([0])
    assert pipe.attach(reversed(docs)) == 0
    pipe.refit()
    assert comes_back(factory, nlp, taught)
    pipe.from_bytes(pipe.to_bytes())  # Neither attached text nor a lesson's is saved.
    assert pipe.attach([]) == len(docs)


@pytest.mark.parametrize("factory", [name for name in FACTORIES if name != "sknn_parser"])
def test_a_partial_doc_teaches_only_what_it_annotates(factory):
    nlp, pipe = trained(factory)
    before, doc = pipe.graph.edges, lesson(factory, nlp.vocab, partial=True)
    pipe.learn([doc])
    [(origin, label)] = [edge for edge, n in pipe.graph.edges.items() if n != before.get(edge)]
    assert origin is UNKNOWN and label not in {b for _, b in before}
    assert labels(factory, nlp(TEXT))[3] == labels(factory, doc)[3]
    assert [token.reason for token in pipe.explain(nlp(TEXT))] == ["search"] * 3 + ["lesson", "search"]


def test_the_parser_learns_the_sentences_that_have_a_whole_tree():
    nlp, pipe = trained("sknn_parser")
    before = sum(pipe.graph.edges.values())
    words, deps = ["Dogs", "bark", "Cats", "purr"], ["odd", "ROOT", "", "ROOT"]
    pipe.learn([Doc(nlp.vocab, words=words, heads=[1, 1, 3, 3], deps=deps)])
    assert sum(pipe.graph.edges.values()) == before + 3  # two tokens and END
    assert labels("sknn_parser", nlp("Dogs bark Cats purr"))[:2] == [(1, "odd"), (1, "ROOT")]


def test_any_tree_comes_back_also_behind_a_tagger_that_is_taught_too():
    nlp, tagger = trained("sknn_pos")
    pipe = nlp.add_pipe("sknn_parser", config={"epochs": 2}).fit(sample("sknn_parser", nlp.vocab))
    for heads in [1, 1, 1, 4, 4], [2, 3, 2, 2, 0], [0, 0, 1, 2, 3]:  # two sentences; crossing arcs; a chain
        deps = ["ROOT" if i == head else f"rel{i}" for i, head in enumerate(heads)]
        pipe.learn([doc := Doc(nlp.vocab, words=TEXT.split(), heads=heads, deps=deps)])
        assert comes_back("sknn_parser", nlp, doc)
        tagger.learn([lesson("sknn_pos", nlp.vocab)])
        assert comes_back("sknn_parser", nlp, doc)


@given(st.data())
@settings(max_examples=25)
def test_a_tree_with_crossing_arcs_comes_back_as_taught(data):
    nlp, pipe = trained("sknn_parser")
    order = data.draw(st.permutations(range(8)))
    heads = list(range(8))
    for rank, word in enumerate(order[1:], 1):
        heads[word] = order[data.draw(st.integers(0, rank - 1))]
    deps = ["ROOT" if word == head else "dep" for word, head in enumerate(heads)]
    pipe.learn([doc := Doc(nlp.vocab, words=list("abcdefgh"), heads=heads, deps=deps)])
    assert comes_back("sknn_parser", nlp, doc)


def test_a_tree_that_is_too_deep_to_come_back_is_refused_with_the_reason():
    nlp, pipe = trained("sknn_parser")
    heads = [0, *range(19), *reversed(range(20))]
    deps = ["ROOT"] + ["dep"] * 39
    with pytest.raises(ValueError, match="nested more than 12 deep"):
        pipe.learn([Doc(nlp.vocab, words=["w"] * 40, heads=heads, deps=deps)])


def test_attach_refits_where_the_features_have_changed_since():
    nlp, tagger = blank("sknn_pos", epochs=2)
    docs = sample("sknn_parser", nlp.vocab)
    tagger.fit(docs)
    pipe = nlp.add_pipe("sknn_parser", config={"epochs": 2}).fit(docs)
    twin = pickle.loads(pickle.dumps(pipe))
    before = output(nlp)
    assert pipe.from_bytes(pipe.to_bytes()).attach(docs) == 0 and output(nlp) == before
    for some in pipe, twin:
        some.forget(range(2), refit=False)
    assert pipe.graph == twin.graph


def test_a_partial_lesson_leaves_the_rest_of_an_earlier_one():
    nlp, pipe = trained("sknn_tagger", epochs=2)
    pipe.learn([tagged(nlp.vocab, "ab/P cd/Q ef/R")])
    ids = pipe.learn([tagged(nlp.vocab, "ab cd/S ef")])
    assert tags(nlp("ab cd ef")) == "P S R" and "Q" not in pipe.labels
    pipe.refit()
    assert tags(nlp("ab cd ef")) == "P S R"
    pipe.forget(ids)
    assert tags(nlp("ab cd ef")) == "P Q R"


@pytest.mark.parametrize("refit", [False, True])
def test_a_correction_to_part_of_an_entity_replaces_all_of_it(refit):
    nlp, pipe = trained("sknn_ner", epochs=2)
    pipe.learn([marked(nlp.vocab, "Ask Acme/B-FIRM Anvil/I-FIRM Works/I-FIRM today")])
    ids = pipe.learn([marked(nlp.vocab, "Ask/? Acme/? Anvil/B-TOOL Works/? today/?")])
    if refit:
        pipe.refit()
    assert ("Anvil", "TOOL") in entities(nlp("Ask Acme Anvil Works today")) and "FIRM" not in pipe.labels
    pipe.forget(ids)
    assert entities(nlp("Ask Acme Anvil Works today")) == [("Acme Anvil Works", "FIRM")]


def test_new_transitions_become_edges():
    nlp, pipe = trained("sknn_tagger", unseen_cost=None)
    new = {(START, "."), (".", "MD"), ("MD", END)}
    assert not new & set(pipe.graph.edges)
    pipe.learn([tagged(nlp.vocab, "!/. might/MD")])
    assert new <= set(pipe.graph.edges) and tags(nlp("! might")) == ". MD"


def test_sentences_that_share_a_window_keep_their_own_labels():
    nlp, pipe = trained("sknn_tagger", epochs=2)
    docs = [tagged(nlp.vocab, f"x/{tag} a/N a/N a/N a/N a/N a/N {end}/N") for tag, end in ("Pp", "Qq")]
    pipe.learn(docs)
    pipe.refit()
    assert all(comes_back("sknn_tagger", nlp, doc) for doc in docs)


def test_a_lesson_holds_in_a_longer_doc_and_across_whitespace_but_yields_to_a_preset():
    nlp, pipe = trained("sknn_tagger")
    pipe.learn([tagged(nlp.vocab, "the/P dog/Q barks/R")])
    assert tags(nlp("the\ndog barks")) == "P _SP Q R"
    doc = Doc(nlp.vocab, words=["Hi", "the", "dog", "barks", "Bye"], sent_starts=[1, 1, -1, -1, 1])
    assert tags(nlp(doc)[1:4]) == "P Q R"
    assert tags(nlp(tagged(nlp.vocab, "the dog/NN barks"))) == "P NN R"


def test_fit_keeps_duplicates_and_one_lesson_hides_them_all():
    nlp, pipe = blank("sknn_tagger")
    pipe.fit([tagged(nlp.vocab, "go/A"), tagged(nlp.vocab, "go/A"), tagged(nlp.vocab, "go/B")])
    ids = pipe.learn([tagged(nlp.vocab, "go/C")])
    assert pipe.graph.edges == {(START, "C"): 1, ("C", END): 1}
    pipe.forget(ids)
    assert pipe.graph.edges == {(START, "A"): 2, (START, "B"): 1, ("A", END): 2, ("B", END): 1}


def test_every_doc_gets_an_id_even_if_it_teaches_nothing():
    nlp, pipe = trained("sknn_tagger", epochs=2)
    docs = [nlp.make_doc(""), nlp.make_doc("no tags"), tagged(nlp.vocab, "go/C"), nlp.make_doc("\n")]
    assert pipe.learn([]) == [] and pipe.learn(iter(docs)) == [300, 301, 302, 303]
    pipe.refit()
    pipe.forget([300, 301, 303])
    assert tags(nlp("go")) == "C"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda nlp, pipe: pipe.learn([nlp.make_doc(TEXT)]), "nothing to learn"),
        (lambda nlp, pipe: pipe.learn(nlp(TEXT)), "a list of"),
        (lambda nlp, pipe: pipe.learn([nlp(TEXT), TEXT]), "not str"),
        (lambda nlp, pipe: pipe.forget([1, 300]), "id 300"),
        (lambda nlp, pipe: pipe.forget([[1, 2]]), r"id \[1, 2\]"),
        (lambda nlp, pipe: pipe.forget([True]), "id True"),
        (lambda nlp, pipe: pipe.forget("12"), "id '12'"),
        (lambda nlp, pipe: pipe.attach([nlp(TEXT)]), "none of these"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    nlp, pipe = trained("sknn_ner", keep_text=True)
    before = pipe.to_bytes()
    with pytest.raises(ValueError, match=rf"\[sknn_ner\].*{message}"):
        mistake(nlp, pipe)
    assert pipe.to_bytes() == before


@every_target
def test_update_learns_what_is_new_and_warns_if_there_is_nothing(factory):
    nlp, pipe = trained(factory)
    docs = [lesson(factory, nlp.vocab, variant=variant) for variant in (0, 1)]
    known = sample(factory, nlp.vocab)
    for _ in range(3):
        nlp.update(examples(known[:5] + docs))
        assert comes_back(factory, nlp, docs[1])
    assert pipe.learn(docs[:1]) == [len(known) + 1]
    with pytest.warns(UserWarning, match=rf"\[{factory}\] learned nothing"):
        nlp.update(examples([nlp.make_doc("Nothing is annotated")]))


def test_update_starts_a_component_that_was_never_fitted():
    nlp, _ = blank("sknn_ner")
    nlp.update(examples([doc := lesson("sknn_ner", nlp.vocab)]))
    assert comes_back("sknn_ner", nlp, doc)


def test_annotating_the_sentences_that_it_stores_gets_one_warning():
    nlp, pipe = trained("sknn_tagger")
    batch = examples(sample("sknn_tagger", nlp.vocab)[:3])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        nlp.update(batch)
        nlp.evaluate(batch)
        pickle.dumps(pipe)
        assert not caught
        for _ in range(2):
            nlp.update(batch, annotates=["sknn_tagger"])
    [warning] = caught
    assert "[sknn_tagger]" in str(warning.message) and "annotating_components" in str(warning.message)


@pytest.mark.parametrize("keep_text", [False, True])
def test_the_shipped_config_adds_a_corpus_to_a_sourced_component(keep_text, tmp_path):
    nlp, _ = trained("sknn_ner", keep_text=keep_text)
    nlp.to_disk(tmp_path / "old")
    docs = [lesson("sknn_ner", nlp.vocab, variant=1), *sample("sknn_ner", nlp.vocab, "dev")]
    DocBin(docs=[*docs, last := lesson("sknn_ner", nlp.vocab)]).to_disk(tmp_path / "new.spacy")
    paths = {"model": tmp_path / "old", "train": tmp_path / "new.spacy", "dev": CORPUS / "dev.conll"}
    train(
        ROOT / "configs" / "teach.cfg", tmp_path, overrides={f"paths.{k}": str(v) for k, v in paths.items()}
    )
    new = spacy.load(tmp_path / "model-best")
    assert new.meta["performance"]["ents_f"] == 1
    assert all(comes_back("sknn_ner", new, doc) for doc in [*docs[1:], last])
    assert sum(n for (a, _), n in new.get_pipe("sknn_ner").graph.edges.items() if a is START) == 361


def test_one_lesson_carries_a_new_label_to_another_sentence():
    nlp, pipe = trained("sknn_ner")
    pipe.learn([marked(nlp.vocab, "Take aspirin/B-DRUG daily .")])
    assert entities(nlp("He took aspirin today.")) == [("aspirin", "DRUG")]
    assert not entities(nlp("He took the bus today."))
