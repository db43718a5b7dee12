"""Small files that would expand to gigabytes are refused before they do."""

import bz2
import gzip
import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from scipy import sparse

from engplvm.errors import InputError
from engplvm.tables import MAX_ROWS, read_table
from engplvm.tables.formats import packed
from tests.tables.files import workbook, written


def repeated_string(write):
    column = pa.DictionaryArray.from_arrays(np.zeros(MAX_ROWS, "i4"), ["x" * 5000])
    return written(lambda file: write(pa.table({"note": column}), file))


def short_strings():
    return pa.table({str(column): pa.nulls(MAX_ROWS, pa.string()) for column in range(26)})


def edited_workbook(rows, edit):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(written(workbook(Data=rows).save))) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, edit(source.read(name)))
    return file.getvalue()


def shared_string():
    cell = b'<row r="%d"><c r="A%d" t="s"><v>0</v></c></row>'
    rows = b"".join(cell % (row, row) for row in range(1, 20_001))
    file = io.BytesIO(
        edited_workbook([], lambda part: part.replace(b"<sheetData>", b"<sheetData>" + rows))
    )
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b"<sst><si><t>%s</t></si></sst>" % (b"x" * 200_000))
    return file.getvalue()


def stray_cell(place):
    """The sheet's stated extent leaves the cell out."""
    row = b'<row r="1000000"><c r="%s1000000"><v>1</v></c></row></sheetData>' % place
    return edited_workbook([["a"], [1.5]], lambda part: part.replace(b"</sheetData>", row))


def h5ad(add):
    file = io.BytesIO()
    with h5py.File(file, "w") as h5:
        for name in ("obs", "var"):
            h5.create_group(name).attrs["_index"] = "_index"
            h5[name]["_index"] = [b"a"]
        add(h5)
    return file.getvalue()


def empty_sparse(shape):
    return written(lambda file: sparse.save_npz(file, sparse.coo_array(shape)))


EXPLOSIVE = {
    "Parquet string": (lambda: repeated_string(pq.write_table), "bytes of text"),
    "Parquet string with no schema": (
        lambda: repeated_string(lambda *args: pq.write_table(*args, store_schema=False)),
        "bytes of text",
    ),
    "Parquet of many short strings": (
        lambda: written(lambda file: pq.write_table(short_strings(), file)),
        "read as text",
    ),
    "Feather string": (lambda: repeated_string(feather.write_feather), "bytes of text"),
    "shared string": (shared_string, "bytes of text"),
    "stray cell": (lambda: stray_cell(b"CU"), "reaches to cell CU1000000"),
    "nearer stray cell": (lambda: stray_cell(b"T"), "reaches to cell T1000000"),
    "gzip": (lambda: gzip.compress(b"0," * 2**20) * 100, "unpacks to more than"),
    "bzip2": (lambda: bz2.compress(b"0" * 2**22) * 2000, "unpacks to more than"),
    "blank lines": (lambda: gzip.compress(b"\n" * 2**22), "lines"),
    "one line": (lambda: gzip.compress(b"0," * 2**22), "in one line"),
    "Matrix Market": (
        lambda: b"%%MatrixMarket matrix coordinate real general\n9000 9000 80000000\n1 1 1\n",
        "too short",
    ),
    "sparse npz": (lambda: empty_sparse((10**10, 5)), "rows"),
    "h5ad": (lambda: h5ad(lambda h5: h5.create_dataset("X", (10**6, 99), "f8")), "unpacks to"),
}


@pytest.mark.parametrize("name", EXPLOSIVE)
def test_refused_in_little_memory(name):
    make, message = EXPLOSIVE[name]
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(content)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2 * packed.most_bytes(len(content))


@pytest.mark.parametrize("kind", ["npz", "mat", "feather"])
def test_compressed_arrays_are_measured_before_they_are_unpacked(kind, monkeypatch):
    from scipy.io import savemat

    zeros = np.zeros((100_000, 2))
    write = {
        "npz": lambda file: np.savez_compressed(file, zeros),
        "mat": lambda file: savemat(file, {"X": zeros}, do_compression=True),
        "feather": lambda file: feather.write_feather(
            pa.table(list(zeros.T), ["a", "b"]), file, "zstd"
        ),
    }[kind]
    assert len(read_table(written(write))) == len(zeros)
    monkeypatch.setattr(packed, "_ALWAYS_ALLOWED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(written(write))


def test_an_hdf5_file_cannot_point_at_another(tmp_path):
    np.ones(1).tofile(other := tmp_path / "numbers")
    content = h5ad(lambda h5: h5.create_dataset("X", (1, 1), "f8", external=[(other, 0, 8)]))
    with pytest.raises(InputError, match="points elsewhere"):
        read_table(content)


def test_a_sparse_matrix_with_an_index_out_of_range_is_refused():
    parts = {"data": [1.0], "indices": [10**8], "indptr": [0, 1], "shape": [1, 2], "format": "csr"}
    with pytest.raises(InputError, match="npz"):
        read_table(written(lambda file: np.savez(file, **parts)))
