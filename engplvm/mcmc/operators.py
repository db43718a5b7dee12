"""Transition operators. Each is written once, and moves latents or parameters alike.

An operator takes a point, a step size and a generator. It returns the next point and the
probability with which it accepted its proposal.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.random import Generator

from engplvm.arrays import Array
from engplvm.mcmc.algebra import divide, half_log_determinant, multiply, solve
from engplvm.numerics.hmc import leapfrog

MAX_LEAPFROG_STEPS = 10


class Point(Protocol):
    """A position under some target. It works out only what an operator asks for."""

    @property
    def position(self) -> Array: ...

    def moved(self, position: Array) -> Self: ...

    @property
    def log_density(self) -> float: ...

    @property
    def gradient(self) -> Array:
        """Only steers proposals, so any fixed function of the position is valid."""


P = TypeVar("P", bound=Point)


def acceptance(current: Point, proposed: Point, log_correction: float) -> float:
    """Metropolis-Hastings. The correction is log q(current | proposed) / q(proposed | current)."""
    log_ratio = proposed.log_density - current.log_density + log_correction
    return math.exp(min(log_ratio, 0)) if math.isfinite(log_ratio) else 0.0


def metropolis(propose: Callable[..., tuple[Any, float]]) -> Callable[..., tuple[Any, float]]:
    """Make an operator of a function that returns a proposed point and its log correction."""

    @functools.wraps(propose)
    def operator(point: P, size: float, rng: Generator, **options: Any) -> tuple[P, float]:
        try:
            proposed, log_correction = propose(point, size, rng, **options)
            probability = acceptance(point, proposed, log_correction)
        except np.linalg.LinAlgError:  # thrown so far out that the density is nil
            return point, 0.0
        return (proposed if rng.random() < probability else point), probability

    return operator


@metropolis
def random_walk(point: P, size: float, rng: Generator) -> tuple[P, float]:
    return point.moved(point.position + size * rng.normal(size=len(point.position))), 0.0


@metropolis
def autoregressive(point: P, size: float, rng: Generator) -> tuple[P, float]:
    """x' = √(1 - α²) x + α z, which leaves a standard normal prior unchanged."""
    size = min(size, 1.0)
    here = point.position
    there = math.sqrt(1 - size**2) * here + size * rng.normal(size=len(here))
    return point.moved(there), 0.5 * (there @ there - here @ here)


class Motion:
    """How HMC's standard normal momentum and its position act on each other: unit mass."""

    def force(self, point: Point) -> Array:
        return point.gradient

    def drift(self, position: Array, momentum: Array, time: float) -> tuple[Array, Array]:
        return position + time * momentum, momentum


class WithMass(Motion):
    """For the mass matrix L Lᵀ."""

    def __init__(self, factor: Array) -> None:
        self.factor = factor

    def force(self, point: Point) -> Array:
        return divide(self.factor, point.gradient)

    def drift(self, position: Array, momentum: Array, time: float) -> tuple[Array, Array]:
        return position + time * divide(self.factor, momentum, transposed=True), momentum


@metropolis
def hmc(
    point: P, size: float, rng: Generator, motion: Motion | None = None, steps: int | None = None
) -> tuple[P, float]:
    motion = motion or Motion()
    steps = steps or int(rng.integers(MAX_LEAPFROG_STEPS)) + 1
    first = rng.normal(size=len(point.position))
    point, momentum = leapfrog(
        point,
        point.position,
        first,
        size,
        steps,
        point_at=point.moved,
        force=motion.force,
        drift=motion.drift,
    )
    return point, 0.5 * (first @ first - momentum @ momentum)


@metropolis
def smmala(point: Any, size: float, rng: Generator) -> tuple[Any, float]:
    """Simplified manifold MALA, for points that have the lower factor of a metric."""

    def centre(start: Any) -> Array:
        return start.position + size**2 / 2 * solve(start.metric_factor, start.gradient)

    def log_proposal(start: Any, end: Any) -> float:
        normals = multiply(start.metric_factor, end.position - centre(start), True) / size
        return half_log_determinant(start.metric_factor) - 0.5 * normals @ normals

    spread = divide(point.metric_factor, rng.normal(size=len(point.position)), transposed=True)
    proposed = point.moved(centre(point) + size * spread)
    return proposed, log_proposal(proposed, point) - log_proposal(point, proposed)


def elliptical_slice(point: Any, size: float, rng: Generator) -> tuple[Any, float]:
    """For points with a standard normal prior and a log likelihood. It needs no step size."""
    other = rng.normal(size=len(point.position))
    threshold = slice_level(point.log_likelihood, rng)
    angle = rng.uniform(0, 2 * math.pi)
    low, high = angle - 2 * math.pi, angle
    while True:
        proposed = point.moved(math.cos(angle) * point.position + math.sin(angle) * other)
        if proposed.log_likelihood >= threshold or high - low < 1e-12:
            return proposed, 1.0
        low, high = (angle, high) if angle < 0 else (low, angle)
        angle = rng.uniform(low, high)


def slice_level(log_likelihood: float, rng: Generator) -> float:
    return log_likelihood - rng.exponential()
