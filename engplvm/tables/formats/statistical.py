"""The files of SPSS, Stata, SAS and Weka."""

import functools
import io
from typing import Any

from engplvm.tables.arrow import arrow_of_pandas
from engplvm.tables.frames import from_arrow
from engplvm.tables.options import (
    MAX_ROWS,
    MAX_TEXT_CELLS,
    ReadOptions,
    check_file_size,
    check_text_size,
)
from engplvm.tables.table import Table


def _read(function: str, content: bytes, options: ReadOptions) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, function)
    _, about = read(io.BytesIO(content), metadataonly=True)
    width = max(about.number_columns, 1)
    check_file_size(options, about.number_rows or 0, width)
    check_text_size((about.number_rows or 0) * width)
    # A file need not state its length.
    most_rows = 0 if about.number_rows else min(MAX_TEXT_CELLS // width, MAX_ROWS) + 1
    frame, about = read(io.BytesIO(content), row_limit=most_rows)
    check_file_size(options, len(frame), width)
    check_text_size(frame.size)
    for name, labels in about.variable_value_labels.items():
        ordered = about.variable_measure.get(name) == "ordinal"
        frame[name] = _labelled(frame[name], labels, ordered)
    return from_arrow(arrow_of_pandas(frame), options)


def _labelled(cells: Any, labels: dict[Any, str], ordered: bool) -> Any:
    """A scale often has labels only at its ends, and then stays numbers."""
    import pandas as pd

    codes = sorted(cells.dropna().unique())
    names = [labels.get(code) for code in codes]
    if None in names or len(set(names)) < len(names):
        return cells
    return pd.Categorical(cells, codes, ordered=ordered).rename_categories(names)


read_spss = functools.partial(_read, "read_sav")
read_stata = functools.partial(_read, "read_dta")
read_sas = functools.partial(_read, "read_sas7bdat")
read_sas_transport = functools.partial(_read, "read_xport")


def read_arff(content: bytes, options: ReadOptions) -> Table:
    import pandas as pd
    from scipy.io.arff import loadarff

    check_text_size(content.count(b","))
    rows, about = loadarff(io.StringIO(content.decode(options.encoding or "utf-8")))
    check_file_size(options, len(rows), len(about.names()))
    frame = pd.DataFrame(rows)
    for name in about.names():
        if about[name][0] == "nominal":
            cells = frame[name].str.decode("ascii")
            frame[name] = cells.mask(cells == "?").astype("category")
    return from_arrow(arrow_of_pandas(frame), options)
