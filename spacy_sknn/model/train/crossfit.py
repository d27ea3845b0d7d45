"""Cross-fitting: tagging training sentences with a metric and a memory that have not seen them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from spacy.tokens import Doc

from ...doc.tokens import Text, Tokens, sentence_bounds
from ...features.inputs import Inputs
from ...targets.base import Batch, Prediction
from ..decoder import DecoderInput
from ..examples import ExampleStore, StoredExample
from ..gold import Gold
from ..model import Model, Progress, Setup
from ..stage import Stage
from .fit import readable
from .stage import fit_stages

N_FOLDS = 3


def gold_in_force(model: Model, examples: ExampleStore, sentences: Sequence[StoredExample]) -> Gold:
    """Return the sentences with their labels, except those that later lessons override."""
    labels = [examples.labels_in_force(sentences, stage.scheme, i) for i, stage in enumerate(model.stages)]
    return Gold([example.text for example in sentences if example.text], labels)


def sentence_digests(tokens: Tokens) -> np.ndarray:
    """Return the digest of each word's sentence."""
    starts = sentence_bounds(tokens.breaks)
    return np.repeat(tokens.digests(starts), np.diff(starts))


def labelled_digests(gold: Gold) -> np.ndarray:
    """Return the distinct digests of the sentences that have any label."""
    return np.unique(sentence_digests(gold.tokens)[np.array(list(map(bool, gold.labels[0])), bool)])


def cross_fit(
    setup: Setup, gold: Gold, inputs: Inputs, judged: np.ndarray, progress: Progress
) -> Iterator[tuple[np.ndarray, list[Stage]]]:
    """Yield each held-out fold, with the stages fitted without its labels.

    A fold is a part of `judged`, which has sentence digests. It gets no stages if no label would be left.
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
                setup.target, inputs, rest, ids, setup.settings, lambda done: progress(done / n_folds)
            )
        yield held_out, stages


def by_sentence(inputs: Inputs, breaks: np.ndarray) -> DecoderInput:
    """Return the input for a search that takes each sentence alone."""
    return DecoderInput(inputs, sentence_bounds(breaks), breaks)


def _held_out_stages(setup: Setup, model: Model, predicted: Gold) -> Iterator[tuple[np.ndarray, list[Stage]]]:
    """Yield masks of the predicted words that the model has learned, with stages fitted without them.

    predicted: some texts, as the model tags them. They stand in for training sentences that lack their text.
    """
    examples = model.examples
    digests = sentence_digests(predicted.tokens)
    if not all(example.text for example in examples.corpus):
        whole = predicted.tokens.digests(predicted.tokens.starts)
        if not any(map(examples.corpus.copies, {*digests.tolist(), *whole.tolist()})):
            return
        given = {other.digest: other for other in predicted.examples("corpus", 0)}
        lacking = (e for e in examples.corpus if e.text is None and e.digest in given)
        examples = examples.updated([given[e.digest]._replace(id=e.id) for e in lacking])
    gold = gold_in_force(model, examples, readable(examples, "tagging them afresh for a later component"))
    if not len(shared := np.intersect1d(labelled_digests(gold), digests)):
        return
    inputs = model.features.of_texts(gold.texts, gold.tokens, setup.context, held_out=True)
    for held_out, stages in cross_fit(setup, gold, inputs, shared, lambda _: None):
        yield np.isin(digests, held_out), stages


def annotator(
    setup: Setup, model: Model, texts: Sequence[Text], *, held_out: bool
) -> Callable[[list[Doc]], None]:
    """Return a function that annotates bare Docs of these texts, in order, for a later component to train on.

    held_out: tag the sentences that the model has learned as it would if it had not.
    """
    [stage] = model.stages
    tokens = Tokens.of_texts(texts)
    inputs = model.features.of_texts(texts, tokens, setup.context, held_out=held_out)
    labels = stage.decoder.decode(by_sentence(inputs, tokens.breaks), setup.settings).prediction.labels
    predicted = Gold(list(texts), [[stage.names[label] for label in labels.tolist()]])
    for words, stages in _held_out_stages(setup, model, predicted) if held_out else ():
        if not stages:  # Without its only sentence, all that is left is to guess.
            labels[words] = stage.memory.stores.sizes.argmax()
        for fold_stage in stages:
            found = fold_stage.decoder.decode(
                by_sentence(inputs[words], tokens.breaks[words]), setup.settings
            )
            labels[words] = [stage.numbers[name] for name in found.labels]
    done = 0

    def annotate(docs: list[Doc]) -> None:
        nonlocal done
        tokens = Tokens.of_docs(docs, model.target.attributes)
        some = labels[done : done + len(tokens)]
        done += len(tokens)
        free = np.ones(len(tokens.columns), bool)
        confidence = np.ones(len(some))
        batch = Batch(docs, tokens.doc_starts, tokens.kept, 0 * tokens.columns[:, 1:], free)
        model.target.write(batch, [Prediction(stage.names, some, confidence, confidence)])

    return annotate
