"""Exporting a pipeline's labelled sentences as a corpus."""

from collections import Counter
from collections.abc import Sequence
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import TextIO

from spacy.vocab import Vocab

from ..formats import write_corpus
from ..pipeline.component import SkNN
from ..storage.examples_corpus import read_examples
from ..targets.registry import TARGETS


def export(path: Path, pipes: Sequence[SkNN], destination: Path | TextIO, format: str) -> Counter[str]:
    """Write the labelled sentences of an examples file, and count what the format could not hold."""
    targets = {pipe.name: pipe.target.name for pipe in pipes}
    docs = read_examples(path, Vocab(), targets, warn_of_terms=False)
    if not docs:
        raise ValueError(f"{path.name} holds no labelled sentence yet.")
    # The examples file gives spans back as entities, unless a component has entities of its own.
    has_entities = any("entity" in TARGETS[name].fields for name in targets.values() if name in TARGETS)
    for pipe in pipes:
        if (key := pipe.target.spans_key) and not has_entities:
            for doc in docs:
                doc.spans[key] = list(doc.ents)
    return write_corpus(docs, destination, format=format)


def download(path: Path, pipe: SkNN, format: str) -> bytes:
    """Return one component's labelled sentences as the contents of a file."""
    data = BytesIO()
    stream = TextIOWrapper(data, encoding="utf-8", newline="\n", write_through=True)
    export(path, [pipe], stream, format)
    return data.getvalue()
