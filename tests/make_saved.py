"""Write tests/saved/format-N for the current format. Run it whenever that changes before its release.

The pipeline of a released format is never written again: it shows that the migrations work.
"""

import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import spacy
from spacy.tokens import Doc

import spacy_sknn
from spacy_sknn.doc.metadata import Origin, set_origin
from spacy_sknn.storage.container import FORMAT_VERSION
from spacy_sknn.storage.examples_file import path_beside
from spacy_sknn.targets.registry import TARGETS

ORIGIN = Origin(record="note-7", offset=19, annotator="first reader")
CORPUS = [
    {
        "words": ["Ada", "moved", "to", "Turin"],
        "tags": ["NNP", "VBD", "IN", "NNP"],
        "pos": ["PROPN", "VERB", "ADP", "PROPN"],
        "morphs": ["Number=Sing", "Tense=Past", "_", "Number=Sing"],
        "lemmas": ["Ada", "move", "to", "Turin"],
        "heads": [1, 1, 3, 1],
        "deps": ["nsubj", "ROOT", "case", "obl"],
        "ents": ["B-PER", "O", "O", "B-LOC"],
    },
    {
        "words": ["Bo", "sings"],
        "tags": ["NNP", "VBZ"],
        "pos": ["PROPN", "VERB"],
        "morphs": ["Number=Sing", "Tense=Pres"],
        "lemmas": ["Bo", "sing"],
        "heads": [1, 1],
        "deps": ["nsubj", "ROOT"],
        "ents": ["B-PER", "O"],
    },
]


def make(folder):
    nlp = spacy.blank("xx")
    docs = [Doc(nlp.vocab, **sentence) for sentence in CORPUS]
    set_origin(docs[1], ORIGIN)
    for target in TARGETS:
        pipe = nlp.add_pipe(f"sknn_{target}")
        with ExitStack() as stack:  # Narrow networks keep the files small.
            for scheme in pipe.target.schemes:
                stack.enter_context(patch.dict(scheme.tuning.hyperparameters, hidden=32))
            pipe.fit(docs)
    ner = nlp.get_pipe("sknn_ner")
    lessons = [Doc(nlp.vocab, words=["Bo", "sings"], ents=[f"B-{label}", "O"]) for label in ("BAND", "CHOIR")]
    _, last = ner.learn(lessons, refit=False)
    ner.forget([last], refit=False)
    shutil.rmtree(folder, ignore_errors=True)
    path_beside(folder).unlink(missing_ok=True)
    spacy_sknn.save(nlp, folder)


if __name__ == "__main__":
    make(Path(__file__).parent / "saved" / f"format-{FORMAT_VERSION}")
