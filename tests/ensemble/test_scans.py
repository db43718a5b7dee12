"""Passes over whole tables, against NumPy on the dense table."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from engplvm.data import TrainingData
from engplvm.ensemble import scans
from engplvm.jobs import check_job, estimate_memory
from engplvm.matrix import Matrix
from engplvm.specs import parse_spec


@pytest.mark.parametrize("block", [7, 10_000])
def test_a_sparse_table_is_scanned_as_its_dense_twin_is(block, monkeypatch):
    monkeypatch.setattr(scans, "_BLOCK_VALUES", block)
    rng = np.random.default_rng(block)
    values = rng.choice([0, 0, 0, 1, -2, np.nan], size=(200, 6))
    values[:, 0], values[:, 1], values[:, 2] = np.nan, rng.choice([3, 4], 200), 0
    values[[0, -1], 3:], values[5, 3:] = 0, np.nan
    stored, columns = Matrix(sparse.csr_array(values)), np.arange(6) > 2

    np.testing.assert_array_equal(scans.extremes(stored), scans.extremes(Matrix(values)))
    digests = scans.row_digests(stored, columns)
    np.testing.assert_array_equal(digests, scans.row_digests(Matrix(values), columns))
    rows = np.nan_to_num(values[:, columns], nan=9)
    assert np.array_equal(digests[:, None] == digests, (rows[:, None] == rows).all(axis=2))
    assert np.array_equal(digests == 0, (rows == 9).all(axis=1))


def test_checking_a_sparse_table_makes_no_copy_of_it():
    rows, each = 5000, 1000
    places = np.tile(np.arange(each, dtype=np.int32) * 20, rows)
    counts = np.random.default_rng(0).integers(1, 4, rows * each).astype(float)
    ends = np.arange(rows + 1, dtype=np.int32) * each
    values = Matrix(sparse.csr_array((counts, places, ends), shape=(rows, 20_000)))
    data, spec = TrainingData(values, [f"g{gene}" for gene in range(20_000)]), parse_spec({})
    check_job(spec, data)  # which imports
    tracemalloc.start()
    check_job(spec, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2


def test_the_largest_tables_fit_the_default_limit_and_width_counts():
    def megabytes(rows, columns, nbytes):
        data = SimpleNamespace(values=SimpleNamespace(shape=(rows, columns), nbytes=nbytes))
        return estimate_memory(parse_spec({}), data) / 1e6

    assert 2245 < megabytes(50_000, 20_000, 12 * 50_000_000) < 8000  # above its measured peak
    assert megabytes(1_000_000, 50, 8 * 50_000_000) < 8000
    assert megabytes(60, 50_000, 24_000_000) > 500 + megabytes(50_000, 60, 24_000_000)
