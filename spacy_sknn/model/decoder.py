"""Decoding one label sequence: gather the priors and constraints, search, and calibrate the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import tuning
from ..doc.tokens import Tokens
from ..features.inputs import Inputs
from ..metric.encoder import Encoder
from ..priors.abbreviations import find_abbreviations
from ..priors.base import BY_DEFINITION, BY_DENIAL, BY_DOCUMENT, BY_LESSON, BY_TERM, LabelPriors, Prior, merge
from ..priors.document import DocumentPrior
from ..priors.drafts import attachment_features, offsets_of
from ..priors.nesting import NestingPrior
from ..search.coarse import LAST_RESORT
from ..search.forest import Effort
from ..search.grammar import Grammar
from ..search.memory import Memory
from ..search.priors import NO_PRIORS, Priors
from ..search.search import Search, Searcher
from ..search.shortlist import BREAK, NO_BREAK, Constraints
from ..search.stores import Rules
from ..targets.base import FOREIGN, Prediction, Preset, Scheme
from .calibration import CAP, COARSE_MARGIN, PRIOR, find_features, probabilities
from .novelty import discount_spans
from .settings import Settings

EXACT_BEAM = LAST_RESORT / 8  # It takes in every label that has elements, and none that has not.

# These are multiplied by the metric's scale.
ABSENT_COST = 2.0  # The distance to a label without elements: as far as a sphere allows.
FORBIDDEN = 1e6  # An unseen transition, where those are forbidden: dearer than any path that does without.
FORBIDDEN_BREAK = 1e3  # Then a sentence break is a last resort too, as the published algorithm has none.

# In label masks. Each outranks all that any path may pay for the lesser things.
AGAINST_LESSON = 1e3 * LAST_RESORT
AGAINST_PRESET = 1e3 * AGAINST_LESSON

_NO_WORDS = np.empty(0, bool)


@dataclass(slots=True)
class DecoderInput:
    """Sequences of words to decode, laid end to end."""

    inputs: Inputs
    starts: np.ndarray  # (sequence + 1,)
    breaks: np.ndarray  # See `Constraints`.
    presets: Mapping[int, Preset] = field(default_factory=dict)  # by word: what the Doc already says
    lessons: Mapping[int, int] = field(default_factory=dict)  # by word: its label in a taught sentence
    documents: np.ndarray | None = None  # (document + 1,) where each starts, if their mentions are to vote
    recall_bias: float = 0.0  # See `Target.recall_bias`.
    written: Mapping[int, str] = field(default_factory=dict)  # See `Tokens.written`.

    @classmethod
    def of(cls, tokens: Tokens, inputs: Inputs) -> "DecoderInput":
        """Return the input for plain text, in which each Doc is a sequence."""
        return cls(inputs, tokens.starts, tokens.breaks, written=tokens.written)

    def sentences_with(self, is_chosen: np.ndarray) -> tuple[np.ndarray, "DecoderInput"]:
        """Return the words of the sentences that have a chosen word, and an input that has them alone."""
        opens = self.breaks == BREAK
        opens[list(self.presets)] = False  # The user's own span may cross a sentence boundary.
        opens[self.starts[self.starts < len(opens)]] = True
        sentences = np.cumsum(opens)
        is_wanted = np.zeros(sentences[-1] + 1, bool)
        is_wanted[sentences[is_chosen]] = True
        is_kept = is_wanted[sentences]
        words = np.flatnonzero(is_kept)
        places = np.cumsum(is_kept) - 1
        return words, DecoderInput(
            inputs=self.inputs[words],
            starts=np.append(np.flatnonzero(opens[words]), len(words)),
            breaks=self.breaks[words],
            presets={int(places[word]): preset for word, preset in self.presets.items() if is_kept[word]},
            lessons={int(places[word]): label for word, label in self.lessons.items() if is_kept[word]},
            recall_bias=self.recall_bias,
        )


class Decoding(NamedTuple):
    """The result of decoding."""

    prediction: Prediction
    priors: LabelPriors | None  # With these, one search gives the same prediction.
    search: Search  # The first one, over all the words.

    @property
    def labels(self) -> list[str]:
        """Each word's label."""
        return list(map(self.prediction.names.__getitem__, self.prediction.labels.tolist()))


