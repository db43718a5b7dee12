"""What settles an ambiguous file, and how large a table may be."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from engplvm.errors import InputError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000  # of a dense table, and the stored values of a sparse one
MAX_TEXT_CELLS = 25_000_000  # that are held as text, which takes several times the memory
MAX_TEXT_BYTES = 256 * 2**20  # that the repeated strings of a binary file may expand to

Decimal = Literal[".", ","]


class ReadOptions(BaseModel):
    """Each is worked out from the file when omitted. Rows are numbered as in a spreadsheet."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    separator: Literal[",", ";", "|", "tab", "space"] | None = Field(
        default=None, description="What stands between the cells of a text file."
    )
    decimal: Decimal | None = Field(default=None, description="The decimal mark.")
    encoding: str | None = Field(
        default=None,
        max_length=40,
        description="Of a text file that is not Unicode, such as cp1252.",
    )
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=MAX_ROWS,
        description="The row that names the columns, or 0 for none.",
    )
    first_row: int | None = Field(
        default=None, ge=1, le=10**9, description="The first row of data."
    )
    last_row: int | None = Field(default=None, ge=1, le=10**9, description="The last row of data.")
    sheet: str | None = Field(
        default=None,
        description="The sheet of a workbook, the file in an archive, or the array in an npz or "
        "MATLAB file. Omitted: the one that holds the table.",
    )
    layer: str | None = Field(
        default=None, description='The layer of an h5ad file, "raw" or "X". Omitted: its X.'
    )
    transpose: bool = Field(
        default=False, description="Read the file's columns as rows, and its rows as columns."
    )
    missing: str | None = Field(
        default=None, description='More spellings of a missing value, such as "-999|n.d.".'
    )
    keep_empty_rows: bool = Field(
        default=False,
        description="Read a row of empty cells as a row with no values, not as spacing.",
    )


def parse_options(fields: dict[str, Any]) -> ReadOptions:
    try:
        return ReadOptions(**fields)
    except ValidationError as error:
        causes = " ".join(f"{cause['loc'][0]}: {cause['msg']}." for cause in error.errors())
        raise InputError(
            f"{causes} The options are {', '.join(ReadOptions.model_fields)}."
        ) from None


def check_size(rows: int, columns: int, stored: int | None = None) -> None:
    """`stored` counts the values of a sparse table."""
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    if stored is None:
        check_limit(rows * columns, MAX_CELLS, "cells")
    else:
        check_limit(stored, MAX_CELLS, "stored values")


def check_file_size(
    options: ReadOptions, rows: int, columns: int, stored: int | None = None
) -> None:
    """For a shape as it stands in a file."""
    check_size(*((columns, rows) if options.transpose else (rows, columns)), stored)


def check_text_size(cells: int, text_bytes: int = 0) -> None:
    check_limit(cells, MAX_TEXT_CELLS, "cells that must be read as text")
    check_limit(text_bytes, MAX_TEXT_BYTES, "bytes of text")


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"The table has more than {limit:,} {what}, which is the limit.")
