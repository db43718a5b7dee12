"""Kernels with unit signal, on points in lengthscale units, with their gradients.

`kernel(x [P, Q], z [M, Q], shape)` gives the covariances [P, M], or the variances [P] if z is
None, and a function that pulls a gradient of those back to (x, z, shape).
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernel_names import parse_name
from engplvm.numerics.fast_exp import compiled, exp, exp_in_place

Pull = Callable[[Array], tuple[Any, Any, Array]]
Evaluated = tuple[Array, Pull]
Profile = Callable[[Array, Array], tuple[Array, Array, Array | None]]

_NO_SHAPE = np.zeros(0)
_TOUCHING = 1e-12  # a squared distance this small is rounding error


class Kernel(Protocol):
    @property
    def initial_shape(self) -> tuple[float, ...]: ...

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated: ...


def squared_distances(x: Array, z: Array) -> Array:
    """[P, M], as one matrix product. Rounding may leave an entry just below 0."""
    left, right = np.ones((len(x), x.shape[1] + 2)), np.ones((len(z), x.shape[1] + 2))
    left[:, 2:], left[:, 0] = x, np.einsum("pq,pq->p", x, x)
    right[:, 2:], right[:, 1] = -2 * z, np.einsum("mq,mq->m", z, z)
    return left @ right.T


# A profile maps r² to k(r²), -2 dk/dr², and dk/dshape. It may overwrite r².


def _rbf(r2: Array, _shape: Array) -> tuple[Array, Array, None]:
    """k = exp(-r² / 2)."""
    r2 *= -0.5
    return exp_in_place(r2), r2, None


@compiled
def _matern_each(r2: Array, decline: Array, order: int) -> None:
    for i in range(r2.size):
        r = np.sqrt(order * max(r2[i], 0.0))
        decay = exp(-r)
        if order == 5:
            r2[i], decline[i] = (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay
        elif order == 3:
            r2[i], decline[i] = (1 + r) * decay, 3 * decay
        else:
            apart = r2[i] > _TOUCHING
            r2[i], decline[i] = (decay if apart else 1.0), (decay / r if apart else 0.0)


def _matern(order: int, r2: Array, _shape: Array) -> tuple[Array, Array, None]:
    """Smoothness ν = order / 2. The exponential kernel, exp(-r), is order 1."""
    decline = np.empty_like(r2)
    _matern_each(r2.ravel(), decline.ravel(), order)
    return r2, decline, None


def _rational_quadratic(r2: Array, shape: Array) -> tuple[Array, Array, Array]:
    """k = (1 + r² / 2α)^-α."""
    alpha = np.exp(shape[0])
    base = 1 + r2 / (2 * alpha)
    log_base = np.log(base)
    k = exp_in_place(-alpha * log_base)
    return k, k / base, alpha * k * (1 - 1 / base - log_base)


@dataclass(frozen=True)
class Radial:
    profile: Profile
    initial_shape: tuple[float, ...] = ()

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        if z is None:
            return np.ones(len(x)), lambda _: (0.0, 0.0, np.zeros(len(shape)))
        k, decline, by_shape = self.profile(squared_distances(x, z), shape)

        def pull(gradient: Array) -> tuple[Array, Array, Array]:
            weights = gradient * decline
            to_x = weights @ np.column_stack([z, np.ones(len(z))])
            to_z = weights.T @ np.column_stack([x, np.ones(len(x))])
            return (
                to_x[:, :-1] - to_x[:, -1:] * x,
                to_z[:, :-1] - to_z[:, -1:] * z,
                _NO_SHAPE if by_shape is None else np.array([np.vdot(gradient, by_shape)]),
            )

        return k, pull


class Linear:
    """k = x·z."""

    initial_shape = ()

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        if z is None:
            return np.sum(x * x, axis=1), lambda g: (2 * g[:, None] * x, 0.0, _NO_SHAPE)
        return x @ z.T, lambda g: (g @ z, g.T @ x, _NO_SHAPE)


class Periodic:
    """k = exp(-2ρ² Σ sin²((x - z) / 2ρ)): an RBF on each axis wound round a circle of radius ρ."""

    initial_shape = (0.0,)

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        if z is None:
            return Radial(_rbf)(x, z, shape)
        radius = np.exp(shape[0])
        wound = [radius * np.hstack([np.cos(p / radius), np.sin(p / radius)]) for p in (x, z)]
        k, pull_wound = Radial(_rbf)(wound[0], wound[1], _NO_SHAPE)

        def pull(gradient: Array) -> tuple[Array, Array, Array]:
            to_points, to_shape = [], 0.0
            for points, circle, to_circle in zip((x, z), wound, pull_wound(gradient), strict=False):
                (cos, sin), (to_cos, to_sin) = np.hsplit(circle, 2), np.hsplit(to_circle, 2)
                to_points.append((to_sin * cos - to_cos * sin) / radius)
                to_shape += np.vdot(to_circle, circle) - np.vdot(to_points[-1], points)
            return to_points[0], to_points[1], np.array([to_shape])

        return k, pull


@dataclass(frozen=True)
class Combined:
    """first(x, z) × second(x / s, z / s), or first + w × second if it is a sum.

    The shape is the first's, then the second's, then log s, then log w for a sum.
    """

    first: Kernel
    second: Kernel
    is_sum: bool

    @property
    def initial_shape(self) -> tuple[float, ...]:
        own = (0.5, -1.0) if self.is_sum else (0.5,)
        return (*self.first.initial_shape, *self.second.initial_shape, *own)

    def split(self, shape: Array) -> list[Array]:
        sizes = [len(self.first.initial_shape), len(self.second.initial_shape)]
        return np.split(shape, np.cumsum(sizes))

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        first_shape, second_shape, own = self.split(shape)
        stretch, weight = np.exp(own[0]), np.exp(own[-1])
        a, pull_a = self.first(x, z, first_shape)
        b, pull_b = self.second(x / stretch, None if z is None else z / stretch, second_shape)

        def pull(gradient: Array) -> tuple[Array, Array, Array]:
            a_x, a_z, a_shape = pull_a(gradient if self.is_sum else gradient * b)
            b_x, b_z, b_shape = pull_b(gradient * (weight if self.is_sum else a))
            to_own = [-(np.sum(b_x * x) + (0 if z is None else np.sum(b_z * z))) / stretch]
            if self.is_sum:
                to_own.append(weight * np.vdot(gradient, b))
            return a_x + b_x / stretch, a_z + b_z / stretch, np.r_[a_shape, b_shape, to_own]

        return (a + weight * b if self.is_sum else a * b), pull


BASE: dict[str, Kernel] = {
    "rbf": Radial(_rbf),
    "matern52": Radial(functools.partial(_matern, 5)),
    "matern32": Radial(functools.partial(_matern, 3)),
    "exponential": Radial(functools.partial(_matern, 1)),
    "rational_quadratic": Radial(_rational_quadratic, (0.5,)),
    "periodic": Periodic(),
    "linear": Linear(),
}


@functools.cache
def kernel_named(name: str) -> Kernel:
    def combine(parts: list[Kernel], is_sum: bool) -> Kernel:
        return functools.reduce(lambda first, second: Combined(first, second, is_sum), parts)

    return combine([combine([BASE[f] for f in term], False) for term in parse_name(name)], True)
