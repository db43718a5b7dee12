"""L-BFGS with a fresh preconditioner at every step.

SciPy's must restart, and forget its curvature, to change scales, and at 20,000 variables its own
step costs a third as much as the bound.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy.linalg.blas import idamax

from engplvm.arrays import Array
from engplvm.numerics.fast_exp import filling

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


class Climber:
    """It keeps its place and the curvature that it has learned, so a like objective can follow."""

    def __init__(self, precondition: Preconditioner, point: Array) -> None:
        self.precondition, self.point, self.spent = precondition, point, 0
        # Ring buffers of steps and gradient falls, with s·y = 1. Reading them is the cost.
        self._steps, self._falls = np.empty((2, MEMORY, len(point)), np.float32)
        self._taken, self._gain = 0, 1.0

    def maximise(self, objective: Objective, until: int, tolerance: float) -> bool:
        """Go on until so many evaluations are spent in all. It is True if it converges first.

        That is when 20 steps gain less than `tolerance`.
        """
        value, gradient, place = objective(self.point)
        self.spent += 1
        if not np.isfinite(value):
            raise FloatingPointError("The bound is not finite at the start.")
        self.precondition.move_to(place)
        if not self._taken:
            steepest = np.max(np.abs(gradient * self.precondition(gradient)), initial=1e-300)
            self._gain = min(1.0, steepest**-0.5)
        history = [value]
        while self.spent < until:
            direction = self._direction(gradient)
            slope = float(gradient.dot(direction))
            length = min(1.0, _LONGEST_STEP / (abs(direction[idamax(direction)]) + 1e-300))
            for _ in range(min(10, until - self.spent)):
                step = length * direction
                trial, trial_gradient, place = objective(moved := self.point + step)
                self.spent += 1
                if trial >= value + 1e-4 * length * slope:
                    break
                shortfall = value + length * slope - trial
                length *= min(0.5, max(0.1, 0.5 * length * slope / shortfall))
            else:
                if not self._taken or self.spent == until:
                    return self.spent < until
                self._taken = 0
                continue
            self.precondition.move_to(place)
            self._remember(step, gradient - trial_gradient)
            self.point, value, gradient = moved, trial, trial_gradient
            history.append(value)
            if len(history) > _PATIENCE and value - history[-1 - _PATIENCE] < tolerance:
                return True
        return False

    def _direction(self, gradient: Array) -> Array:
        """The two-loop recursion."""
        rest, shares, count = gradient.copy(), np.zeros(MEMORY), min(self._taken, MEMORY)
        _sweep(rest, self._steps, self._falls, shares, self._taken - 1, -1, count)
        direction = self.precondition(rest)
        direction *= self._gain
        _sweep(direction, self._falls, self._steps, shares, self._taken - count, 1, count)
        return direction

    def _remember(self, step: Array, fall: Array) -> None:
        curvature, size = float(step.dot(fall)), float(fall.dot(self.precondition(fall)))
        if curvature > 1e-12 * size > 0:
            step *= curvature**-0.5
            fall *= curvature**-0.5
            self._steps[self._taken % MEMORY], self._falls[self._taken % MEMORY] = step, fall
            self.precondition.learn(step, fall)
            self._gain, self._taken = curvature / size, self._taken + 1
        else:
            self._gain *= 2


@filling
def _sweep(
    vector: Array, measures: Array, moves: Array, shares: Array, first: int, by: int, count: int
) -> None:
    """Either loop of the recursion. The first starts with shares of 0, and leaves the second's."""
    for age in range(count):
        slot = (first + by * age) % MEMORY
        excess = 0.0
        for i in range(len(vector)):
            excess += measures[slot, i] * vector[i]
        excess -= shares[slot]
        shares[slot] = excess
        for i in range(len(vector)):
            vector[i] -= excess * moves[slot, i]
