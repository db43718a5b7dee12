"""Tables that are already in Python, read in place and as the client sends them."""

import uuid

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from engplvm.client.uploads import table_bytes
from engplvm.data import ColumnKind
from engplvm.errors import InputError
from engplvm.specs.common import ColumnsSpec
from engplvm.tables import as_table, new_rows, training_rows
from tests.tables.files import stored

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(np.geomspace(0.2, 5, 12), (30, 12))
GAPPY = np.array([[1.5, np.nan], [2.5, 4], [0.25, 7]])


@pytest.fixture(params=["in place", "sent"])
def table_of(request):
    if request.param == "in place":
        return as_table
    return lambda source, **options: stored(table_bytes(source), **options)


@pytest.mark.parametrize(
    "source",
    [
        np.ma.masked_equal(np.nan_to_num(GAPPY, nan=-1), -1),
        np.array([[1.5, pd.NA], [2.5, 4], [0.25, 7]], object),
        [[1.5, None], [2.5, 4], [0.25, 7]],
        pd.DataFrame(GAPPY),
        pd.DataFrame(GAPPY).convert_dtypes(),
        pd.DataFrame(GAPPY).astype(object),
        pl.DataFrame(GAPPY, orient="row").fill_nan(None),
        sparse.coo_matrix(GAPPY),
    ],
)
def test_gaps_of_every_kind(table_of, source):
    np.testing.assert_array_equal(
        training_rows(table_of(source), ColumnsSpec())[0].values[:], GAPPY
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_mixed_frame(table_of, library):
    order = ["calm", "windy", "stormy"]
    cells = {"mass": [1.5, 2.5, 0.5] * 3, "wet": [True, False, None] * 3, "sky": order[::-1] * 3}
    frame = (
        pl.DataFrame(cells, schema_overrides={"sky": pl.Enum(order)})
        if library == "polars"
        else pd.DataFrame(cells).astype({"sky": pd.CategoricalDtype(order, ordered=True)})
    )
    data, _, layout = training_rows(table_of(frame), ColumnsSpec())
    assert data.kinds[1:] == [ColumnKind("binary"), ColumnKind("ordinal", order)]
    np.testing.assert_array_equal(data.values[:3], [[1.5, 1, 2], [2.5, 0, 1], [0.5, np.nan, 0]])
    from_text = new_rows(stored("sky,wet,mass\nwindy,TRUE,2.5\n"), layout)
    assert from_text.values[:].tolist() == [[2.5, 1, 1]]


def test_periods_intervals_and_bytes_are_no_features(table_of):
    frame = pd.DataFrame(
        {
            "mass": RANDOM.normal(size=6),
            "month": pd.PeriodIndex(["2020-02", "2021-07"] * 3, freq="M"),
            "band": pd.arrays.IntervalArray.from_tuples([(0, 1), (1, 5)] * 3),
            "key": [uuid.UUID(int=row) for row in range(6)],
            "blob": [b"\xff\xfe"] * 6,
        }
    )
    data, ids, _ = training_rows(table_of(frame), ColumnsSpec())
    assert (data.columns, ids[1]) == (["mass"], str(uuid.UUID(int=1)))


def test_long_ids_keep_their_digits(table_of):
    frame = pa.table({"id": [2**60 + 1, 2**60 + 2], "mass": [0.5, 1.5]})
    assert training_rows(table_of(frame), ColumnsSpec())[1] == [str(2**60 + 1), str(2**60 + 2)]


def test_with_no_guessing_every_column_is_a_feature():
    frame = pd.DataFrame({"id": range(200), "class": [0, 1] * 100}, index=range(5, 205))
    data, ids, _ = training_rows(as_table(frame), ColumnsSpec(), guess_roles=False)
    assert (data.columns, ids[0]) == (["id", "class"], "5")
    with pytest.raises(InputError, match='Column "who" holds 200 different'):
        table = as_table(frame.assign(who=[f"s{row}" for row in range(200)]))
        training_rows(table, ColumnsSpec(), guess_roles=False)


def test_an_array_is_not_copied():
    values = RANDOM.normal(size=(20, 3))
    assert training_rows(as_table(values), ColumnsSpec())[0].values.stored is values


def cells():
    obs = pd.DataFrame(
        {"kind": pd.Categorical(["b", "t"] * 15), "batch": [*"xyz"] * 10, "day": [0.5, 2] * 15},
        index=[f"cell{row}" for row in range(30)],
    )
    var = pd.DataFrame(index=["Id", "date", "batch", *"abcdefghi"])
    counts = sparse.csr_matrix(COUNTS)
    return anndata.AnnData(counts.log1p(), obs, var, layers={"counts": counts.tocsc()})


def test_anndata_stays_sparse_with_its_annotations(table_of):
    spec = ColumnsSpec(label="kind", covariates=["obs.batch"], time="day")
    data, ids, layout = training_rows(table_of(cells(), layer="counts"), spec)
    expected = np.c_[COUNTS, np.arange(30) % 3, [0.5, 2] * 15]
    assert data.values.is_sparse
    np.testing.assert_array_equal(data.values[:], expected)
    assert (ids[3], data.classes) == ("cell3", ["b", "t"])
    assert [kind.type for kind in data.kinds[:12]] == ["count"] * 12
    rows = new_rows(table_of(cells()[5:8, ::-1].copy(), layer="counts"), layout)
    assert (rows.values.is_sparse, rows.ids) == (True, ids[5:8])
    np.testing.assert_array_equal(rows.values[:], expected[5:8])
    with pytest.raises(InputError, match='trained on the layer "counts"'):
        new_rows(table_of(cells()), layout)
    assert len(new_rows(table_of(cells(), layer="X"), layout).ids) == 30
    with pytest.raises(InputError, match='no layer "spliced", only "counts"'):
        table_of(cells(), layer="spliced")


def test_the_raw_matrix_has_its_own_genes(table_of):
    adata = cells()
    adata.raw = adata
    data, _, _ = training_rows(table_of(adata[:, :2].copy(), layer="raw"), ColumnsSpec())
    np.testing.assert_allclose(data.values[:], np.log1p(COUNTS))
