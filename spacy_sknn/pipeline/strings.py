"""The strings that a saved pipeline keeps.

spaCy's vocabulary spells every word that a pipeline has ever met. Our components need none of them, and
spaCy's own add what their patterns and tables need when they are loaded. So a save keeps only what nothing
would add again, which does not depend on any text.
"""

from collections.abc import Iterator
from pathlib import Path

import srsly
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.vocab import Vocab

from .component import SkNN


def write_strings(nlp: Language, staged: Path, folder: Path) -> None:
    """Write the needed strings as the vocabulary's, and as the copy that each knowledge base saves.

    staged: where to write. folder: the pipeline whose files these will replace, if it exists.
    """
    strings = sorted({*_of_components(nlp), *_of_vectors(nlp.vocab)})
    copies = {path.relative_to(root) for root in (staged, folder) for path in root.glob("*/kb/strings.json")}
    for path in Path("vocab/strings.json"), *copies:
        (staged / path).parent.mkdir(parents=True, exist_ok=True)
        srsly.write_json(staged / path, strings)


def _of_components(nlp: Language) -> Iterator[str]:
    """Yield the other components' labels, and the ids and aliases of their knowledge bases."""
    for _, pipe in nlp.components:
        if not isinstance(pipe, SkNN):
            yield from (label for label in getattr(pipe, "labels", None) or () if isinstance(label, str))
        if isinstance(kb := getattr(pipe, "kb", None), InMemoryLookupKB):
            yield from kb.get_entity_strings()
            yield from kb.get_alias_strings()


def _of_vectors(vocab: Vocab) -> list[str]:
    """Return the words that have a vector, or none unless all are known: some would be those of a text."""
    try:
        return [vocab.strings[key] for key in vocab.vectors.key2row]
    except KeyError:
        return []
