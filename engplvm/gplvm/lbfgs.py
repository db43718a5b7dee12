"""L-BFGS whose variables are rescaled at every step.

SciPy's must restart, and forget its curvature, to change scales, and at 20,000 variables its own
step costs a third as much as the bound.
"""

from collections.abc import Callable

import numba
import numpy as np

from engplvm.arrays import Array

# The value to maximise, its gradient, and each variable's squared scale.
Objective = Callable[[Array], tuple[float, Array, Array]]

MEMORY = 12
_PATIENCE = 20
_LONGEST_STEP = 3.0


@numba.njit(cache=True, fastmath=True)
def _direction(gradient: Array, scales: Array, steps: Array, falls: Array, taken: int) -> Array:
    """The two-loop recursion, over ring buffers of steps and gradient falls, with s·y = 1."""
    direction, memory = gradient.copy(), len(steps)
    kept = min(taken, memory)
    alphas = np.empty(kept)
    for age in range(kept):
        slot = (taken - 1 - age) % memory
        alphas[age] = _dot(steps[slot], direction)
        _add(direction, -alphas[age], falls[slot])
    direction *= scales
    for age in range(kept - 1, -1, -1):
        slot = (taken - 1 - age) % memory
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
    objective: Objective, point: Array, evaluations: int, tolerance: float
) -> tuple[Array, int, bool]:
    """The best point, the evaluations spent, and whether 20 steps gained less than `tolerance`."""
    value, gradient, scales = objective(point)
    if not np.isfinite(value):
        raise FloatingPointError("The bound is not finite at the start.")
    steps, falls = np.empty((2, MEMORY, len(point)))
    history, taken, spent = [value], 0, 1
    gain = min(1.0, 1 / np.max(np.abs(gradient) * np.sqrt(scales), initial=1e-300))
    while spent < evaluations:
        direction = _direction(gradient, gain * scales, steps, falls, taken)
        slope = gradient @ direction
        length = min(1.0, _LONGEST_STEP / np.max(np.abs(direction), initial=1e-300))
        for _ in range(min(10, evaluations - spent)):
            trial, trial_gradient, trial_scales = objective(point + length * direction)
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
        step, fall = length * direction, gradient - trial_gradient
        point, value, gradient, scales = point + step, trial, trial_gradient, trial_scales
        curvature, size = step @ fall, fall @ (scales * fall)
        if curvature > 1e-12 * size > 0:
            steps[taken % MEMORY] = step / np.sqrt(curvature)
            falls[taken % MEMORY] = fall / np.sqrt(curvature)
            gain, taken = curvature / size, taken + 1
        else:
            gain *= 2
        history.append(value)
        if len(history) > _PATIENCE and value - history[-1 - _PATIENCE] < tolerance:
            return point, spent, True
    return point, spent, False
