"""What the tests of the reader share."""

import io

import openpyxl

from engplvm.specs.common import ColumnsSpec
from engplvm.tables import ReadOptions, Table, read_table, training_rows


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def stored(content, **options):
    """The table as it comes back from the service's store."""
    content = content.encode() if isinstance(content, str) else content
    return Table.from_bytes(read_table(content, ReadOptions(**options)).to_bytes())


def read(content, label=None, **options):
    return training_rows(stored(content, **options), ColumnsSpec(label=label))


def train(frame, **spec):
    return training_rows(stored(frame.to_csv(index=False)), ColumnsSpec(**spec))
