"""The types of columns, the levels of text, missing codes, and the roles of an ensemble job."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from engplvm.data import ColumnKind
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.specs import parse_spec
from engplvm.specs.common import ColumnsSpec
from engplvm.tables import Layout, describe, infer_kinds, new_rows
from tests.tables.files import stored, train

RANDOM = np.random.default_rng(0)
N = 60
MASS = RANDOM.normal(size=N).round(3)


def beside_mass(**columns):
    return pd.DataFrame({"mass": MASS} | {k: np.resize(v, N) for k, v in columns.items()})


def types(values):
    return [kind.type for kind in infer_kinds(values)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (MASS, "continuous"),
        (RANDOM.integers(-50, 50, N), "continuous"),
        (np.exp(MASS), "positive"),
        (np.maximum(MASS, 0), "positive"),
        (RANDOM.poisson(30, N), "count"),
        ([0, 1, np.nan], "binary"),
        ([2.5, 7.25], "binary"),
        ([1, 2, 3, 4, 5], "ordinal"),
        ([-1, 0, 1], "ordinal"),
        ([0, 0.33, 0.67, 1], "ordinal"),
        ([0.1, 0.7, 3.3], "positive"),
        ([4], "continuous"),
        ([np.nan], "continuous"),
    ],
)
def test_the_type_of_numbers(cells, expected):
    assert types(np.resize(cells, (N, 1))) == [expected]


def test_rare_species_are_counts_but_a_scale_from_zero_is_not():
    species = RANDOM.poisson(RANDOM.gamma(0.5, np.geomspace(0.1, 30, 20), (N, 20)))
    assert species[:, 0].max() == 1
    assert set(types(species)) == {"count"}
    symptoms = RANDOM.choice(5, (400, 20), p=[0.6, 0.2, 0.1, 0.05, 0.05])
    assert set(types(symptoms)) == {"ordinal"}


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 10**6), columns=st.integers(1, 14), scale=st.sampled_from([1, 0.37, -1]))
def test_types_depend_on_neither_storage_nor_row_order(seed, columns, scale):
    random = np.random.default_rng(seed)
    values = scale * random.poisson(random.lognormal(0, 2, columns), (40, columns)).astype(float)
    values[random.random(values.shape) < 0.05] = np.nan
    assert types(Matrix(sparse.csr_array(values))) == types(random.permutation(values))


def test_a_sparse_row_of_zeros_has_values():
    matrix = Matrix(sparse.csr_array([[0, 0], [np.nan, np.nan], [np.nan, 0], [1, np.nan]]))
    assert matrix.has_values().tolist() == [True, False, True, True]


def test_text_with_a_few_levels_is_a_feature():
    frame = beside_mass(site=["south", "north", "None", "NA", "-"], smoker=["yes", "no"])
    data, _, layout = train(frame)
    assert data.kinds[1:] == [
        ColumnKind("categorical", ["None", "north", "south"]),
        ColumnKind("binary", ["no", "yes"]),
    ]
    np.testing.assert_array_equal(data.values[:5][:, 1], [2, 1, 0, np.nan, np.nan])
    assert (layout.columns[1].missing, layout.columns[1].type_reason) == (24, "3 levels")


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Lyon", "Lyon", "LYON", "Lyon.", "Ｌｙｏｎ", "Nice"], ["Lyon", "Nice"]),
        (["yes", "yes", "Yes", "no", "no", "NO"], ["no", "yes"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AABB", "AaBb", "aabb"], ["AABB", "AaBb", "aabb"]),
    ],
)
def test_slips_of_spelling_are_one_level_but_genotypes_are_not(cells, levels):
    data, _, _ = train(beside_mass(x=cells))
    assert data.kinds[1].levels == levels
    assert not np.isnan(data.values[:]).any()


@pytest.mark.parametrize(
    "cells",
    [
        [f"town {row % 40}" for row in range(N)],
        [*(f"the bird had {word} today" for word in "abcde"), *[""] * 15, "it was not seen"] * 1
        + [""] * 39,
        ["same"],
    ],
)
def test_other_text_stays_out(cells):
    assert train(beside_mass(remark=cells))[0].columns == ["mass"]


@pytest.mark.parametrize(
    ("given_type", "levels"),
    [
        ("ordinal", ["low", "medium", "high"]),
        ("ordinal", ["Strongly disagree", "Neutral", "Agree"]),
        ("ordinal", ["<2 years", "2-10 years", "10+ years"]),
        ("ordinal", ["0", "1", "2", "3+"]),
        ("ordinal", ["1st", "2nd", "10th"]),
        (["ok", "meh", "bad"], ["ok", "meh", "bad"]),
    ],
)
def test_ordinal_text_is_put_in_order(given_type, levels):
    data, _, _ = train(beside_mass(pain=levels[::-1]), column_types={"pain": given_type})
    assert data.kinds[1] == ColumnKind("ordinal", levels)
    assert data.values[0][1] == len(levels) - 1


@pytest.mark.parametrize(
    ("cells", "spec", "message"),
    [
        ([1, 2], {"column_types": {"y": "count"}}, '"column_types" names the column "y"'),
        ([1, 2.5], {"column_types": {"x": "count"}}, 'row 3 holds "2.5", which is not whole'),
        ([1, -2], {"column_types": {"x": "positive"}}, 'row 3 holds "-2.*negative'),
        ([1, 2, 3], {"column_types": {"x": "binary"}}, "3 different values"),
        ([*"xyz"], {"column_types": {"x": "ordinal"}}, "show no order"),
        (["6 hours", "2 days", "1 week"], {"column_types": {"x": "ordinal"}}, "show no order"),
        ([*"xyz"], {"column_types": {"x": ["x", "y"]}}, 'holds "z"'),
        ([*"xyz"], {"target": "x"}, 'holds "x", which is not a number'),
        ([3, 0], {"size_factor": "x"}, "row 3 .* cannot be a size factor"),
        ([1, 2], {"time": "x", "covariates": ["x"]}, '"covariates" and in "time"'),
        (["31/01/2024"], {"time": "x"}, "not a date written like"),
    ],
)
def test_cells_must_suit_what_the_spec_says(cells, spec, message):
    with pytest.raises(InputError, match=message):
        train(beside_mass(x=cells), **spec)


def test_a_huge_mapping_of_types_gets_one_short_message():
    with pytest.raises(InputError) as refusal:
        parse_spec({"column_types": dict.fromkeys(map(str, range(40_000)), None)})
    assert len(str(refusal.value)) < 200


def test_the_roles_of_an_ensemble_job():
    frame = beside_mass(
        price=MASS + 9, batch=[3, 1, 2], day=["day 10", "day 2", ""], depth=[100, 250]
    )
    spec = {"target": "price", "covariates": ["batch"], "time": "day", "size_factor": "depth"}
    data, _, layout = train(frame, **spec)
    assert dict(zip(data.columns, data.kinds, strict=True)) == {
        "mass": ColumnKind("continuous"),
        "batch": ColumnKind("categorical", use="covariate"),
        "day": ColumnKind("ordinal", ["day 2", "day 10"], "time"),
        "depth": ColumnKind("continuous", use="size_factor"),
    }
    np.testing.assert_allclose(data.target, MASS + 9)
    rows = new_rows(stored("depth,batch,mass\n120,4,0.5\n130,2,0.1\n"), layout)
    np.testing.assert_array_equal(
        rows.values[:], [[0.5, np.nan, np.nan, 120], [0.1, 2, np.nan, 130]]
    )
    assert 'no column "day"' in rows.notes[0]
    assert '"batch" holds "4"' in rows.notes[1]


def test_dates_as_time_are_days():
    data, _, _ = train(beside_mass(seen=["1970-01-03", "", "1970-02-01 12:00:00"]), time="seen")
    np.testing.assert_array_equal(data.values[:3][:, 1], [2, np.nan, 31.5])


def test_a_new_level_is_a_gap_with_a_note():
    layout = train(beside_mass(site=["south", "north", "east"]))[2]
    layout = Layout.from_json(json.loads(json.dumps(layout.to_json())))
    rows = new_rows(stored("mass,site\n0.1,west\n0.2,South\n0.3,\n"), layout)
    np.testing.assert_array_equal(rows.values[:][:, 1], [np.nan, 2, np.nan])
    [note] = rows.notes
    assert '"west"' in note and note.endswith("in row 2.")


def with_cells(values, *cells):
    return np.r_[cells, np.resize(values, N - len(cells))]


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (with_cells(MASS, -999, -999), [-999]),
        (with_cells(RANDOM.integers(18, 80, N), 999, 999), [999]),
        (with_cells([1, 2, 3, 4, 5], 98, 99, 99), [98, 99]),
        (with_cells(MASS, -999.9, -999.9), [-999.9]),
        (with_cells(RANDOM.integers(0, 90_000, N), -99, -99), [-99]),
        (with_cells(MASS, -999), []),
        (with_cells(MASS, -500, -500), []),
        (with_cells(RANDOM.integers(18, 90, N), 99, 99), []),
        (with_cells([9, 19, 29], 999, 999), []),
        (with_cells([0], 99, 99), []),
    ],
)
def test_missing_codes(cells, codes):
    data, _, layout = train(beside_mass(x=cells))
    np.testing.assert_array_equal(np.isnan(data.values[:][:, 1]), np.isin(cells, codes))
    assert len(layout.notes) == len(codes)


def test_codes_hold_in_new_rows_and_can_be_overruled():
    frame = beside_mass(x=with_cells(np.exp(MASS), -999, -999), wide=RANDOM.normal(0, 900, N))
    data, _, layout = train(frame)
    assert data.kinds[1].type == "positive"
    rows = new_rows(stored("mass,x,wide\n-999,-999,-999\n"), layout)
    np.testing.assert_array_equal(rows.values[:], [[np.nan, np.nan, -999]])
    for codes in ["none", {"x": []}]:
        assert train(frame, missing_codes=codes)[0].values[0][1] == -999
    assert np.isnan(train(frame, missing_codes={"mass": [MASS[0]]})[0].values[0][0])


def test_a_description_shows_cells_and_the_types_of_columns_that_are_left_out():
    table = stored(beside_mass(group=["a", "b", "c"]).to_csv(index=False))
    description = describe(table, ColumnsSpec())
    assert (description["preview"][1], description["preview_rows"][1]) == ([str(MASS[1]), "b"], 3)
    group = description["columns"][1]
    assert (group["role"], group["column_type"]) == ("ignored", "categorical")
