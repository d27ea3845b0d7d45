"""Distant supervision: the terms label raw text, and so do the names that resemble them.

A list lacks names, so a word that no term matches may yet be in one. This is positive-unlabelled learning
(Elkan and Noto, "Learning classifiers from only positive and unlabeled data", 2008), over distinct phrases.
A classifier learns which phrases are listed. The share that is listed among the likeliest of them is the
list's completeness, which turns each score into the probability that an unlisted phrase is a name.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ... import tuning
from ...doc.pieces import WORD_EDGES, cut_tokens, find_cuts
from ...doc.tokens import Tokens
from ...features.word_vectors import WordVectors
from ...phrases.memory import PhraseMemory
from ...phrases.readings import Words
from ...phrases.table import Table
from ...priors.phrases import PhrasePrior
from ...targets.base import Labels, Scheme
from ..gold import Gold
from ..model import Model, Setup
from ..sample import Sample

Span = tuple[int, int, str]  # (start, end, type)

_LEAST_SCORE = -6  # Phrases with lower log odds are no evidence of completeness.


def count_terms(model: Model) -> dict[str, int]:
    """Count the terms of each span type."""
    if not model.stages or not model.target.marks_spans:
        return {}
    stage = model.stages[-1]
    terms = stage.phrases.terms
    counts = {kind: terms.total({stage.scheme.unit_label(kind)}) for kind in stage.scheme.public(terms.names)}
    return {kind: count for kind, count in sorted(counts.items()) if count}


def relies_on_terms(model: Model) -> bool:
    """Return whether the model has more terms than sentences, so that their matches teach it the most."""
    return sum(count_terms(model).values()) > len(model.examples.corpus) + len(model.examples.lessons)


def have_terms_changed(before: Mapping[str, int], after: Mapping[str, int]) -> bool:
    """Return whether the number of terms of some type has changed enough to label the sample again."""
    changes = ((before.get(kind, 0), after.get(kind, 0)) for kind in {*before, *after})
    return any(abs(new - old) > tuning.REFIT_GROWTH * old for old, new in changes)


def following_terms(scheme: Scheme, sample: Sample, counts: Mapping[str, int]) -> Sample:
    """Return the sample for a fit with these numbers of terms.

    What a teacher has learned from terms goes with the last term of its type.
    """
    sample = replace(sample, term_counts=counts)
    if not sample.is_taught_by_terms or sample.labels is None:
        return sample
    if scheme.public(filter(None, sample.labels[0])).isdisjoint(counts):
        return Sample(sample.texts, term_counts=counts)
    return replace(sample, labels=[keep_only(scheme, sample.labels[0], counts)])


def keep_only(scheme: Scheme, labels: Labels, wanted: Container[str]) -> Labels:
    """Replace unwanted labels by None. They may be the user's labels under other names."""
    kept = list(labels)
    for start, end, kind in scheme.units(labels):
        if kind not in wanted:
            kept[start:end] = [None] * (end - start)
    return kept


def label_by_terms(
    setup: Setup, terms: Table, sample: Sample, gold: Gold, word_vectors: WordVectors | None
) -> Sample:
    """Label the sample by the terms, beside any labels that a model has given it.

    It is returned as it is if no term matches, or if it is too short to show what a name is not.
    """
    [scheme] = setup.target.schemes
    tokens = sample.tokens
    matches, is_partial, is_vetoed = _match(scheme, terms, tokens)
    if not matches or not _shows_other_words(tokens, matches):
        return sample
    labels = np.full(len(tokens), scheme.background, object)
    doubt, guesses, possible = _guess(tokens, matches, word_vectors, setup.settings.seed)
    counts = np.bincount(tokens.types)[tokens.types]
    rare = max(tuning.RARE_WORD_COUNT, tuning.RARE_WORD_FREQUENCY * len(tokens))
    limits = tuning.DOUBTFUL_WORD * counts / (counts + rare)
    labels[(doubt > limits) | is_partial] = None
    theirs = []
    if sample.labels is not None:
        trust, overall = _trust(scheme, sample, gold)
        # The passages are in a random order, so the first ones are a fair share.
        theirs = [span for span in scheme.units(sample.labels[0]) if span[1] <= trust[span[2]] * len(tokens)]
        # A model gives the names of a type that it hardly knows some other type. So those go before its own.
        theirs[:0] = [span for span in guesses + possible if span[1] > trust[span[2]] * len(tokens)]
        heeded = slice(round(overall * len(tokens)))
        labels[heeded][np.array([label is None for label in sample.labels[0][heeded]], bool)] = None
        if sample.confidence is not None:
            sample = replace(sample, confidence=[1 - overall * (1 - value) for value in sample.confidence])
    for start, end, kind in matches:
        is_whole = doubt[start:end].max() <= tuning.DOUBTFUL_MATCH
        labels[start:end] = span_labels(scheme, kind, end - start) if is_whole else None
    unsure = set(possible).difference(scheme.units(sample.labels[0]) if sample.labels else ())
    for start, end, kind in _without_overlaps(theirs + guesses, matches, is_vetoed):
        if (start, end, kind) not in unsure:
            labels[start:end] = span_labels(scheme, kind, end - start)
    labels[is_vetoed] = scheme.background
    return replace(sample, labels=[labels.tolist()])


