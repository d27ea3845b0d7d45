"""Finding the whole training corpus where spaCy shows `initialize` only a part of it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from spacy.language import Language
from spacy.training import Example
from spacy.util import resolve_dot_names

STREAM_SAMPLE = 100  # What spaCy shows of a streamed corpus.
MAX_REPEATS = 2000


def training_corpus(
    get_examples: Callable[[], Iterable[Example]], nlp: Language | None
) -> Iterable[Example] | None:
    """None when spaCy has no corpus to show, as in `spacy assemble` and a bare `nlp.initialize()`."""
    examples = iter(get_examples())
    sample = list(islice(examples, STREAM_SAMPLE + 1))
    dummy = len(sample) == 1 and _is_dummy(sample[0])
    if nlp is not None:
        config = nlp.config.interpolate()
        streamed = config["training"]["max_epochs"] == -1 and len(sample) == STREAM_SAMPLE
        name = config["training"]["train_corpus"]
        block = config["corpora"].get(name.removeprefix("corpora."), {})
        if (streamed or dummy) and block.get("path", not dummy) is not None:
            [corpus] = resolve_dot_names(config, [name])
            return _one_round(corpus(nlp)) if streamed else corpus(nlp)
    return None if dummy else chain(sample, examples)


def _is_dummy(example: Example) -> bool:
    doc = example.reference
    return doc.text == "x y z " and not any(
        map(doc.has_annotation, ("TAG", "POS", "MORPH", "DEP", "ENT_IOB"))
    )


def _one_round(stream: Iterable[Example]) -> Iterator[Example]:
    """A stream may repeat for ever. It is taken to have come round after a long run of texts seen before."""
    seen = set()
    repeats: list[Example] = []
    for example in stream:
        if (key := hash(example.reference.text)) in seen:
            repeats.append(example)
            if len(repeats) > MAX_REPEATS:
                return
        else:
            seen.add(key)
            yield from repeats
            yield example
            repeats = []
    yield from repeats
