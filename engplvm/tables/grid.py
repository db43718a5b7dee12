"""Rows of text cells as they stand in a file, before anything is known about them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.tables.numbers import TEXT
from engplvm.tables.options import check_text_size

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
        check_text_size(len(rows) * width)
        column = np.arange(width)[:, None]
        index = np.where(
            column < self.lengths[rows], self.starts[rows] + column, len(self.cells) - 1
        )
        return self.cells.take(index.ravel())

    def row(self, row: int) -> list[str]:
        return self.cells.slice(self.starts[row], self.extents[row]).to_pylist()


def make_grid(rows: Iterable[tuple[int, list[str]]]) -> Grid:
    """From (number, cells) pairs. Refuses a table that is too large as soon as that shows."""
    numbers, lengths = [], []
    blocks: list[pa.Array] = []
    pending: list[str] = []
    for number, row in rows:
        numbers.append(number)
        lengths.append(len(row))
        pending += row
        if len(pending) > _BLOCK_CELLS:
            check_text_size(sum(map(len, blocks)) - max(lengths[0], lengths[-1]))
            blocks.append(pc.utf8_trim_whitespace(pa.array(pending, TEXT)))
            pending = []
    blocks.append(pc.utf8_trim_whitespace(pa.array([*pending, ""], TEXT)))
    return _grid(pa.concat_arrays(blocks), np.array(lengths, np.int64), np.array(numbers, np.int64))


def transposed(grid: Grid, rows: Array) -> Grid:
    """These rows as columns. A header that lacks the corner above the row names gets one."""
    width = int(grid.lengths[rows].max())
    cells = grid.columns(rows, width)
    if len(rows) > 1 and grid.lengths[rows[0]] == width - 1:
        places = np.arange(len(cells)).reshape(width, -1)
        places[:, 0] = np.roll(places[:, 0], 1)
        cells = cells.take(places.ravel())
    padded = pa.concat_arrays([cells, pa.array([""], TEXT)])
    return _grid(padded, np.full(width, len(rows)), np.arange(1, width + 1))


def _grid(cells: pa.Array, sizes: Array, numbers: Array) -> Grid:
    starts = np.cumsum(sizes) - sizes
    filled = np.r_[-1, np.flatnonzero(pc.binary_length(cells).to_numpy())]
    last_filled = filled[np.searchsorted(filled, starts + sizes) - 1]
    return Grid(cells, starts, sizes, np.maximum(last_filled - starts + 1, 0), numbers)