def _shows_other_words(tokens: Tokens, matches: Sequence[Span]) -> bool:
    """Return whether the text has enough words outside the matches, or a model would invent many names.

    A short text will do if it repeats itself, since new text of its kind then has few new words.
    """
    is_other = np.ones(len(tokens), bool)
    for start, end, _ in matches:
        is_other[start:end] = False
    counts = np.bincount(tokens.types[is_other])
    least, enough = tuning.UNMATCHED_WORDS
    is_repetitive = np.sum(counts == 1) < tuning.MAX_NEW_WORD_RATE * counts.sum()
    return bool(counts.sum() >= (least if is_repetitive else enough))


def _trust(scheme: Scheme, sample: Sample, gold: Gold) -> tuple[Mapping[str, float], float]:
    """Return the share of the sample in which a model's labels are used: for each span type, and overall.

    An ensemble that has learned few spans of a type knows less of it than many terms do.
    """
    if sample.confidence is None or sample.is_taught_by_terms:  # Its labels are not from the gold.
        return defaultdict(lambda: 1.0), 1.0
    counts = Counter(kind for _, _, kind in scheme.units(gold.labels[0]))
    trust = defaultdict[str, float](float)
    for kind, n_spans in counts.items():
        n_against = (sample.term_counts or {}).get(kind, 0) + tuning.ENSEMBLE_SMOOTHING
        trust[kind] = n_spans**2 / (n_spans**2 + n_against**2)
    return trust, sum(trust[kind] * n_spans for kind, n_spans in counts.items()) / max(counts.total(), 1)


def _match(scheme: Scheme, terms: Table, tokens: Tokens) -> tuple[list[Span], np.ndarray, np.ndarray]:
    """Find the terms, as tagging does.

    Return the matches of whole words, a (word,) mask of the other matches, and one of the terms that are
    never a span.
    """
    names = sorted(scheme.complete(terms.names))
    pieces = cut_tokens(tokens, find_cuts(tokens, WORD_EDGES))
    prior = PhrasePrior(PhraseMemory(terms=terms), scheme, names, (), 0.0)
    found = prior.match(Words.of(pieces), pieces.runs).labels[:, 0]
    labels = np.array([*names, None], object)[found]
    owners = pieces.owners
    is_edge = np.diff(owners, prepend=-1, append=-1) != 0
    matches = []
    is_partial = np.zeros(len(tokens), bool)
    for start, end, kind in scheme.units(labels.tolist()):
        if is_edge[start] and is_edge[end]:
            matches.append((int(owners[start]), int(owners[end - 1]) + 1, kind))
        else:
            is_partial[owners[start:end]] = True
    is_vetoed = np.bincount(owners, labels != scheme.background) == 0
    return matches, is_partial, is_vetoed


