"""Arrays as short JSON."""

from typing import Any

import numpy as np

from engplvm.arrays import Array

USER_DIGITS = 8  # for the user's own units, in which the spread may be small beside the values


def rounded(array: Array, digits: int = 5) -> list[Any]:
    """To a few significant digits, which halves the JSON. What is not finite becomes null."""
    if array.ndim > 1:
        return [rounded(part, digits) for part in array]
    return [
        float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in array.tolist()
    ]
