"""Derived columns, covariates and size factors."""

import numpy as np
import pytest

from engplvm.data import ColumnKind
from engplvm.gplvm.coding_fit import fit_coding
from engplvm.gplvm.formulas import find_formulas
from engplvm.gplvm.relations import find_relations


def measured(seed, rows=200, columns=9):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, columns))
    return (20 + signal + 0.6 * rng.normal(size=signal.shape)).round(3)


def relations_in(values):
    found = find_relations(values, np.ones(values.shape[1], bool))
    return {relation.column: (relation.kind, relation.parents) for relation in found}


@pytest.mark.parametrize("seed", range(5))
def test_copies_rescalings_and_sums_are_found_wherever_they_stand(seed):
    values = measured(seed)
    total, fahrenheit = values[:, 2:6].sum(axis=1), (32 + 1.8 * values[:, 7]).round(1)
    table = np.c_[total, values, values[:, 0], fahrenheit]
    table[np.random.default_rng(seed).random(table.shape) < 0.05] = np.nan
    assert relations_in(table) == {
        0: ("sum", [3, 4, 5, 6]),
        10: ("copy", [1]),
        11: ("rescaling", [8]),
    }


def test_parts_of_a_whole_are_found():
    values = measured(0)
    shares = (100 * values / values.sum(axis=1, keepdims=True)).round(2)
    assert relations_in(shares) == {8: ("constant_sum", list(range(8)))}


def test_close_columns_and_a_flat_table_with_no_noise_have_none():
    rng, values = np.random.default_rng(0), measured(0)
    assert relations_in(np.c_[values, values[:, 0] + 0.02 * rng.normal(size=200)]) == {}
    assert relations_in(values[:, :3] @ rng.normal(size=(3, 10))) == {}


@pytest.mark.parametrize("seed", range(5))
def test_ratios_and_transforms_are_found(seed):
    values = measured(seed) - 8
    table = np.c_[
        (100 * values[:, 0] / values[:, 1] ** 2).round(2), values, np.exp(values[:, 5] / 4)
    ]
    found = {f.column: (f.kind, f.parents) for f in find_formulas(table, np.arange(11))}
    assert found == {0: ("product", [1, 2]), 10: ("transform", [6])}


@pytest.mark.parametrize("seed", range(5))
def test_a_smooth_function_of_two_columns_is_found_unless_it_has_noise_of_its_own(seed):
    values, rng = measured(seed), np.random.default_rng(seed)
    x, y = ((column - column.mean()) / column.std() for column in values.T[[2, 4]])
    index, columns = np.hypot(x + 4, y) + x * y / 4, np.arange(values.shape[1] + 1)
    found = find_formulas(np.c_[values, index.round(2)], columns)
    assert [(f.column, f.kind, f.parents) for f in found] == [(columns[-1], "function", [2, 4])]
    assert not find_formulas(np.c_[values, index + 0.1 * rng.normal(size=len(x))], columns)


def test_a_derived_column_is_decoded_from_its_parents():
    values = measured(0)
    table = np.c_[values, values[:, :3].sum(axis=1)]
    coding = fit_coding(table, [ColumnKind()] * 10)
    np.testing.assert_allclose(coding.values_at(coding.cells(table).low), table, atol=1e-6)


def test_a_batch_leaves_no_trace_in_the_scores_and_comes_back_in_the_values():
    rng, values = np.random.default_rng(0), measured(0, rows=600)
    batch = rng.integers(3, size=600)
    table = np.c_[values + 3 * rng.normal(size=(3, 9))[batch], batch]
    coding = fit_coding(table, [ColumnKind()] * 9 + [ColumnKind("categorical", use="covariate")])
    scores = coding.scores(table)
    assert max(np.abs(scores[batch == each].mean(axis=0)).max() for each in range(3)) < 0.1
    given = np.c_[np.full((600, 9), np.nan), batch]
    np.testing.assert_allclose(coding.values_at(coding.cells(table).low, given), table, atol=1e-6)
    assert np.isfinite(coding.scores(np.c_[values, np.full(600, 7.0)])).all()


@pytest.mark.parametrize("varies", [True, False])
def test_the_depth_of_counting_is_taken_out_only_where_it_varies(varies):
    rng = np.random.default_rng(0)
    depth, rates = rng.normal(0, 0.7 * varies, (500, 1)), rng.normal(0.5, 1, 60)
    signal = 0.5 * rng.normal(size=(500, 2)) @ rng.normal(size=(2, 60))
    counts = rng.poisson(np.exp(depth + rates + signal)).astype(float)
    coding = fit_coding(counts, [ColumnKind("count")] * 60)
    assert bool(coding.covariates) == varies
    if varies:
        traces = np.corrcoef(coding.scores(counts).T, depth.T)[-1, :-1]
        assert abs(np.median(traces)) < 0.12


def test_rare_columns_that_agree_in_a_row_or_two_are_no_copies():
    rare, common = np.arange(200) < 2, np.arange(200) % 9 == 0
    assert relations_in(np.c_[measured(0), rare, rare, common, common]) == {12: ("copy", [11])}


def test_among_thousands_of_columns_a_lopsided_one_is_still_warped():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(80, 1)) * rng.normal(size=3001) / 2 + rng.normal(size=(80, 3001))
    table = np.c_[np.exp(z[:, :20]), z[:, 20:]]
    scores = fit_coding(table, [ColumnKind()] * 3001).scores(table)
    agreement = np.array([np.corrcoef(scores[:, c], z[:, c])[0, 1] for c in range(200)])
    assert np.median(agreement[:20]) > 0.97
    assert np.mean(agreement[20:] > 0.9999) > 0.97
