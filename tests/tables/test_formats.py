import bz2
import gzip
import io
import json
import lzma
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from scipy import sparse
from scipy.io import mmwrite, savemat

from engplvm.errors import InputError
from engplvm.tables import MAX_ROWS
from tests.tables.files import read, stored, workbook, written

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


CSV = FRAME.to_csv(index=False).encode()


def as_json(orient, frame=FRAME):
    return frame.to_json(orient=orient, date_format="iso", double_precision=15).encode()


def zipped(files):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return written(write)


def tarred(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        part = tarfile.TarInfo("./birds.csv")
        part.size = len(CSV)
        archive.addfile(part, io.BytesIO(CSV))


FILES = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "zip": zipped({"__MACOSX/._a.csv": "x", "README.txt": "Birds", "data/a.csv": CSV}),
    "tar.gz": written(tarred),
    "feather": written(FRAME.to_feather),
    "stata": written(lambda file: FRAME.to_stata(file, write_index=False)),
    "json by column": as_json("columns"),
    "json by column with ids": as_json("columns", FRAME.set_index("id")),
    "json by row": as_json("index", FRAME.set_index("id")),
    "json with an index": as_json("split", FRAME.set_index("id")),
    "json with a schema": as_json("table", FRAME.set_index("id")),
    "json lists by column": json.dumps(FRAME.astype({"seen": str}).to_dict("list")).encode(),
    "json wrapped": json.dumps({"ok": True, "reply": {"count": 3, "birds": RECORDS}}).encode(),
    "xlsx": written(lambda file: FRAME.to_excel(file, index=False)),
    "xlsx away from A1": written(
        lambda file: FRAME.to_excel(file, index=False, startrow=3, startcol=2)
    ),
    "parquet": FRAME.to_parquet(),
    "parquet with an index": FRAME.astype({"kind": "category"}).set_index("id").to_parquet(),
    "json": json.dumps(RECORDS).encode(),
    "json under rows": json.dumps({"rows": RECORDS}).encode(),
    "json lines": "\n".join(map(json.dumps, RECORDS)).encode(),
    "json lines ended by CR": "\r".join(map(json.dumps, RECORDS)).encode(),
    "json lists": as_json("split"),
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


@pytest.mark.parametrize("write", ["write_sav", "write_dta", "write_xport"])
def test_statistical_packages(write, tmp_path):
    frame = pd.DataFrame(
        {"MASS": [1.5, np.nan, 0.25, 4], "SITE": [2, 1, 1, 2], "PAIN": [1, 2, 3, 3]}
    )
    labels = {"SITE": {1: "north", 2: "east"}, "PAIN": {1: "none"}}
    extra = {} if write == "write_xport" else {"variable_value_labels": labels}
    getattr(pyreadstat, write)(frame, tmp_path / "table", **extra)
    data, _, _ = read((tmp_path / "table").read_bytes(), label="SITE")
    np.testing.assert_array_equal(data.values[:], frame[["MASS", "PAIN"]])
    assert data.classes[data.labels[0]] == ("east" if extra else "2")


def test_arff():
    head = "% birds\n@RELATION r\n@attribute mass numeric\n@attribute site {a,b}\n@data\n"
    data, _, _ = read(head + "1.5,b\n?,a\n2,?\n3,a\n4,b\n")
    np.testing.assert_array_equal(data.values[:3], [[1.5, 1], [np.nan, 0], [2, np.nan]])


COUNTS = np.random.default_rng(0).poisson(0.7, (9, 4))


@pytest.mark.parametrize(
    "write",
    [
        lambda file, matrix: sparse.save_npz(file, matrix),
        lambda file, matrix: mmwrite(file, matrix),
        lambda file, matrix: savemat(file, {"X": matrix}),
    ],
    ids=["npz", "mtx", "mat"],
)
@pytest.mark.parametrize("transpose", [False, True])
def test_sparse_files_stay_sparse(write, transpose):
    matrix = sparse.csc_matrix(COUNTS.T if transpose else COUNTS)
    data, _, _ = read(written(lambda file: write(file, matrix)), transpose=transpose)
    assert data.values.is_sparse
    np.testing.assert_array_equal(data.values[:], COUNTS)


@pytest.mark.parametrize("save", [lambda file, arrays: np.savez(file, **arrays), savemat])
def test_a_vector_beside_the_matrix_can_be_the_label(save):
    arrays = {"y": np.arange(9) % 2, "X": COUNTS, "test": COUNTS[:2]}
    content = written(lambda file: save(file, arrays))
    data, _, layout = read(content, label="y")
    np.testing.assert_array_equal(data.values[:], COUNTS)
    assert data.labels.tolist() == arrays["y"].tolist()
    assert '"sheet" picks "test"' in layout.notes[-1]
    assert len(read(content, sheet="test")[1]) == 2


def test_nested_numbers_are_features():
    rows = [
        {"at": {"x": 1.5, "y": row + 0.5}, "v": [row / 4, 2.5], "w": [1] * row} for row in (1, 2)
    ]
    for content in (json.dumps(rows), pd.DataFrame(rows).to_parquet()):
        data, _, _ = read(content)
        assert data.columns == ["at.x", "at.y", "v_1", "v_2"]
        assert data.values[1].tolist() == [1.5, 2.5, 0.5, 2.5]


def test_stored_numbers_are_never_held_as_text():
    table = stored(FRAME[["mass", "eggs", "ringed"]].to_parquet(), missing="1200")
    assert len(table.cells) == 0
    np.testing.assert_array_equal(table.matrix[2], [1.234, np.nan, 1])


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
        (b'// birds\n[{"a": 1, "b": 2}]', "JSON: line 1 has a comment"),
        (b'# birds\n{"a": 1, "b": 2}  # one\n{"a": 3, "b": 4}', "JSON: line 1 has a comment"),
        (b"[\n/* two\nlines */ [1, 2]]", "JSON: line 2 has a comment"),
        (b'{"a": 1}\n\n{"a": 2}\n# end\n', "JSON: line 4 has a comment"),
        (b'{"a": [1, 2], "b": [3]}', "same length"),
        (b"[]", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0", "an image"),
        (FRAME.to_html().encode(), "HTML"),
        (pickle.dumps([1]), "pickle"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (FILES["gzip"][:40], "compressed"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), 'holds "a.csv", "b.csv".*"sheet"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
