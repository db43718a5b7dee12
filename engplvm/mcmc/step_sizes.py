"""Step sizes that adapt in warm-up, by Robbins-Monro steps toward a target acceptance rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

from engplvm.mcmc.operators import P

_FIRST_SIZE = 0.2
_LARGEST_SIZE = 3.0


@dataclass(frozen=True)
class Move:
    operator: Callable[..., tuple[Any, float]]
    target_acceptance: float


@dataclass
class StepSizes:
    """One for each kind of move in a chain, by name."""

    sizes: dict[str, float] = field(default_factory=dict)
    accepted: dict[str, float] = field(default_factory=dict)  # after warm-up, like `proposed`
    proposed: dict[str, int] = field(default_factory=dict)
    gain: float = 0.0

    def schedule(self, iteration: int, warmup: int) -> None:
        """The gain fades to nothing at the end of warm-up, so the last size is a settled one."""
        left = max(warmup - iteration, 0) / max(warmup, 1)
        self.gain = 1.5 * (iteration + 3) ** -0.6 * min(1, 4 * left)

    def size(self, name: str) -> float:
        return self.sizes.setdefault(name, _FIRST_SIZE)

    def apply(
        self, name: str, move: Move, point: P, rng: Generator, stretch: float = 1, **options: Any
    ) -> P:
        size = self.size(name)
        point, acceptance = move.operator(point, stretch * size, rng, **options)
        if self.gain:
            factor = math.exp(self.gain * (acceptance - move.target_acceptance))
            self.sizes[name] = min(size * factor, _LARGEST_SIZE)
        else:
            self.accepted[name] = self.accepted.get(name, 0) + acceptance
            self.proposed[name] = self.proposed.get(name, 0) + 1
        return point
