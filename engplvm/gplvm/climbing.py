"""Gauss-Newton for many rows at once, in which each has its own step size and stops on its own."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

import numpy as np

from engplvm.arrays import Array

_SMALL_GAIN, _SAFE_GAIN = 0.02, 0.25  # nats
_QUICK_FALL = 10


class Linearised(Protocol):
    """A named tuple of arrays with one entry a row, such as these."""

    @property
    def mean(self) -> Array: ...  # [N, Q], where each row stands
    @property
    def precision(self) -> Array: ...  # [N, Q, Q]
    @property
    def log_joint(self) -> Array: ...  # [N]
    @property
    def gradient(self) -> Array: ...  # [N, Q]
    def __iter__(self) -> Iterator[Array]: ...


State = TypeVar("State", bound=Linearised)


def climb(
    linearise: Callable[[Array, Array | slice], State],
    start: Array,
    steps: int,
    longest: float,
    safe: float = 0.0,
) -> State:
    """`linearise(points, rows)` gives the state of those rows at those points.

    A last step that is shorter than `safe` is taken on trust, with no new linearisation.
    """
    state = linearise(start, slice(None))
    rows, size = np.arange(len(start)), np.ones(len(start))
    trusted = np.full(len(start), _SMALL_GAIN)
    for _ in range(steps):
        step = np.linalg.solve(state.precision[rows], state.gradient[rows, :, None])[..., 0]
        lengths = np.linalg.norm(step, axis=1, keepdims=True)
        step *= size[rows, None] / np.maximum(lengths / longest, 1)
        gains = np.einsum("nq,nq->n", step, state.gradient[rows]) / 2
        last = (gains < trusted[rows]) & (lengths[:, 0] < safe) & (size[rows] == 1)
        # Gains that shrink slowly may add up to much.
        trusted[rows] = np.minimum(gains / _QUICK_FALL, _SAFE_GAIN)
        state.mean[rows[last]] += step[last]
        state.log_joint[rows[last]] += gains[last]
        state.gradient[rows[last]] = 0
        promising = (gains > _SMALL_GAIN) & ~last
        rows, step = rows[promising], step[promising]
        if not len(rows):
            break
        trial = linearise(state.mean[rows] + step, rows)
        better = trial.log_joint > state.log_joint[rows]
        for kept, tried in zip(state, trial, strict=True):
            kept[rows[better]] = tried[better]
        size[rows] = np.where(better, np.minimum(1.5 * size[rows], 1), size[rows] / 3)
    return state
