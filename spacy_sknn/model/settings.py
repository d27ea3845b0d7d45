"""A component's settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ..metric.metric import MAX_WIDTH

MAX_K = 100


@dataclass(frozen=True)
class Settings:
    """The settings that all targets share. Creating them validates them."""

    features: list[dict[str, Any]]
    upstream: str | None
    learn_metric: bool
    width: int | None
    epochs: int | None
    k: int
    exact: bool
    unseen_cost: float | None
    overwrite: bool
    seed: int
    n_threads: int
    keep_text: bool
    large: bool = False

    def __post_init__(self) -> None:
        """Raise ValueError for a bad setting, and turn each feature source into a table with its name."""
        for name in "learn_metric", "large", "exact", "overwrite", "keep_text":
            self._require(name, isinstance(getattr(self, name), bool), "true or false")
        limits = {"k": (1, MAX_K), "seed": (0, 2**63 - 1), "n_threads": (1, 1024)}
        optional = {"width": (2, MAX_WIDTH), "epochs": (1, 10_000)}
        for name, (low, high) in (limits | optional).items():
            value = getattr(self, name)
            valid = (type(value) is int and low <= value <= high) or (value is None and name in optional)
            self._require(name, valid, f"a whole number from {low} to {high}")
        cost = self.unseen_cost
        valid = cost is None or (
            isinstance(cost, Real) and not isinstance(cost, bool) and 0 <= cost < math.inf
        )
        self._require("unseen_cost", valid, "a number from 0 up, or null to forbid unseen transitions")
        self._require("upstream", isinstance(self.upstream, str | None), "a component's name")
        wanted = (
            'a list of different sources, each a name or a table such as {"name": "my_source", "size": 3}'
        )
        self._require("features", isinstance(self.features, list | tuple) and len(self.features) > 0, wanted)
        specs = [dict(spec) if isinstance(spec, Mapping) else {"name": spec} for spec in self.features]
        valid = all(isinstance(spec.get("name"), str) and specs.count(spec) == 1 for spec in specs)
        self._require("features", valid, wanted)
        object.__setattr__(self, "features", specs)

    def _require(self, name: str, valid: bool, wanted: str) -> None:
        if not valid:
            raise ValueError(f"the setting {name} must be {wanted}, not {getattr(self, name)!r}.")
