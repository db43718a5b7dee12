"""A wide member's likelihood of complete rows, in M + 1 columns however many there are.

The mean lies in the span of the M inducing points' weights. If all columns share their variance,
a row matters only by its coordinates in that span and by the size of what is left.
"""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.mapping import Mapping

_COLUMNS_A_POINT = 4  # with fewer, narrowing saves too little


class Narrowing:
    def __init__(self, mapping: Mapping) -> None:
        self.basis, coordinates = np.linalg.qr(mapping.weights.T)
        kept = slice(len(coordinates) + 1)
        self.mapping = replace(
            mapping,
            weights=np.pad(coordinates.T, [(0, 0), (0, 1)]),
            signal=mapping.signal[kept],
            noise=mapping.noise[kept],
            group=mapping.group[kept],
            shrinkage=mapping.shrinkage[:, kept],
        )

    @staticmethod
    def suits(mapping: Mapping) -> bool:
        points, columns = mapping.weights.shape
        shared = len(mapping.bases) == 1 and not (np.ptp(mapping.signal) or np.ptp(mapping.noise))
        return shared and columns > _COLUMNS_A_POINT * points

    def rows(self, values: Array) -> tuple[Array, Array]:
        """The narrow rows, and how many columns each of their values stands for."""
        inside, others = values @ self.basis, len(self.basis) - self.basis.shape[1]
        left = np.maximum(np.sum(values**2, axis=1) - np.sum(inside**2, axis=1), 0)
        counts = np.r_[np.ones(inside.shape[1]), others]
        return np.c_[inside, np.sqrt(left / others)], np.tile(counts, (len(values), 1))
