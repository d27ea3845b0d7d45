"""An invented language, in which only raw text can tell which of two kinds a name is."""

import random
import string

import pytest
from helpers import bare, entities, marked

FRAMES = {
    "PER": ["then {} said so", "we asked {} again", "today {} smiled", "and {} replied at once"],
    "LOC": [
        "we flew to {} today",
        "it rained in {} again",
        "north of {} lies a lake",
        "they left {} by train",
    ],
}
NEUTRAL = "I like {} a lot"


class World:
    def __init__(self):
        rng = random.Random(0)
        self.names = {
            kind: ["".join(rng.choices(string.ascii_lowercase, k=6)).title() for _ in range(40)]
            for kind in FRAMES
        }
        self.raw_text = [
            frame.format(name) for kind in FRAMES for name in self.names[kind] for frame in FRAMES[kind]
        ]

    def _docs(self, vocab, frames, names):
        return [
            marked(vocab, frame.format(f"{name}/B-{kind}"))
            for kind in FRAMES
            for name in self.names[kind][names]
            for frame in frames(kind)
        ]

    def labelled(self, vocab):
        return self._docs(vocab, lambda kind: [*FRAMES[kind], NEUTRAL], slice(8))

    def accuracy(self, nlp):
        """On names that have no label, in a sentence that suits both kinds."""
        docs = self._docs(nlp.vocab, lambda _: [NEUTRAL], slice(8, None))
        return sum(entities(nlp(bare(doc))) == entities(doc) for doc in docs) / len(docs)


@pytest.fixture(scope="session")
def world():
    return World()
