"""A metric and a memory: all that it takes to decode one label sequence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..encoding.encoder import Encoder
from ..encoding.inputs import Inputs
from ..search.forest import NO_BUDGET
from ..search.grammar import Grammar
from ..search.memory import Memory
from ..search.records import AT_START, AT_UNKNOWN, Records
from ..search.search import Search
from ..search.shortlist import BREAK, DISOBEDIENT, EMPTY, NO_BREAK, Constraints
from ..search.stores import Rules
from ..search.twins import NO_TWINS, TwinIndex
from ..targets.base import FOREIGN, Prediction, Preset, Scheme
from .calibration import CAP, PRIOR, find_signs, probabilities
from .few_shot import SPARSE, TOLL, scarcity
from .settings import Settings

# Many labels make thin edges, whose costs the rough pass foresees less well, so the beam widens with them.
BEAMS = {20: 0.35, 50: 0.52}
SLACK, NOVELTY = 1.5, 1.4  # See `Rules`.
BOUNDARY_COST = 0.1
FORBIDDEN = 1e6  # Times the metric's scale: dearer than any path that does without.


@dataclass
class Question:
    """Sequences to decode, laid end to end."""

    inputs: Inputs
    starts: np.ndarray
    breaks: np.ndarray  # See `Constraints`.
    presets: Mapping[int, Preset] = field(default_factory=dict)
    lessons: Mapping[int, int] = field(default_factory=dict)


@dataclass
class Layer:
    scheme: Scheme
    encoder: Encoder
    names: list[str]  # A label is an index of this list, which only grows.
    memory: Memory
    calibration: np.ndarray

    def changed(self) -> None:
        """Call after any change to the names or the memory."""
        for name in "grammar", "twins", "default_menu", "numbers", "scarce", "tolls", "beam":
            vars(self).pop(name, None)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.names)}

    @cached_property
    def grammar(self) -> Grammar:
        moves = ((a, label, b) for label, name in enumerate(self.names) for a, b in self.scheme.moves(name))
        return Grammar.create(moves, 0, self.scheme.final)

    @cached_property
    def twins(self) -> TwinIndex:
        return TwinIndex(self.memory)

    @cached_property
    def beam(self) -> float:
        n_labels = np.count_nonzero(self.memory.stores.sizes)
        return self.scheme.beam or float(np.interp(n_labels, list(BEAMS), list(BEAMS.values())))

    @cached_property
    def scarce(self) -> float:
        return scarcity(self.scheme, self.names, self.memory.stores.sizes) if self.encoder.learned else 0.0

    @cached_property
    def tolls(self) -> np.ndarray:
        return TOLL * self.scarce * np.array(list(map(self.scheme.opens, self.names)), np.float64)

    @cached_property
    def default_menu(self) -> np.ndarray:
        menu = np.where(self.memory.stores.sizes, self.tolls, EMPTY)
        if self.scheme.background:  # Where no span fits, say nothing rather than invent one.
            menu[self.numbers[self.scheme.background]] /= 4
        menu[self.numbers[FOREIGN]] = np.inf
        return menu

    @property
    def living_names(self) -> list[str]:
        return [self.names[label] for label in np.flatnonzero(self.memory.stores.sizes)]

    def _constraints(self, question: Question) -> Constraints:
        """Presets outrank lessons, and both give way where they would leave no legal path."""
        choices = np.zeros(len(question.breaks), np.int32)
        if not question.presets and not question.lessons:
            return Constraints(question.starts, question.breaks, choices, self.default_menu[None])
        breaks, menus, made = question.breaks.copy(), [self.default_menu], {}
        for word in {*question.presets, *question.lessons}:
            preset, lesson = key = question.presets.get(word), question.lessons.get(word)
            if key not in made:
                menu, inside = self.default_menu.copy(), False
                if lesson is not None:
                    menu += DISOBEDIENT * (np.arange(len(menu)) != lesson)
                if preset is not None:
                    options = {preset} if isinstance(preset, str) else preset
                    allowed = [self.numbers[name] for name in options if name in self.numbers]
                    menu[self.numbers[FOREIGN]] = np.inf if allowed else 0
                    menu += (
                        1e3 * DISOBEDIENT * ~np.isin(np.arange(len(menu)), allowed or [self.numbers[FOREIGN]])
                    )
                    inside = isinstance(preset, str) and all(
                        origin for origin, _ in self.scheme.moves(preset)
                    )
                made[key] = len(menus), inside
                menus.append(menu)
            choices[word], inside = made[key]
            if inside:  # The user's own entity may cross a sentence boundary.
                breaks[word] = NO_BREAK
        breaks[question.starts[question.starts < len(breaks)]] = BREAK
        return Constraints(question.starts, breaks, choices, np.array(menus))

    def _rules(self, settings: Settings, cap: float | None) -> Rules:
        scale, strict = self.encoder.scale, settings.unseen_cost is None
        exact = settings.exact or strict or cap is not None or not self.memory.clustered
        return Rules(
            unseen=FORBIDDEN * scale if settings.unseen_cost is None else float(settings.unseen_cost),
            # The published algorithm knows one sequence, so in strict mode a break is a last resort too.
            boundary=(FORBIDDEN / 1000 if strict else BOUNDARY_COST * self.encoder.learned) * scale,
            tolls=self.tolls,
            sparse=0 if strict else round(SPARSE * self.scarce),
            beam=EMPTY / 8 if exact else self.beam,
            cap=(cap or CAP) * scale,
            slack=1.0 if exact else SLACK,
            budget=NO_BUDGET if exact else self.scheme.budget,
            novelty=0.0 if strict else NOVELTY,
        )

    def search(self, question: Question, settings: Settings, *, cap: float | None = None) -> Search:
        """With a cap, the search is exact and measures every edge that lies within it."""
        vectors, twins = self.encoder(question.inputs), NO_TWINS
        if len(self.twins.records):
            twins = self.twins.find(self.encoder.identities(question.inputs)[0], vectors)
        given, rules = self._constraints(question), self._rules(settings, cap)
        return Search(
            self.memory, self.grammar, vectors, given, rules, k=settings.k, twins=twins, thrifty=not cap
        )

    def signs(self, search: Search, inputs: Inputs) -> np.ndarray:
        terms, (labels, _, margins) = np.empty((len(inputs), PRIOR.shape[1]), np.float32), search.decoded
        rare = self.encoder.identities(inputs)[1]
        find_signs(labels, margins, self.encoder.scale, search.rough, inputs.runs, rare, terms)
        return terms

    def prediction(self, search: Search, inputs: Inputs) -> Prediction:
        confidence = probabilities(self.calibration, self.signs(search, inputs))
        return Prediction(self.names, search.decoded.labels, *confidence)


def number_labels(labels: Sequence[str | None], names: Sequence[str]) -> np.ndarray:
    numbers: dict[str | None, int] = {name: label for label, name in enumerate(names)}
    numbers[None] = -1
    return np.fromiter(map(numbers.__getitem__, labels), np.int16, len(labels))


def make_records(labels: np.ndarray, starts: np.ndarray, breaks: np.ndarray, ids: Sequence[int]) -> Records:
    """A row for every word, labelled or not, with no vectors yet."""
    n, lengths, opens = len(labels), np.diff(starts), breaks == BREAK
    previous = np.where(opens, AT_START, np.where(np.roll(labels, 1) < 0, AT_UNKNOWN, np.roll(labels, 1)))
    return Records(
        vectors=np.empty((n, 0), np.int8),
        labels=labels,
        previous=previous.astype(np.int16),
        ends=np.roll(opens, -1),
        sequence=np.repeat(np.array(ids, np.int64), lengths),
        position=(np.arange(n) - np.repeat(starts[:-1], lengths)).astype(np.int32),
        identity=np.zeros(n, np.uint32),
        alive=labels >= 0,
    )
