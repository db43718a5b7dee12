import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from engplvm.errors import InputError
from engplvm.specs.common import CommonSpec
from engplvm.tables import MAX_ROWS, ReadOptions, read_table, training_rows

FRAME = pd.DataFrame(
    {
        "id": ["007", "8", "x9"],
        "mass": [0.1234567890123, np.nan, 1.234],
        "eggs": [3, 1, 1200],
        "ringed": [True, False, True],
        "seen": pd.to_datetime(["2024-01-02", "2024-03-04", "2024-05-06"]),
        "kind": [2, 10, 2],
    }
)
RECORDS = json.loads(FRAME.to_json(orient="records", date_format="iso", double_precision=15))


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


def read(content, label=None, **options):
    return training_rows(read_table(content, ReadOptions(**options)), CommonSpec(label=label))


FILES = {
    "xlsx": written(lambda file: FRAME.to_excel(file, index=False)),
    "xlsx away from A1": written(
        lambda file: FRAME.to_excel(file, index=False, startrow=3, startcol=2)
    ),
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.astype({"kind": "category"}).set_index("id").to_parquet(),
    "json": json.dumps(RECORDS).encode(),
    "json under rows": json.dumps({"rows": RECORDS}).encode(),
    "json lines": "\n".join(map(json.dumps, RECORDS)).encode(),
    "json lists": FRAME.to_json(orient="split", date_format="iso", double_precision=15).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows(name):
    data, ids, _ = read(FILES[name], label="kind")
    np.testing.assert_array_equal(data.values[:], FRAME[["mass", "eggs", "ringed"]].to_numpy(float))
    assert (ids, data.classes, data.labels.tolist()) == (["007", "8", "x9"], ["2", "10"], [0, 1, 0])


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "f4", "i2"])
def test_an_array_keeps_every_digit(dtype):
    array = np.asfortranarray((100 * np.random.default_rng(0).normal(size=(20, 3))).astype(dtype))
    data, _, _ = read(written(lambda file: np.save(file, array)))
    np.testing.assert_array_equal(data.values[:], array)
    assert data.values[:].flags.c_contiguous


def test_a_sheet_of_notes_is_passed_over_and_another_can_be_picked():
    sheets = {"Notes": [["Read me"]], "May": [["a"], [1.5], [2.5]], "June": [["a"], [7.5], [8.5]]}
    content = written(workbook(**sheets).save)
    data, _, layout = read(content)
    assert data.values[:].tolist() == [[1.5], [2.5]]
    assert '"June"' in layout.notes[0]
    assert read(content, sheet="June")[0].values[:].tolist() == [[7.5], [8.5]]
    with pytest.raises(InputError, match='no sheet "July"'):
        read(content, sheet="July")


def test_a_decimal_option_leaves_stored_numbers_alone():
    content = written(workbook(Data=[["a", "b"], [1.234, "3,5"], [2.5, "4,5"]]).save)
    assert read(content, decimal=",")[0].values[:].tolist() == [[1.234, 3.5], [2.5, 4.5]]


def stray_cell():
    book = workbook(Data=[["a"], [1.5]])
    book["Data"]["XFD9000"] = 1
    return written(book.save)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (written(workbook(Data=[["a"], [1.5], ["#DIV/0!"], [2.5]]).save), 'row 3 holds "#DIV/0!"'),
        (stray_cell(), "XFD9000"),
        (FILES["xlsx"][:500], "workbook"),
        (FILES["parquet"][:500], "Parquet"),
        (written(lambda file: np.save(file, np.array([[{}]]))), "npy"),
        (written(lambda file: np.save(file, np.zeros((2, 2, 2)))), "shape"),
        (written(lambda file: np.save(file, np.zeros((MAX_ROWS + 1, 1), "i1"))), "limit"),
        (b'[{"a": 1, "a": 2}]', 'named "a"'),
        (b'[{"a": 1.5}, {"a": Infinity}]', "row 2 .* infinite"),
        (b"[[1, 2], [3]]", "Row 2 has 1"),
        (b'{"rows": 3}', "JSON rows"),
        (b'{"a": [1, 2], "b": [3]}', "same length"),
        (b"[]", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
