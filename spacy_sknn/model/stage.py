"""A stage: the metric, the stored tokens and the phrase counts for one label sequence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..doc.tokens import Tokens
from ..features.inputs import Inputs
from ..metric.encoder import Encoder
from ..phrases.memory import PhraseMemory
from ..priors.base import Prior
from ..priors.contractions import Contractions
from ..priors.dictionary import DictionaryPrior
from ..priors.document import DocumentPrior
from ..priors.drafts import DraftPrior
from ..priors.lemmas import Lexicon
from ..priors.nesting import NestingPrior
from ..priors.phrases import PhrasePrior
from ..search.memory import Memory, Space
from ..search.records import AT_START, AT_UNKNOWN, Records
from ..search.shortlist import BREAK
from ..targets.base import FOREIGN, Scheme
from ..targets.nesting import has_nesting
from ..transition_parser.drafter import Drafter
from .decoder import Decoder
from .noise import with_noisy_vectors
from .train.few_shot import few_shot_weight


@dataclass(frozen=True)
class Stage:
    """All that has been learned of one label sequence. It never changes."""

    scheme: Scheme
    encoder: Encoder
    names: Sequence[str]  # A label is an index of these.
    memory: Memory
    calibration: np.ndarray
    fitted_sizes: Mapping[str, int]  # How many tokens of each label the metric was trained on.
    phrases: PhraseMemory = field(default_factory=PhraseMemory)
    short_form_rates: Mapping[str, Sequence[float]] = field(default_factory=dict)  # See `short_forms`.
    drafter: Drafter | None = None
    noise_key: bytes | None = None  # For tokens from an older format: see `noise.noise_key`. It is private.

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
        """Store the tokens. records: those of the encoder's main training, then `n_late` others."""
        n_fitted = len(records) - n_late
        memory = Memory.create(Space(encoder.unit, encoder.learned), records, n_fitted, len(names))
        counts = np.bincount(records.labels[records.alive], minlength=len(names))
        sizes = {name: n for name, n in zip(names, counts.tolist(), strict=True) if n}
        return cls(scheme, encoder, names, memory, calibration, sizes)

    def with_names(self, labels: set[str]) -> "Stage":
        """Return the stage with room for these labels too."""
        if not (new := self.scheme.complete(labels) - set(self.names)):
            return self
        names = [*self.names, *sorted(new)]
        return replace(self, names=names, memory=self.memory.added(self.memory.delta.records[:0], len(names)))

    def with_only(self, labels: set[str]) -> "Stage":
        """Return the stage without the labels that no stored token has, except these."""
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
        """Each label's number, by its name."""
        return {name: label for label, name in enumerate(self.names)}

    @property
    def living_names(self) -> set[str]:
        """The labels that a stored token, a lesson's phrase or a term has."""
        return self._stored_names | self.phrases.taught_names

    @property
    def _stored_names(self) -> set[str]:
        return {self.names[label] for label in np.flatnonzero(self.memory.stores.sizes).tolist()}

    @cached_property
    def decoder(self) -> Decoder:
        """What labels new words with this stage."""
        votes = "document" in self.scheme.priors
        nests = "nesting" in self.scheme.priors and has_nesting(self.names)
        rates = self.short_form_rates if self.fitted_sizes else None
        return Decoder(
            self.scheme,
            self.names,
            self.encoder,
            self.memory,
            self.calibration,
            self._few_shot_weight,
            list(self._priors()),
            DocumentPrior(self.scheme, self.names, rates) if votes else None,
            NestingPrior(self.shared_phrases.lessons, self.scheme, self.names) if nests else None,
        )

    @cached_property
    def shared_phrases(self) -> PhraseMemory:
        """The phrase counts that a pipeline holds. Tagging reads no others, so a reload changes no label."""
        return self.phrases.shared(self.scheme.background)

    @cached_property
    def phrase_prior(self) -> PhrasePrior:
        phrases = self.shared_phrases
        stored = self._stored_names
        return PhrasePrior(
            phrases, self.scheme, self.names, stored, self._few_shot_weight, self._spans_stand_alone
        )

    def _spans_stand_alone(self) -> bool:
        """Return whether at least half of the stored spans start a sentence, as those of a list do."""
        edges = self.memory.edges().items()
        votes = (n if a == AT_START else -n for (a, b), n in edges if self.scheme.opens(self.names[b]))
        return sum(votes) >= 0

    @cached_property
    def _few_shot_weight(self) -> float:
        sizes = np.array([self.fitted_sizes.get(name, 0) for name in self.names])
        return few_shot_weight(self.scheme, self.names, sizes) if self.encoder.learned else 0.0

    def _priors(self) -> Iterator[Prior]:
        """Yield the sources of priors that the scheme names, but for the document's, which comes later."""
        wanted = self.scheme.priors
        if "phrases" in wanted:
            yield self.phrase_prior
        if "lemmas" in wanted:
            yield DictionaryPrior(Lexicon(self.names, self.shared_phrases).entries, len(self.names))
        if "contractions" in wanted and (fitting := self.scheme.fitting(self.names)):
            yield DictionaryPrior(Contractions(self.names, self.phrases, fitting).entries, len(self.names))
        if "drafts" in wanted and self.drafter:
            yield DraftPrior(self.drafter, self.names)

    def records(
        self,
        inputs: Inputs,
        labels: Sequence[str | None],
        tokens: Tokens,
        ids: Sequence[int],
        key: bytes | None = None,
    ) -> Records:
        """Encode the labelled words of some examples for storing.

        ids: one for each example. key: see `with_noisy_vectors`.
        """
        records = make_records(self.scheme, self.names, labels, tokens, inputs, ids)
        return with_noisy_vectors(self.encoder, inputs, records, key)[records.alive]


def make_records(
    scheme: Scheme,
    names: Sequence[str],
    labels: Sequence[str | None],
    tokens: Tokens,
    inputs: Inputs,
    ids: Sequence[int],
) -> Records:
    """Return a row for every word, labelled or not, with no vectors yet. A piece has its word's position."""
    numbers: dict[str | None, int] = {name: label for label, name in enumerate(names)}
    numbers[None] = -1
    own = np.fromiter(map(numbers.__getitem__, labels), np.int16, len(labels))
    opens = tokens.breaks == BREAK
    if inputs.read_gaps:  # A short line is stored as a sentence, unless a span goes on past it.
        continues = np.array([*map(scheme.continues, names), False])
        opens[1:] |= (np.diff(inputs.runs) != 0) & ~continues[own[1:]]
    before = np.roll(own, 1)
    previous = np.where(opens, AT_START, np.where(before < 0, AT_UNKNOWN, before))
    lengths = np.diff(tokens.starts)
    return Records(
        vectors=np.empty((len(own), 0), np.int8),
        labels=own,
        previous=previous.astype(np.int16),
        ends=np.roll(opens, -1),
        alive=own >= 0,
        example=np.repeat(np.array(ids, np.int64), lengths),
        position=(tokens.owners - np.repeat(tokens.whole.starts[:-1], lengths)).astype(np.int32),
    )
