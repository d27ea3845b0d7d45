"""A metric, a memory and its phrases: all that it takes to decode one label sequence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..doc.tokens import Tokens
from ..features.inputs import Inputs
from ..metric.encoder import Encoder
from ..phrases.matching import BY_DENIAL, BY_TERM, Matches
from ..phrases.memory import Matcher, PhraseMemory
from ..phrases.spelling import spellings_of
from ..search.coarse import LAST_RESORT
from ..search.forest import NO_BUDGET
from ..search.grammar import Grammar
from ..search.memory import Memory, Space
from ..search.priors import NO_PRIORS, Priors
from ..search.records import AT_START, AT_UNKNOWN, Records
from ..search.search import Search
from ..search.shortlist import BREAK, NO_BREAK, Constraints
from ..search.stores import Rules
from ..targets.base import FOREIGN, Prediction, Preset, Scheme
from ..transition_parser.drafter import Drafter
from .calibration import CAP, PRIOR, find_features, probabilities
from .priors.base import Advice, Adviser
from .priors.drafts import attachment_features, offsets_of
from .priors.short_forms import USUAL_SHARE
from .settings import Settings
from .train.few_shot import few_shot_weight
from .tuning import OPENING_PENALTY

# Many labels make thin edges, whose costs the coarse pass foresees less well, so the beam widens with them.
WIDENING = 20, 50  # labels
WIDEST_BEAM = 0.52
EXACT_BEAM = LAST_RESORT / 8  # It takes in every label that has elements, and none that has not.


# These are multiplied by the metric's scale.
BOUNDARY_COST = 0.1
ABSENT_COST = 2.0  # The distance to a label without elements: as far as a sphere allows.
FORBIDDEN = 1e6  # An unseen transition, where those are forbidden: dearer than any path that does without.
FORBIDDEN_BREAK = 1e3  # Then a sentence break is a last resort too, as the published algorithm has none.
# What other labels pay against a whole share of a hint. A word of a longer span pays less, since a name
# may be part of another.
HINT_PENALTY = 0.2
HINT_PENALTY_INSIDE = 0.1

# In label masks. Each outranks all that any path may pay for the lesser things.
AGAINST_LESSON = 1e3 * LAST_RESORT
AGAINST_PRESET = 1e3 * AGAINST_LESSON


@dataclass
class DecoderInput:
    """Sequences to decode, laid end to end."""

    inputs: Inputs
    starts: np.ndarray
    breaks: np.ndarray  # See `Constraints`.
    presets: Mapping[int, Preset] = field(default_factory=dict)
    lessons: Mapping[int, int] = field(default_factory=dict)  # the labels of a sentence that was taught
    matches: Matches | None = None
    advice: Advice | None = None  # The first search fills it in.


class SpanLabels(NamedTuple):
    """Labels by the kind of their span. Kind 0 is outside every span."""

    kinds: np.ndarray  # (label,)
    opens: np.ndarray  # (label,) bool: it does not continue a span
    forms: list[list[int]]  # for each kind, its labels as `Scheme.spread` orders them
    edge_shares: np.ndarray  # (kind, 2)


@dataclass(frozen=True)
class Stage:
    scheme: Scheme
    encoder: Encoder
    names: Sequence[str]  # A label is an index of these.
    memory: Memory
    calibration: np.ndarray
    fitted_sizes: Mapping[str, int]  # How many tokens of each label the metric was trained on.
    phrases: PhraseMemory = field(default_factory=PhraseMemory)
    edge_shares: Mapping[str, Sequence[float]] = field(default_factory=dict)  # See `short_forms`.
    drafter: Drafter | None = None

    @classmethod
    def create(
        cls,
        scheme: Scheme,
        encoder: Encoder,
        names: Sequence[str],
        records: Records,
        calibration: np.ndarray,
        n_late: int = 0,
    ) -> "Stage":
        """records: those of the encoder's main training, then `n_late` others."""
        n_fitted = len(records) - n_late
        memory = Memory.create(Space(encoder.unit, encoder.learned), records, n_fitted, len(names))
        counts = np.bincount(records.labels[records.alive], minlength=len(names))
        sizes = {name: n for name, n in zip(names, counts.tolist(), strict=True) if n}
        return cls(scheme, encoder, names, memory, calibration, sizes)

    def with_names(self, labels: set[str]) -> "Stage":
        """With room for these labels too."""
        if not (new := self.scheme.complete(labels) - set(self.names)):
            return self
        names = [*self.names, *sorted(new)]
        return replace(self, names=names, memory=self.memory.added(self.memory.delta.records[:0], len(names)))

    def with_only(self, labels: set[str]) -> "Stage":
        """Without the labels that no token has, except these."""
        stored = {self.names[label] for label in self.memory.labels_used()}
        used = self.scheme.complete((stored | labels) - {FOREIGN})
        kept = np.array([name in used for name in self.names])
        if kept.all():
            return self
        numbers = (np.cumsum(kept) - 1).astype(np.int16)
        records = self.memory.records
        previous = np.where(records.previous < 0, records.previous, numbers[records.previous.clip(0)])
        records = replace(records, labels=numbers[records.labels], previous=previous)
        memory = Memory.create(self.memory.space, records, self.memory.n_fitted, int(kept.sum()))
        return replace(self, names=[name for name in self.names if name in used], memory=memory)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.names)}

    @property
    def living_names(self) -> set[str]:
        stored = {self.names[label] for label in np.flatnonzero(self.memory.stores.sizes).tolist()}
        return stored | self.phrases.taught_names

    @cached_property
    def grammar(self) -> Grammar:
        moves = ((a, label, b) for label, name in enumerate(self.names) for a, b in self.scheme.moves(name))
        return Grammar.create(moves, 0, self.scheme.final)

    @cached_property
    def span_labels(self) -> SpanLabels:
        units = [self.scheme.spread(name) for name in self.names]
        outside = self.scheme.spread(self.scheme.background or FOREIGN)
        forms = [outside, *sorted({unit for unit in units if len(set(unit)) > 1})]
        kinds = {unit: kind for kind, unit in enumerate(forms)}
        shares = {self.scheme.unit_label(kind): both for kind, both in self.edge_shares.items()}
        return SpanLabels(
            kinds=np.array([kinds.get(unit, 0) for unit in units], np.int32),
            opens=np.array([name in unit[:2] for name, unit in zip(self.names, units, strict=True)]),
            forms=[[self.numbers[name] for name in unit] for unit in forms],
            edge_shares=np.array([shares.get(unit[0], [USUAL_SHARE] * 2) for unit in forms]),
        )

    @cached_property
    def _beam(self) -> float:
        n_labels = np.count_nonzero(self.memory.stores.sizes)
        tuning = self.scheme.tuning
        return tuning.beam or float(np.interp(n_labels, WIDENING, [tuning.least_beam, WIDEST_BEAM]))

    @cached_property
    def _few_shot_weight(self) -> float:
        sizes = np.array([self.fitted_sizes.get(name, 0) for name in self.names])
        return few_shot_weight(self.scheme, self.names, sizes) if self.encoder.learned else 0.0

    @cached_property
    def opening_penalties(self) -> np.ndarray:
        opens = np.array(list(map(self.scheme.opens, self.names)), np.float64)
        return OPENING_PENALTY * self._few_shot_weight * opens

    @cached_property
    def _absent_costs(self) -> np.ndarray:
        """With no token outside a span to go by, it says nothing rather than invent a span."""
        free = (FOREIGN, self.scheme.background)
        return np.array([0.0 if name in free else ABSENT_COST * self.encoder.scale for name in self.names])

    @cached_property
    def _default_mask(self) -> np.ndarray:
        mask = self.opening_penalties.copy()
        mask[self.numbers[FOREIGN]] = np.inf
        return mask

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.phrases, self.scheme, self.names, self._few_shot_weight)

    @cached_property
    def _adviser(self) -> Adviser:
        return Adviser(self.scheme, self.names, self.phrases, self.drafter)

    @cached_property
    def _no_hints(self) -> Priors:
        alone = np.array([self.scheme.spread(name)[0] == name for name in self.names])
        penalties = np.array([np.where(alone, HINT_PENALTY, HINT_PENALTY_INSIDE), HINT_PENALTY * alone])
        background = self.numbers[self.scheme.background] if self.scheme.background else -1
        return NO_PRIORS._replace(penalties=penalties * self.encoder.scale, background=background)

    def match(self, tokens: Tokens, inputs: Inputs) -> Matches | None:
        """The known phrases among the words."""
        if not self._matcher:
            return None
        return self._matcher(spellings_of(tokens), tokens.types, inputs.runs)

    def _said_to_be_outside(self, matches: Matches | None, reason: int) -> list[int]:
        if matches is None or not self.scheme.background:
            return []
        outside = matches.labels[:, 0] == self._no_hints.background
        return np.flatnonzero(outside & (matches.reasons == reason)).tolist()

    def _required(self, given: DecoderInput) -> Mapping[int, int]:
        """The labels of taught sentences and, outside those, of the terms that are never a span."""
        vetoed = self._said_to_be_outside(given.matches, BY_TERM)
        return {**dict.fromkeys(vetoed, self._no_hints.background), **given.lessons}

    def _constraints(self, given: DecoderInput) -> Constraints:
        """Presets outrank lessons, and both give way where they would leave no legal path."""
        choices = np.zeros(len(given.breaks), np.int32)
        usual = self._default_mask[None]
        if given.advice is not None:
            choices = given.advice.choices.copy()
            usual = np.where(given.advice.fits, usual, np.inf)
        required = self._required(given)
        if not given.presets and not required:
            return Constraints(given.starts, given.breaks, choices, usual)
        breaks = given.breaks.copy()
        masks = list(usual)
        made: dict[tuple[Preset | None, int | None], tuple[int, bool]] = {}
        for word in {*given.presets, *required}:
            preset = given.presets.get(word)
            key = preset, required.get(word)
            if key not in made:
                inside = isinstance(preset, str) and all(origin for origin, _ in self.scheme.moves(preset))
                made[key] = len(masks), inside
                masks.append(self._mask(*key))
            choices[word], inside = made[key]
            if inside:  # The user's own entity may cross a sentence boundary.
                breaks[word] = NO_BREAK
        breaks[given.starts[given.starts < len(breaks)]] = BREAK
        return Constraints(given.starts, breaks, choices, np.array(masks))

    def _mask(self, preset: Preset | None, required: int | None) -> np.ndarray:
        mask = self._default_mask.copy()
        labels = np.arange(len(mask))
        if required is not None:
            mask += AGAINST_LESSON * (labels != required)
        if preset is not None:
            options = {preset} if isinstance(preset, str) else preset
            allowed = [self.numbers[name] for name in options if name in self.numbers]
            mask[self.numbers[FOREIGN]] = np.inf if allowed else 0
            mask += AGAINST_PRESET * ~np.isin(labels, allowed or [self.numbers[FOREIGN]])
        return mask

    def _rules(self, settings: Settings, cap: float | None) -> Rules:
        scale = self.encoder.scale
        strict = settings.unseen_cost is None
        exact = settings.exact or strict or cap is not None or not self.encoder.learned
        boundary = FORBIDDEN_BREAK if strict else BOUNDARY_COST * self.encoder.learned
        return Rules(
            unseen=FORBIDDEN * scale if settings.unseen_cost is None else float(settings.unseen_cost),
            boundary=0.0 if self.scheme.runs_on else boundary * scale,
            opening=self.opening_penalties,
            absent=self._absent_costs,
            backoff=0.0 if strict else max(self._few_shot_weight, self.scheme.tuning.backoff),
            beam=EXACT_BEAM if exact else self._beam,
            reach=self.scheme.tuning.outlier_reach,
            cap=(cap or CAP) * scale,
            slack=1.0 if exact else self.scheme.tuning.slack,
            budget=NO_BUDGET if exact else self.scheme.tuning.budget,
        )

    def search(
        self,
        given: DecoderInput,
        settings: Settings,
        *,
        cap: float | None = None,
        with_rivals: bool = False,
        vectors: np.ndarray | None = None,
    ) -> Search:
        """With a cap, the search is exact and measures every edge that lies within it.

        with_rivals: give every word a second label, and measure every edge on the shortlist.
        vectors: the encoder's, if they are at hand.
        """
        rules = self._rules(settings, cap)
        hints = self._no_hints
        if given.matches is not None:
            hints = hints._replace(labels=given.matches.labels, weights=given.matches.shares)
        given.advice = given.advice or self._adviser(given.inputs, given.breaks)
        if given.advice is not None:
            hints = given.advice.added_to(hints)
        return Search(
            self.memory,
            self.grammar,
            self.encoder(given.inputs) if vectors is None else vectors,
            self._constraints(given),
            hints,
            rules._replace(cap=np.inf) if with_rivals else rules,
            k=settings.k,
            skip_forced=not (cap or with_rivals),
            with_rivals=with_rivals,
        )

    def calibration_features(self, search: Search, inputs: Inputs) -> np.ndarray:
        features = np.empty((len(inputs), PRIOR.shape[1]), np.float32)
        _, nodes, margins = search.decoded
        rare = self.encoder.is_rare(inputs)
        find_features(margins, self.encoder.scale, search.listed.costs[nodes], inputs.runs, rare, features)
        return features

    def prediction(self, search: Search, given: DecoderInput) -> Prediction:
        confidence = probabilities(self.calibration, self.calibration_features(search, given.inputs))
        if given.advice and given.advice.drafts is not None:  # An arc is judged like a span of labels.
            offsets = offsets_of(search.decoded.labels, self.names)
            features = attachment_features(offsets, given.advice.drafts, confidence[0])
            confidence[0] = np.where(confidence[0] < 1, probabilities(self.calibration, features)[1], 1)
        denied = np.zeros(len(given.breaks), bool)
        denied[self._said_to_be_outside(given.matches, BY_DENIAL)] = True
        denied[list(self._required(given))] = True
        listed = given.advice.listed if given.advice else {}
        return Prediction(self.names, search.decoded.labels, confidence[0], confidence[1], denied, listed)

    def records(
        self, inputs: Inputs, labels: Sequence[str | None], tokens: Tokens, ids: Sequence[int]
    ) -> Records:
        """What there is to store of these examples."""
        records = make_records(number_labels(labels, self.names), tokens.starts, tokens.breaks, ids)
        return replace(records, vectors=self.encoder(inputs).astype(self.encoder.dtype))[records.alive]


def number_labels(labels: Sequence[str | None], names: Sequence[str]) -> np.ndarray:
    numbers: dict[str | None, int] = {name: label for label, name in enumerate(names)}
    numbers[None] = -1
    return np.fromiter(map(numbers.__getitem__, labels), np.int16, len(labels))


def make_records(labels: np.ndarray, starts: np.ndarray, breaks: np.ndarray, ids: Sequence[int]) -> Records:
    """A row for every word, labelled or not, with no vectors yet."""
    lengths = np.diff(starts)
    opens = breaks == BREAK
    before = np.roll(labels, 1)
    previous = np.where(opens, AT_START, np.where(before < 0, AT_UNKNOWN, before))
    return Records(
        vectors=np.empty((len(labels), 0), np.int8),
        labels=labels,
        previous=previous.astype(np.int16),
        ends=np.roll(opens, -1),
        alive=labels >= 0,
        example=np.repeat(np.array(ids, np.int64), lengths),
        position=(np.arange(len(labels)) - np.repeat(starts[:-1], lengths)).astype(np.int32),
    )
