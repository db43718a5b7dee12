"""Rows of text cells as they stand in a file, before anything is known about them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.tables.options import check_size

TEXT = pa.large_string()
_BLOCK_CELLS = 50_000  # Python's strings take ten times the memory of Arrow's


@dataclass(frozen=True)
class Grid:
    cells: pa.Array  # row after row, trimmed, and then one empty cell that pads short rows
    starts: Array  # [R] where each row begins in `cells`
    lengths: Array  # [R] how many cells it has
    extents: Array  # [R] how many up to its last filled cell: 0 for an empty row
    numbers: Array  # [R] its number in the file

    def columns(self, rows: Array, width: int) -> pa.Array:
        """The cells of these rows, column after column."""
        check_size(len(rows), width)
        column = np.arange(width)[:, None]
        index = np.where(
            column < self.lengths[rows], self.starts[rows] + column, len(self.cells) - 1
        )
        return self.cells.take(index.ravel())

    def row(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.extents[row]).to_pylist()


def make_grid(rows: Iterable[tuple[int, list[str]]]) -> Grid:
    """From (number, cells) pairs. Refuses a table that is too large as soon as that shows."""
    blocks, numbers, lengths = [], [], []
    pending: list[str] = []
    for number, row in rows:
        numbers.append(number)
        lengths.append(len(row))
        pending += row
        if len(pending) > _BLOCK_CELLS:
            check_size(len(numbers) - 1, min(lengths[-2:]))
            blocks.append(pc.utf8_trim_whitespace(pa.array(pending, TEXT)))
            pending = []
    blocks.append(pc.utf8_trim_whitespace(pa.array([*pending, ""], TEXT)))
    cells = pa.concat_arrays(blocks)
    sizes = np.array(lengths, dtype=np.int64)
    starts = np.cumsum(sizes) - sizes
    filled = np.r_[-1, np.flatnonzero(pc.binary_length(cells).to_numpy())]
    last_filled = filled[np.searchsorted(filled, starts + sizes) - 1]
    return Grid(cells, starts, sizes, np.maximum(last_filled - starts + 1, 0), np.array(numbers))
