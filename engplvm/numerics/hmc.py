"""The leapfrog integrator of Hamiltonian Monte Carlo."""

import math
from collections.abc import Callable
from typing import TypeVar

from engplvm.arrays import Array

Point = TypeVar("Point")  # whatever the target works out at a position


def leapfrog(
    point: Point,
    position: Array,
    momentum: Array,
    size: float,
    steps: int,
    *,
    point_at: Callable[[Array], Point],
    force: Callable[[Point], Array],
    drift: Callable[[Array, Array, float], tuple[Array, Array]],
) -> tuple[Point, Array]:
    """The last point and momentum. `drift` follows exactly the motion that `force` leaves out."""
    momentum = momentum + size / 2 * force(point)
    for remaining in reversed(range(steps)):
        position, momentum = drift(position, momentum, size)
        point = point_at(position)
        momentum = momentum + (size if remaining else size / 2) * force(point)
    return point, momentum


def swing(position: Array, momentum: Array, time: float) -> tuple[Array, Array]:
    """The motion under a standard normal target, which is a rotation."""
    cos, sin = math.cos(time), math.sin(time)
    return cos * position + sin * momentum, cos * momentum - sin * position
