"""Any history of teaching, checked against a plain list of what was taught, and against reloaded copies."""

import pickle
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
import spacy
from helpers import annotation, bare, blank, output, sample, tagged, trained
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import spacy_sknn
from spacy_sknn.core.graph import END, START, UNKNOWN
from spacy_sknn.search import memory

pytestmark = pytest.mark.filterwarnings("ignore:.*training tokens")
NLP = spacy.blank("en")
TEXTS = ["ab", "ab cd", "cd ab ef"]
SENTENCES = st.sampled_from(TEXTS).flatmap(
    lambda text: st.tuples(
        st.just(text), st.tuples(*[st.sampled_from(["P", "Q", "R", ""]) for _ in text.split()]).filter(any)
    )
)


def to_docs(sentences):
    return [
        tagged(NLP.vocab, " ".join(map("/".join, zip(text.split(), tags, strict=True))))
        for text, tags in sentences
    ]


class History(RuleBasedStateMachine):
    @initialize(corpus=st.lists(SENTENCES, max_size=3))
    def start(self, corpus):
        self.pipe = NLP.create_pipe("sknn_tagger", config={"epochs": 1})
        self.held = {i: (*sentence, False) for i, sentence in enumerate(corpus)}
        self.next_id = len(corpus)
        if corpus:
            self.pipe.fit(to_docs(corpus))

    @rule(sentences=st.lists(SENTENCES, min_size=1, max_size=3), refit=st.booleans())
    def learn(self, sentences, refit):
        ids = self.pipe.learn(to_docs(sentences), refit=refit)
        assert ids == list(range(self.next_id, self.next_id + len(sentences)))
        self.held |= {i: (*sentence, True) for i, sentence in zip(ids, sentences, strict=True)}
        self.next_id += len(ids)

    @precondition(lambda self: self.held)
    @rule(data=st.data(), refit=st.booleans())
    def forget(self, data, refit):
        ids = data.draw(st.lists(st.sampled_from(sorted(self.held)), min_size=1, max_size=2))
        self.pipe.forget(ids, refit=refit)
        self.held = {i: example for i, example in self.held.items() if i not in ids}

    @rule()
    def save_without_text_and_attach(self):
        self.pipe.from_bytes(self.pipe.to_bytes())
        if self.held:
            assert self.pipe.attach(to_docs(example[:2] for example in self.held.values())) == 0

    @rule()
    def pickle(self):
        self.pipe = pickle.loads(pickle.dumps(self.pipe))

    @precondition(lambda self: self.held)
    @rule()
    def refit(self):
        self.pipe.refit()

    @invariant()
    def it_holds_what_no_later_lesson_hides(self):
        taught, stored, edges = {}, set(), Counter()
        for example_id, (text, tags, is_lesson) in reversed(self.held.items()):
            for i, tag in enumerate(tags):
                if tag and (text, i) not in taught:
                    stored.add((example_id, i, tag))
                    edges[(tags[i - 1] or UNKNOWN) if i else START, tag] += 1
                    edges[tag, END] += i == len(tags) - 1
                    if is_lesson:
                        taught[text, i] = tag
        assert set(self.pipe.labels) == {tag for _, _, tag in stored}
        for text in TEXTS if stored else ():
            doc = self.pipe(NLP.make_doc(text))
            assert all(t.tag_ == taught.get((text, t.i), t.tag_) and t.tag_ in self.pipe.labels for t in doc)
            for token in self.pipe.explain(doc):
                for side in filter(None, (token, token.rival)):
                    assert {(n.example_id, n.token_index, side.label) for n in side.neighbours} <= stored
                    assert side.label in self.pipe.labels
        assert not stored or self.pipe.graph.edges == +edges


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=20, stateful_step_count=12)

DEV = sample("sknn_tagger", NLP.vocab, "dev")


def results(pipe):
    return list(map(annotation, pipe.pipe(map(bare, DEV[40:]))))


class LiveAndReloaded(RuleBasedStateMachine):
    """Lessons join the large trees every 30 tokens, and not every few thousand."""

    def __init__(self):
        super().__init__()
        self.patch = patch.object(memory, "MIN_BLOCK", 30)
        self.patch.start()
        self.nlp, self.pipe = trained("sknn_tagger")
        self.undo = []
        self.ids = list(range(5))

    def teardown(self):
        self.patch.stop()

    @rule(
        places=st.lists(st.integers(0, 39), min_size=1, max_size=5), odd=st.sampled_from(["", "", "A", "Z"])
    )
    def learn(self, places, odd):
        docs = [DEV[place].copy() for place in places]
        docs[0][0].tag_ = odd or docs[0][0].tag_
        before = results(self.pipe)
        self.undo.append((self.pipe.learn(docs, refit=False), before))
        self.ids += self.undo[-1][0]

    @precondition(lambda self: self.undo)
    @rule()
    def take_back(self):
        ids, before = self.undo.pop()
        self.pipe.forget(ids, refit=False)
        self.ids = [i for i in self.ids if i not in ids]
        assert results(self.pipe) == before

    @precondition(lambda self: self.ids)
    @rule(data=st.data())
    def forget_any(self, data):
        self.ids.remove(example_id := data.draw(st.sampled_from(self.ids)))
        self.pipe.forget([example_id], refit=False)
        self.undo = []

    @rule()
    def go_on_with_a_reloaded_copy(self):
        with tempfile.TemporaryDirectory() as folder:
            spacy_sknn.save(self.nlp, Path(folder, "model"))
            self.nlp = spacy_sknn.load(Path(folder, "model"))
        live = self.pipe
        self.pipe = self.nlp.get_pipe("sknn_tagger")
        assert results(self.pipe) == results(live)

    @invariant()
    def a_shared_copy_agrees(self):
        assert results(NLP.create_pipe("sknn_tagger").from_bytes(self.pipe.to_bytes())) == results(self.pipe)


TestLiveAndReloaded = LiveAndReloaded.TestCase
TestLiveAndReloaded.settings = settings(max_examples=4, stateful_step_count=10)


def test_forgetting_restores_the_labels_after_lessons_have_joined_the_large_trees():
    nlp, pipe = trained("sknn_ner")
    before = output(nlp)
    ids = pipe.learn(sample("sknn_ner", nlp.vocab, "dev") * 10, refit=False)
    assert len(pipe._model.stages[0].memory.base.records) > memory.MIN_BLOCK
    pipe.forget(ids, refit=False)
    assert output(nlp) == before


def test_forgetting_restores_the_labels_after_a_refit_of_its_own():
    nlp, pipe = blank("sknn_ner", epochs=2)
    pipe.fit(sample("sknn_ner", nlp.vocab))
    before = output(nlp)
    ids = pipe.learn(sample("sknn_ner", nlp.vocab, "dev"))
    assert pipe._model.first_unseen_id == 360
    pipe.forget(ids)
    assert output(nlp) == before