@dataclass(frozen=True)
class Decoder:
    """Decodes with one stage. It holds what every search of that stage shares."""

    scheme: Scheme
    names: Sequence[str]
    encoder: Encoder
    memory: Memory
    calibration: np.ndarray
    few_shot_weight: float
    priors: Sequence[Prior]
    document_prior: DocumentPrior | None
    nesting_prior: NestingPrior | None

    def decode(self, given: DecoderInput, settings: Settings) -> Decoding:
        """Label the words. Sentences that their document disagrees with are searched a second time."""
        priors = None
        for prior in self.priors:
            priors = merge(priors, prior(given.inputs, given.breaks, given.written))
        if self.nesting_prior and priors and priors.slots.reasons.any():
            self.nesting_prior(priors.slots, given.inputs, self.search(given, None, settings).decoded.labels)
        search = self.search(given, priors, settings)
        is_rare = self.encoder.is_rare(given.inputs)
        prediction = self.prediction(search, given, priors, is_rare)
        if self.document_prior is None or given.documents is None:
            return Decoding(prediction, priors, search)
        inputs = given.inputs
        if abbreviations := find_abbreviations(inputs, given.written, given.documents):
            prediction = prediction._replace(abbreviations=abbreviations)
        votes = self.document_prior(inputs, given.documents, prediction, priors)
        if votes is not None and (priors := merge(priors, votes)):
            lines = replace(given, breaks=self._breaks(given, priors))
            reasons = priors.slots.reasons
            words, part = lines.sentences_with((reasons == BY_DOCUMENT) | (reasons == BY_DEFINITION))
            own = LabelPriors(priors.slots.select(words))
            again = self.search(part, own, settings, vectors=search.vectors[words])
            second = self.prediction(again, part, own, is_rare[words])
            prediction.labels[words] = second.labels
            prediction.confidence[words] = second.confidence
            prediction.span_confidence[words] = second.span_confidence
        is_taught = priors.slots.reasons >= BY_LESSON if priors else _NO_WORDS
        found = prediction.labels, self._no_priors.background, is_rare, self.encoder.rarity
        discount_spans(given.documents, *found, is_taught, prediction.span_confidence)
        return Decoding(prediction, priors, search)

    def search(
        self,
        given: DecoderInput,
        priors: LabelPriors | None,
        settings: Settings,
        *,
        cap: float | None = None,
        with_rivals: bool = False,
        vectors: np.ndarray | None = None,
    ) -> Search:
        """Run one Viterbi search.

        cap: make the search exact, and measure every edge on a path that lies within this of the best.
        with_rivals: give every word a second label, and measure every edge on the shortlist.
        vectors: the encoder's, if they are at hand.
        """
        likely = priors.slots if priors else NO_PRIORS
        return Search(
            self._searcher(settings, cap, with_rivals, given.recall_bias),
            self.encoder(given.inputs) if vectors is None else vectors,
            self._constraints(given, priors),
            (likely.labels, likely.weights),
            keep_paths=bool(cap or with_rivals),
            with_rivals=with_rivals,
        )

    @cached_property
    def _searchers(self) -> dict[tuple, Searcher]:
        return {}

    def _searcher(self, settings: Settings, cap: float | None, with_rivals: bool, bias: float) -> Searcher:
        """Return the searcher for these options, which is made only once."""
        key = settings.k, settings.exact, settings.unseen_cost, cap, with_rivals, bias
        if key not in self._searchers:
            rules = self._rules(settings, cap)
            rules = rules._replace(opening=rules.opening + self._bias_costs(bias))
            rules = rules._replace(cap=np.inf) if with_rivals else rules
            self._searchers[key] = Searcher(self.memory, self._grammar, rules, self._no_priors, settings.k)
        return self._searchers[key]

    def calibration_features(self, search: Search, inputs: Inputs, is_rare: np.ndarray) -> np.ndarray:
        """Return what speaks for each word's label: see `calibration.find_features`."""
        features = np.empty((len(inputs), PRIOR.shape[1]), np.float32)
        find_features(search.decoded.margins, self.encoder.scale, inputs.runs, is_rare, features)
        return features

    def prediction(
        self, search: Search, given: DecoderInput, priors: LabelPriors | None, is_rare: np.ndarray
    ) -> Prediction:
        """Return the labels that a search found, with their confidence."""
        features = self.calibration_features(search, given.inputs, is_rare)
        if given.recall_bias:  # The bias makes a label win, but no likelier.
            is_outside = search.decoded.labels == self._no_priors.background
            features[:, COARSE_MARGIN] += given.recall_bias * self.encoder.scale * np.where(is_outside, 1, -1)
        confidence = probabilities(self.calibration, features)
        if priors and priors.drafts is not None:  # An arc is judged like a span of labels.
            offsets = offsets_of(search.decoded.labels, self.names)
            features = attachment_features(offsets, priors.drafts, confidence[0])
            confidence[0] = np.where(confidence[0] < 1, probabilities(self.calibration, features)[1], 1)
        found = self.names, search.decoded.labels, confidence[0], confidence[1]
        if priors is None:
            return Prediction(*found, list(given.lessons))
        denied = [*self._said_to_be_outside(priors, BY_DENIAL), *self._required(given, priors)]
        return Prediction(*found, denied, priors.listed)

    @cached_property
    def no_prediction(self) -> Prediction:
        """The prediction for no words."""
        return Prediction(self.names, np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.float32))

    @cached_property
    def opening_penalties(self) -> np.ndarray:
        """(label,) what it costs to open a span, where the corpus shows little of what lies outside them."""
        opens = np.array(list(map(self.scheme.opens, self.names)), np.float64)
        bias = self.nesting_prior.penalties if self.nesting_prior else 0.0
        return tuning.OPENING_PENALTY * self.few_shot_weight * opens + bias

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.names)}

    @cached_property
    def _grammar(self) -> Grammar:
        moves = ((a, label, b) for label, name in enumerate(self.names) for a, b in self.scheme.moves(name))
        return Grammar.create(moves, 0, self.scheme.final)

    @cached_property
    def _beam(self) -> float:
        own = self.scheme.tuning
        n_labels = np.count_nonzero(self.memory.stores.sizes)
        return own.beam or float(np.interp(n_labels, tuning.WIDENING, [own.least_beam, tuning.WIDEST_BEAM]))

    @cached_property
    def _absent_costs(self) -> np.ndarray:
        """(label,) its cost if it has no stored token. The background's is 0, so that no span is invented."""
        free = (FOREIGN, self.scheme.background)
        return np.array([0.0 if name in free else ABSENT_COST * self.encoder.scale for name in self.names])

    @cached_property
    def _default_mask(self) -> np.ndarray:
        mask = self.opening_penalties.copy()
        mask[self._numbers[FOREIGN]] = np.inf
        return mask

    @cached_property
    def _no_priors(self) -> Priors:
        """The search's priors where no word has any: just the penalties."""
        alone = np.array([self.scheme.spread(name)[0] == name for name in self.names])
        against_span = np.where(alone, tuning.PRIOR_PENALTY, tuning.PRIOR_PENALTY_INSIDE)
        penalties = np.array([against_span, tuning.PRIOR_PENALTY * alone])
        background = self._numbers[self.scheme.background] if self.scheme.background else -1
        return NO_PRIORS._replace(penalties=penalties * self.encoder.scale, background=background)

    def _said_to_be_outside(self, priors: LabelPriors, reason: int) -> list[int]:
        """Return the words whose likeliest label, for this reason, is the background."""
        if not self.scheme.background or reason not in priors.slots.reasons.tobytes():  # They are int8.
            return []
        outside = priors.slots.labels[:, 0] == self._no_priors.background
        return (outside & (priors.slots.reasons == reason)).nonzero()[0].tolist()

    def _required(self, given: DecoderInput, priors: LabelPriors | None) -> Mapping[int, int]:
        """Return the labels of taught sentences and, outside those, of the terms that are never a span."""
        if priors is None:
            return given.lessons
        vetoed = self._said_to_be_outside(priors, BY_TERM)
        return {**dict.fromkeys(vetoed, self._no_priors.background), **given.lessons}

    def _bias_costs(self, bias: float) -> np.ndarray | float:
        """Return (label,) what a recall bias adds to its cost.

        Below 0, a span's first word pays. Above 0 all other words do, which favours opening a span.
        """
        if not bias:
            return 0.0
        opens = np.array(list(map(self.scheme.opens, self.names)))
        others = np.where(np.array(self.names) == self.scheme.background, 1, tuning.INNER_BIAS)
        return np.asarray(abs(bias) * self.encoder.scale * (others * ~opens if bias > 0 else opens))

    def _breaks(self, given: DecoderInput, priors: LabelPriors | None) -> np.ndarray:
        """Return the sentence boundaries, with one after each short line that nothing taught goes past."""
        if not given.inputs.has_short_lines:
            return given.breaks
        runs = given.inputs.runs
        starts = np.flatnonzero((runs[1:] != runs[:-1]) & (given.breaks[1:] != BREAK)) + 1
        if not len(starts):
            return given.breaks
        if priors:
            starts = starts[priors.slots.bounds[starts, 0] == 0]
        breaks = given.breaks.copy()
        breaks[starts] = BREAK
        for word in given.lessons.keys() & starts.tolist():
            if self.scheme.continues(self.names[given.lessons[word]]):
                breaks[word] = NO_BREAK
        return breaks

    def _constraints(self, given: DecoderInput, priors: LabelPriors | None) -> Constraints:
        """Return the label masks. Presets outrank lessons, and both give way where no legal path is left."""
        choices = np.zeros(len(given.breaks), np.int32)
        usual = self._default_mask[None]
        if priors and priors.allowed:
            choices = priors.allowed.rows.copy()
            usual = np.where(priors.allowed.labels, usual, np.inf)
        required = self._required(given, priors)
        breaks = self._breaks(given, priors)
        bias = self._bias_costs(given.recall_bias)
        if not given.presets and not required:
            return Constraints(given.starts, breaks, choices, usual + bias if given.recall_bias else usual)
        breaks = breaks.copy()
        masks = list(usual)
        made: dict[tuple[Preset | None, int | None], tuple[int, bool]] = {}
        for word in {*given.presets, *required}:
            preset = given.presets.get(word)
            key = preset, required.get(word)
            if key not in made:
                inside = isinstance(preset, str) and self.scheme.continues(preset)
                made[key] = len(masks), inside
                masks.append(self._mask(*key))
            choices[word], inside = made[key]
            if inside:  # The user's own entity may cross a sentence boundary.
                breaks[word] = NO_BREAK
        breaks[given.starts[given.starts < len(breaks)]] = BREAK
        return Constraints(given.starts, breaks, choices, np.array(masks) + bias)

    def _mask(self, preset: Preset | None, required: int | None) -> np.ndarray:
        """Return (label,) what each label pays at a word with this preset and this taught label."""
        mask = self._default_mask.copy()
        labels = np.arange(len(mask))
        if required is not None:
            mask += AGAINST_LESSON * (labels != required)
        if preset is not None:
            options = {preset} if isinstance(preset, str) else preset
            allowed = [self._numbers[name] for name in options if name in self._numbers]
            mask[self._numbers[FOREIGN]] = np.inf if allowed else 0
            mask += AGAINST_PRESET * ~np.isin(labels, allowed or [self._numbers[FOREIGN]])
        return mask

    def _rules(self, settings: Settings, cap: float | None) -> Rules:
        """Return the costs and the pruning limits for a search with these settings."""
        scale = self.encoder.scale
        own = self.scheme.tuning
        strict = settings.unseen_cost is None
        exact = settings.exact or strict or cap is not None or not self.encoder.learned
        boundary = FORBIDDEN_BREAK if strict else tuning.BOUNDARY_COST * self.encoder.learned
        effort = Effort(own.slack, (own.tolerance / self.encoder.unit) ** 2, own.budget)
        return Rules(
            unseen=FORBIDDEN * scale if settings.unseen_cost is None else float(settings.unseen_cost),
            boundary=0.0 if self.scheme.runs_on else boundary * scale,
            opening=self.opening_penalties,
            absent=self._absent_costs,
            backoff=0.0 if strict else max(self.few_shot_weight, own.backoff),
            beam=EXACT_BEAM if exact else self._beam,
            reach=tuning.OUTLIER_REACH,
            clear_gap=own.clear_gap,
            cap=(cap or CAP) * scale,
            effort=Effort() if exact else effort,
        )
