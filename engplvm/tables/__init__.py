"""Tables as people save them, read into the rows that a job uses.

A file (`formats`) or an object in memory (`frames`) becomes a `Table`. Each column is then given a
role and a type (`columns`), and that `Layout` also tells how to read new rows (`matching`).
"""

from engplvm.tables.columns import describe
from engplvm.tables.formats import read_table
from engplvm.tables.frames import as_table
from engplvm.tables.kinds import infer_kinds
from engplvm.tables.layout import Layout
from engplvm.tables.matching import NewRows, new_rows
from engplvm.tables.options import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, ReadOptions
from engplvm.tables.rows import training_rows
from engplvm.tables.table import Table

__all__ = [
    "MAX_CELLS",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Layout",
    "NewRows",
    "ReadOptions",
    "Table",
    "as_table",
    "describe",
    "infer_kinds",
    "new_rows",
    "read_table",
    "training_rows",
]
