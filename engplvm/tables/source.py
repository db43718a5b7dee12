"""The lines of a long text file, kept so that a column held as numbers can be had as typed.

Only a job's spec says which column is its label or its id, and there 2.50 is not 2.5.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engplvm.tables.numbers import TEXT

_BLOCK_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Source:
    ends: pa.Array  # the cells of the first and the last rows, column after column
    middle: pa.Array  # uint8: the lines between them, each of which is one row
    head_rows: int
    middle_rows: int
    width: int
    delimiter: str
    encoding: str

    def text(self, column: int, rows: slice = slice(None)) -> pa.Array:
        """Only rows of the middle cost a pass over the file."""
        outer = self._outer(column)
        first, stop, _ = rows.indices(len(outer) + self.middle_rows)
        if stop <= self.head_rows:
            return outer[first:stop]
        if first >= self.head_rows + self.middle_rows:
            return outer[first - self.middle_rows : stop - self.middle_rows]
        if column not in self._read_before:
            middle = [cells for [cells] in self.batches([column])]
            self._read_before[column] = self.between_ends(column, middle)
        return self._read_before[column][rows]

    def between_ends(self, column: int, middle: list[pa.Array]) -> pa.Array:
        outer = self._outer(column)
        return pa.concat_arrays([outer[: self.head_rows], *middle, outer[self.head_rows :]])

    def batches(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]:
        """These columns' trimmed cells of the middle, for some thousands of rows at a time."""
        names = [str(column) for column in range(self.width)]
        size = max(_BLOCK_BYTES, 200 * len(self.middle) // self.middle_rows)
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader(pa.py_buffer(self.middle.to_numpy())),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=size, column_names=names, encoding=self.encoding
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT),
                include_columns=[names[column] for column in columns],
            ),
        ):
            yield [pc.utf8_trim_whitespace(column) for column in batch.columns]

    def _outer(self, column: int) -> pa.Array:
        rows = len(self.ends) // self.width
        return self.ends.slice(column * rows, rows)

    @functools.cached_property
    def _read_before(self) -> dict[int, pa.Array]:
        return {}
