"""L-BFGS with a fresh preconditioner at every step.

SciPy's must restart, and forget its curvature, to change scales, and at 20,000 variables its own
step costs a third as much as the bound.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numba
import numpy as np

from engplvm.arrays import Array
from engplvm.numerics.fast_exp import summing

# The value to maximise, its gradient, and the place to tell the preconditioner of.
Objective = Callable[[Array], tuple[float, Array, Any]]

MEMORY = 20
_PATIENCE = 20
_LONGEST_STEP = 3.0


class Preconditioner(Protocol):
    """A rough inverse of the objective's curvature."""

    def __call__(self, gradient: Array) -> Array: ...

    def move_to(self, place: Any) -> None: ...

    def learn(self, step: Array, fall: Array) -> None: ...


# The two-loop recursion, over ring buffers of steps and gradient falls, with s·y = 1.


@summing
def _first_loop(gradient: Array, steps: Array, falls: Array, taken: int) -> tuple[Array, Array]:
    rest, alphas = gradient.copy(), np.empty(min(taken, len(steps)))
    for age in range(len(alphas)):
        slot = (taken - 1 - age) % len(steps)
        alphas[age] = _dot(steps[slot], rest)
        _add(rest, -alphas[age], falls[slot])
    return rest, alphas


@summing
def _second_loop(direction: Array, alphas: Array, steps: Array, falls: Array, taken: int) -> Array:
    for age in range(len(alphas) - 1, -1, -1):
        slot = (taken - 1 - age) % len(steps)
        _add(direction, alphas[age] - _dot(falls[slot], direction), steps[slot])
    return direction


@numba.njit(inline="always")
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@numba.njit(inline="always")
def _add(target: Array, factor: float, a: Array) -> None:
    for i in range(a.size):
        target[i] += factor * a[i]


def maximise(
    objective: Objective,
    precondition: Preconditioner,
    point: Array,
    evaluations: int,
    tolerance: float,
) -> tuple[Array, int, bool]:
    """The best point, the evaluations spent, and whether 20 steps gained less than `tolerance`."""
    value, gradient, place = objective(point)
    if not np.isfinite(value):
        raise FloatingPointError("The bound is not finite at the start.")
    precondition.move_to(place)
    steps, falls = np.empty((2, MEMORY, len(point)), np.float32)  # reading them is the cost
    history, taken, spent = [value], 0, 1
    gain = min(1.0, np.max(np.abs(gradient * precondition(gradient)), initial=1e-300) ** -0.5)
    while spent < evaluations:
        rest, alphas = _first_loop(gradient, steps, falls, taken)
        direction = _second_loop(gain * precondition(rest), alphas, steps, falls, taken)
        slope = float(gradient @ direction)
        length = min(1.0, _LONGEST_STEP / (float(np.abs(direction).max()) + 1e-300))
        for _ in range(min(10, evaluations - spent)):
            step = length * direction
            trial, trial_gradient, place = objective(moved := point + step)
            spent += 1
            if trial >= value + 1e-4 * length * slope:
                break
            shortfall = value + length * slope - trial
            length *= min(0.5, max(0.1, 0.5 * length * slope / shortfall))
        else:
            if not taken:
                return point, spent, spent < evaluations
            taken = 0
            continue
        fall = gradient - trial_gradient
        point, value, gradient = moved, trial, trial_gradient
        precondition.move_to(place)
        curvature, size = step @ fall, fall @ precondition(fall)
        if curvature > 1e-12 * size > 0:
            step, fall = step * curvature**-0.5, fall * curvature**-0.5
            steps[taken % MEMORY], falls[taken % MEMORY] = step, fall
            precondition.learn(step, fall)
            gain, taken = curvature / size, taken + 1
        else:
            gain *= 2
        history.append(value)
        if len(history) > _PATIENCE and value - history[-1 - _PATIENCE] < tolerance:
            return point, spent, True
    return point, spent, False
