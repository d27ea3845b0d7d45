"""Setting a pipeline up for training: finding its whole corpus, and choosing the targets that it suits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry, resolve_dot_names

from ..doc.metadata import LAYOUT_KEY
from ..formats.text import size_problem
from ..targets.registry import TARGETS, TOKENIZER, create_target
from ..tokenizing.reading import records_spacing, surface
from ..tokenizing.scoring import score_documents
from .base import BaseComponent

STREAM_SAMPLE = 100  # The number of examples that spaCy shows of a streamed corpus.
MAX_REPEATS = 2000
N_COMPARED_TOKENS = 5000
# A tokenizer is worth learning if the language's misses this share of a corpus's words, and so many more:
# a few sentences teach less than its rules know.
UNLIKE_SHARE = 0.03
UNLIKE_WORDS = 20


def training_corpus(
    get_examples: Callable[[], Iterable[Example]], nlp: Language | None
) -> Iterable[Example] | None:
    """Return the whole training corpus, even where spaCy shows only a sample of it.

    It is None if there is no corpus, as in `spacy assemble` and a bare `nlp.initialize()`.
    """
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
    """Return whether this is the example that spaCy makes up when it has no corpus."""
    doc = example.reference
    return doc.text == "x y z " and not any(
        map(doc.has_annotation, ("TAG", "POS", "MORPH", "DEP", "ENT_IOB"))
    )


def _one_round(stream: Iterable[Example]) -> Iterator[Example]:
    """Yield one pass over a stream that may repeat for ever. A long run of texts seen before ends it."""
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


def share_missed(docs: Sequence[Doc], tokenizer: Any) -> float:
    """Return the share of a corpus's words that the tokenizer does not find, measured on a sample."""
    step = max(sum(map(len, docs)) // N_COMPARED_TOKENS, 1)
    texts = ((doc, surface(doc)[0]) for doc in docs[::step])
    pairs = (([doc], tokenizer(text)) for doc, text in texts if not size_problem(text))
    words = score_documents(pairs)["words"]
    return words.fn / max(words.tp + words.fn, 1)


def differs_much(docs: Sequence[Doc], share: float) -> bool:
    """Return whether missing this share of the words makes a tokenizer worth learning."""
    return share > UNLIKE_SHARE + UNLIKE_WORDS / max(sum(map(len, docs)), 1)


def annotated_targets(docs: Sequence[Doc]) -> list[str]:
    """Return the targets that the corpus has annotation for, in pipeline order.

    The tokenizer is among them only for CoNLL-U with its spacing. Other formats' tokens may be a tokenizer's.
    """
    has_spacing = any(LAYOUT_KEY in doc.user_data and records_spacing(doc) for doc in docs)
    return [TOKENIZER] * has_spacing + [name for name in TARGETS if create_target(name).suits(docs)]


def keep_annotated(nlp: Language) -> None:
    """Remove those of our components that the training corpus, or their own, has no annotation for."""
    config = nlp.config.interpolate()
    [corpus] = resolve_dot_names(config, [config["training"]["train_corpus"]])
    usual = annotated_targets([example.reference for example in corpus(nlp)])
    if isinstance(nlp.tokenizer, BaseComponent) and TOKENIZER not in usual:
        nlp.config["nlp"]["tokenizer"] = block = dict(nlp.default_config["nlp"]["tokenizer"])
        nlp.tokenizer = registry.resolve({"tokenizer": block})["tokenizer"](nlp)
    stale = set[str]()
    for name, pipe in nlp.pipeline:
        if not isinstance(pipe, BaseComponent):
            continue
        targets = usual
        if block := config["initialize"]["components"].get(name, {}).get("corpus"):
            own = registry.resolve({"corpus": block})["corpus"]
            targets = annotated_targets([example.reference for example in own(nlp)])
        if pipe.target.name not in targets:
            stale.update(nlp.get_pipe_meta(name).scores)
            nlp.remove_pipe(name)
    if not nlp.pipeline:
        raise ValueError("the training corpus has no annotation for any of the pipeline's components.")
    # A score that is declared and not produced would drag the total down.
    for score in stale.difference(*(nlp.get_pipe_meta(name).scores for name in nlp.pipe_names)):
        nlp.config["training"]["score_weights"].pop(score, None)
