"""Tables as people save them, read into the rows that a job uses.

Every format becomes cells of text (`delimited`, `formats`). Then the header and the rows are found
(`structure`), the cells are parsed (`numbers`), and each column is given a role (`roles`).
"""

from engplvm.tables.formats import read_table
from engplvm.tables.options import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, ReadOptions
from engplvm.tables.rows import Layout, new_rows, training_rows
from engplvm.tables.table import Table

__all__ = [
    "MAX_CELLS",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Layout",
    "ReadOptions",
    "Table",
    "new_rows",
    "read_table",
    "training_rows",
]
