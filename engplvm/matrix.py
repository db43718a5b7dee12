"""A table's numbers, dense or sparse, handed out as dense rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engplvm.arrays import Array

_BLOCK_VALUES = 2_000_000


class Matrix:
    """[N, D], with NaN in the gaps. A value that a sparse matrix does not store is 0."""

    def __init__(self, stored: Any) -> None:
        """From a float64 array, or from a SciPy CSR array."""
        self.stored = stored
        self.shape: tuple[int, int] = stored.shape
        self.is_sparse = not isinstance(stored, np.ndarray)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array | slice) -> Array:
        """Those rows as float64. They may be a view, so they are not to be changed."""
        chosen = self.stored[rows]
        return chosen.toarray().astype(float, copy=False) if self.is_sparse else chosen

    def blocks(self) -> Iterator[Array]:
        """All the rows in order, a few megabytes at a time."""
        size = max(1, _BLOCK_VALUES // self.shape[1])
        for first in range(0, len(self) or 1, size):
            yield self[first : first + size]

    def stored_columns(self) -> Iterator[Array]:
        """Each column's stored values in turn, which leaves out the zeros of a sparse matrix."""
        stored = self.stored.nnz if self.is_sparse else self.stored.size
        size = max(1, 8 * _BLOCK_VALUES * self.shape[1] // max(stored, 1))
        for first in range(0, self.shape[1], size):
            part = self.stored[:, first : first + size]
            if self.is_sparse:
                part = part.tocsc()
                yield from np.split(part.data, part.indptr[1:-1])
            else:
                yield from np.ascontiguousarray(part.T)

    def has_values(self) -> Array:
        """[N] bool: the row is not all gaps."""
        if self.is_sparse:
            gaps = np.flatnonzero(np.isnan(self.stored.data))
            return np.diff(gaps.searchsorted(self.stored.indptr)) < self.shape[1]
        return np.concatenate([~np.isnan(block).all(axis=1) for block in self.blocks()])

    @property
    def nbytes(self) -> int:
        if self.is_sparse:
            return self.stored.data.nbytes + self.stored.indices.nbytes + self.stored.indptr.nbytes
        return self.stored.nbytes

    def to_record(self) -> Any:
        if not self.is_sparse:
            return self.stored
        return {name: getattr(self.stored, name) for name in ("data", "indices", "indptr", "shape")}

    @classmethod
    def from_record(cls, record: Any) -> "Matrix":
        if isinstance(record, np.ndarray):
            return cls(record)
        from scipy.sparse import csr_array

        parts = record["data"], record["indices"], record["indptr"]
        return cls(csr_array(parts, shape=tuple(record["shape"])))