def _guess(
    tokens: Tokens, matches: Sequence[Span], word_vectors: WordVectors | None, seed: int
) -> tuple[np.ndarray, list[Span], list[Span]]:
    """Return (word,) the probability that it is in an unlisted name, the likely names and the possible ones.

    The names come best first.
    """
    # Tagging need not wait for SciPy.
    from .candidates import Candidates, MatchedText, dense_features, sparse_features
    from .classifier import held_out_probabilities

    classes = {kind: i for i, kind in enumerate(sorted({kind for _, _, kind in matches}), 1)}
    text = MatchedText.create(tokens, np.array([(start, end, classes[kind]) for start, end, kind in matches]))
    candidates = Candidates.find(text)
    is_listed = candidates.kinds > 0
    folds = (candidates.keys >> np.uint64(32)) % np.uint64(tuning.PHRASE_FOLDS)
    if len(set(folds[is_listed].tolist())) < 2:  # No term can be held out.
        return np.zeros(len(tokens)), [], []
    features = sparse_features(text, candidates), dense_features(text, candidates, word_vectors)
    found = held_out_probabilities(*features, candidates.kinds, folds, seed)
    chances = name_probabilities(found[:, 1:].sum(axis=1), is_listed)[candidates.phrases]
    starts = candidates.starts
    ends = candidates.lasts + 1
    doubt = np.cumsum(
        np.bincount(starts, chances, len(tokens) + 1) - np.bincount(ends, chances, len(tokens) + 1)
    )

    def spans(is_chosen: np.ndarray) -> list[Span]:
        rows = np.flatnonzero(is_chosen)
        rows = rows[np.argsort(-(chances + tuning.LENGTH_BONUS * (ends - starts))[rows], kind="stable")]
        kinds = np.array(list(classes), object)[found[candidates.phrases[rows], 1:].argmax(axis=1)]
        return list(zip(starts[rows].tolist(), ends[rows].tolist(), kinds.tolist(), strict=True))

    is_likely = chances > tuning.LIKELY_NAME
    return doubt[:-1], spans(is_likely), spans(~is_likely & (chances > tuning.DOUBTFUL_MATCH))


def name_probabilities(scores: np.ndarray, is_listed: np.ndarray) -> np.ndarray:
    """Return each phrase's probability of being a name that the list lacks.

    scores: (phrase,) its probability of being listed, by a classifier that has not seen it.
    """
    listed, completeness = calibrate(scores, is_listed)
    completeness = min(completeness, tuning.MAX_COMPLETENESS)
    odds = listed / (1 - listed)
    return np.where(is_listed, 0, (odds * (1 - completeness) / completeness).clip(max=1))


def calibrate(scores: np.ndarray, is_listed: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each phrase's calibrated probability of being listed, and the list's completeness.

    That probability is the completeness times a logistic curve, which is the probability of being a name.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    log_odds = logit(scores.astype(np.float64).clip(1e-7, 1 - 1e-7))
    is_evidence = log_odds > _LEAST_SCORE
    mean, spread = np.array(tuning.COMPLETENESS_PRIOR).T

    def curve(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        slope, intercept, height = weights
        return np.asarray(expit(height) * expit(slope * values + intercept)).clip(1e-9, 1 - 1e-9)

    def loss(weights: np.ndarray) -> float:
        listed = curve(weights, log_odds[is_evidence])
        likelihoods = np.where(is_listed[is_evidence], listed, 1 - listed)
        return float(np.sum(((weights - mean) / spread) ** 2) / 2 - np.log(likelihoods).sum())

    weights = minimize(loss, mean, method="L-BFGS-B").x
    return curve(weights, log_odds), float(expit(weights[2]))


def _without_overlaps(
    spans: Sequence[Span], matches: Sequence[Span], is_vetoed: np.ndarray
) -> Iterator[Span]:
    """Yield the spans that overlap no earlier one and no veto. They may enclose a match, but not cut it."""
    is_taken = is_vetoed.copy()
    is_inside = np.zeros(len(is_taken) + 1, bool)  # Whether the edge before a word is inside a match.
    for start, end, _ in matches:
        is_inside[start + 1 : end] = True
    bounds = {(start, end) for start, end, _ in matches}
    for start, end, kind in spans:
        if not (is_inside[start] or is_inside[end] or (start, end) in bounds or is_taken[start:end].any()):
            is_taken[start:end] = True
            yield start, end, kind


def span_labels(scheme: Scheme, kind: str, length: int) -> Labels:
    """Return the labels of the words of one span."""
    alone, first, inner, last = scheme.spread(scheme.unit_label(kind))
    return [first, *[inner] * (length - 2), last] if length > 1 else [alone]
