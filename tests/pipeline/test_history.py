"""Any history of teaching, checked against a plain list of what was taught."""

import pickle
from collections import Counter

import pytest
import spacy
from helpers import tagged
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from spacy_sknn.core.graph import END, START, UNKNOWN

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

    @rule(sentences=st.lists(SENTENCES, min_size=1, max_size=3))
    def learn(self, sentences):
        ids = self.pipe.learn(to_docs(sentences))
        assert ids == list(range(self.next_id, self.next_id + len(sentences)))
        self.held |= {i: (*sentence, True) for i, sentence in zip(ids, sentences, strict=True)}
        self.next_id += len(ids)

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def forget(self, data):
        ids = data.draw(st.lists(st.sampled_from(sorted(self.held)), min_size=1, max_size=2))
        self.pipe.forget(ids)
        self.held = {i: example for i, example in self.held.items() if i not in ids}

    @rule()
    def save_without_text(self):
        self.pipe.from_bytes(self.pipe.to_bytes())

    @rule()
    def pickle(self):
        self.pipe = pickle.loads(pickle.dumps(self.pipe))

    @precondition(lambda self: self.held)
    @rule()
    def refit(self):
        assert self.pipe.attach(map(NLP.make_doc, TEXTS)) == 0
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
