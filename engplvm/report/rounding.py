"""Arrays as short JSON."""

from typing import Any

import numpy as np

from engplvm.arrays import Array


def rounded(array: Array) -> list[Any]:
    """Five significant digits, which halves the JSON. What is not finite becomes null."""
    if array.ndim > 1:
        return [rounded(part) for part in array]
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in array.tolist()]
