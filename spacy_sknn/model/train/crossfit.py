"""Cross-fitting: tagging training sentences with a metric and a memory that have not seen them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from spacy.tokens import Doc

from ...doc.tokens import Text, Tokens, sentence_bounds
from ...features.inputs import Inputs
from ...targets.base import Batch, Prediction
from ..examples import ExampleStore, StoredExample
from ..gold import Gold
from ..model import Model, Progress, Setup
from ..stage import DecoderInput, Stage
from .fit import readable
from .stages import fit_stages

N_FOLDS = 3


def gold_in_force(model: Model, examples: ExampleStore, sentences: Sequence[StoredExample]) -> Gold:
    """The sentences, without the labels that lessons hide."""
    labels = [examples.labels_in_force(sentences, stage.scheme, i) for i, stage in enumerate(model.stages)]
    return Gold([example.text for example in sentences if example.text], labels)


def sentence_digests(tokens: Tokens) -> np.ndarray:
    """(word,) the digest of its sentence."""
    starts = sentence_bounds(tokens.breaks)
    return np.repeat(tokens.digests(starts), np.diff(starts))


def labelled_digests(gold: Gold) -> np.ndarray:
    """The distinct digests of the sentences that have any label."""
    return np.unique(sentence_digests(gold.tokens)[np.array(list(map(bool, gold.labels[0])), bool)])


def cross_fit(
    setup: Setup, gold: Gold, inputs: Inputs, judged: np.ndarray, progress: Progress
) -> Iterator[tuple[np.ndarray, list[Stage]]]:
    """For each fold of the judged digests: those, and stages fitted without their sentences' labels.

    There are no stages where that would leave no label.
    """
    digests = sentence_digests(gold.tokens)
    n_folds = min(N_FOLDS, len(judged))
    for fold in range(n_folds):
        held_out = judged[fold::n_folds]
        shown = (~np.isin(digests, held_out)).tolist()
        labels = [[a if b else None for a, b in zip(some, shown, strict=True)] for some in gold.labels]
        stages = []
        if any(labels[0]):
            rest = Gold(gold.texts, labels)
            ids = range(len(gold.texts))
            stages = fit_stages(
                setup.target, inputs, rest, ids, setup.settings, lambda x: progress(x / n_folds)
            )
        yield held_out, stages


def by_sentence(inputs: Inputs, breaks: np.ndarray) -> DecoderInput:
    return DecoderInput(inputs, sentence_bounds(breaks), breaks)


def _blind_stages(setup: Setup, model: Model, theirs: Gold) -> Iterator[tuple[np.ndarray, list[Stage]]]:
    """Sets of their words that the model has learned, each with stages that were fitted without them.

    theirs: their text, as the model tags it. That stands in for the labels of a pipeline that holds none.
    """
    examples = model.examples
    digests = sentence_digests(theirs.tokens)
    if not all(example.text for example in examples.corpus):
        whole = theirs.tokens.digests(theirs.tokens.starts)
        if not any(map(examples.corpus.copies, {*digests.tolist(), *whole.tolist()})):
            return
        given = {other.digest: other for other in theirs.examples("corpus", 0)}
        lacking = (e for e in examples.corpus if e.text is None and e.digest in given)
        examples = examples.updated([given[e.digest]._replace(id=e.id) for e in lacking])
    ours = gold_in_force(model, examples, readable(examples, "tagging them afresh for a later component"))
    if not len(shared := np.intersect1d(labelled_digests(ours), digests)):
        return
    inputs = model.features.of_texts(ours.texts, ours.tokens, setup.context, held_out=True)
    for held_out, stages in cross_fit(setup, ours, inputs, shared, lambda _: None):
        yield np.isin(digests, held_out), stages


def annotator(
    setup: Setup, model: Model, texts: Sequence[Text], *, held_out: bool
) -> Callable[[list[Doc]], None]:
    """A function that annotates bare Docs of these texts, given in order, for a later component to train on.

    held_out: tag those that the model has learned as it would if it had not.
    """
    [stage] = model.stages
    tokens = Tokens.of_texts(texts)
    inputs = model.features.of_texts(texts, tokens, setup.context, held_out=held_out)
    given = by_sentence(inputs, tokens.breaks)
    given.matches = stage.match(tokens, inputs)
    labels = stage.search(given, setup.settings).decoded.labels
    theirs = Gold(list(texts), [[stage.names[label] for label in labels.tolist()]])
    for words, stages in _blind_stages(setup, model, theirs) if held_out else ():
        if not stages:  # Without its only sentence, all that is left is to guess.
            labels[words] = stage.memory.stores.sizes.argmax()
        for blind in stages:
            found = blind.search(by_sentence(inputs[words], tokens.breaks[words]), setup.settings)
            labels[words] = np.array([stage.numbers[name] for name in blind.names])[found.decoded.labels]
    done = 0

    def annotate(docs: list[Doc]) -> None:
        nonlocal done
        tokens = Tokens.of_docs(docs, model.target.attributes)
        some = labels[done : done + len(tokens)]
        done += len(tokens)
        free = np.ones(len(tokens.columns), bool)
        sure = np.ones(len(some))
        batch = Batch(docs, tokens.doc_starts, tokens.kept, 0 * tokens.columns[:, 1:], free)
        model.target.write(batch, [Prediction(stage.names, some, sure, sure)])

    return annotate
