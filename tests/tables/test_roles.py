"""Which columns become features, and that new rows are read as the training rows were."""

import json

import numpy as np
import pandas as pd
import pytest

from engplvm.errors import InputError
from engplvm.specs.common import CommonSpec
from engplvm.tables import describe, new_rows, read_table, training_rows

RANDOM = np.random.default_rng(0)
N = 12
MASS = RANDOM.normal(size=N).round(2)


def train(content, **spec):
    return training_rows(read_table(content.encode()), CommonSpec(**spec))


def with_column(name, cells):
    return pd.DataFrame({"mass": MASS, name: cells}).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("n", range(1, N + 1), "id"),
        ("n", RANDOM.permutation(N), "id"),
        ("PatientID", RANDOM.permutation(1000)[:N], "id"),
        ("site_id", [3, 8] * 6, "ignored"),
        ("zip", [f"{7 * row:05}" for row in range(N)], "id"),
        ("who", [f"s{row}" for row in range(N)], "id"),
        ("colour", ["red", "blue"] * 6, "feature"),
        ("seen", ["31.01.2024", "01.02.2024"] * 6, "ignored"),
        ("seen", 45_000 + 9 * np.arange(N), "ignored"),
        ("date", [20240131, 20230201] * 6, "ignored"),
        ("label", [0, 1] * 6, "ignored"),
        ("Class", [2, 4] * 6, "ignored"),
        ("nothing", [None] * N, "ignored"),
        ("paid to date", 2000 + 100 * MASS, "feature"),
        ("group", MASS, "feature"),
        ("target", MASS, "ignored"),
        ("street", [f"{row} {'Elm' if row % 2 else 'Parkway'}" for row in range(N)], "id"),
        ("Id2", MASS, "feature"),
        ("y", MASS, "feature"),
        ("lipid", [3, 8] * 6, "feature"),
        ("NO", [31, 48, 17] * 4, "feature"),
        ("starting_salary", [41_000, 35_500, 38_250] * 4, "feature"),
        ("visitDate", [45_100, 45_020, 45_300] * 4, "ignored"),
        ("country", ["NA", *"ABCDEFGHIJK"], "id"),
        ("constant", [1] * N, "feature"),
        ("area", RANDOM.integers(30_000, 50_000, N), "feature"),
    ],
)
def test_suggested_roles(name, cells, role):
    data, _, layout = train(with_column(name, cells))
    assert layout.columns[1].role == role
    assert (name in data.columns) == (role == "feature")
    json.dumps(layout.to_json(), allow_nan=False)


def test_each_role_can_be_overridden():
    content = "n,class,a,b,c\n" + "".join(
        f"{row},{row % 2},{row}.5,x,0{row % 3}\n" for row in range(N)
    )
    data, ids, _ = train(content, include=["n", "class"], id_column="a", label="c")
    assert (data.columns, ids[0], data.classes) == (["n", "class"], "0.5", ["00", "01", "02"])
    assert train(content, ignore=["n", "c"])[0].columns == ["a"]


def test_ignoring_a_column_settles_its_bad_cell():
    content = with_column("length", [*MASS[1:], "about 3"])
    assert "about 3" in describe(read_table(content.encode()))["columns"][1]["problem"]
    assert train(content, ignore=["length"])[0].columns == ["mass"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"label": "Kind"}, 'Did you mean "kind"'),
        ({"ignore": ["year"]}, '"ignore" names the column "year"'),
        ({"label": "kind", "include": ["kind"]}, '"label" and in "include"'),
        ({"column_types": {"kind": "count"}}, 'row 2 holds "a"'),
    ],
)
def test_bad_choices_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        train(with_column("kind", ["a", "b"] * 6), **spec)


@pytest.mark.parametrize(
    ("cells", "classes", "unlabelled"),
    [
        (["MALE", "FEMALE", "NA", ""], ["FEMALE", "MALE"], 6),
        (["EU", "NA", "AS", "?"], ["AS", "EU", "NA"], 3),
        (["+", "-", "None", "007"], ["+", "-", "007", "None"], 0),
        (["\u00e9", "e\u0301", "1", "32 TE"], ["1", "32 TE", "\u00e9"], 0),
    ],
)
def test_labels_stay_as_typed(cells, classes, unlabelled):
    data, _, _ = train(with_column("kind", cells * 3), label="kind")
    assert (data.classes, np.sum(data.labels < 0)) == (classes, unlabelled)


def test_near_twins_and_unlabelled_rows_are_noted():
    notes = train(with_column("k", ["a", "A", "1", "1.0", "10", "?"] * 2), label="k")[2].notes
    assert [note[:22] for note in notes[:2]] == ['The labels "1", "1.0" ', 'The labels "A", "a" ar']
    assert notes[2:] == ["There is no label in rows 7, 13."]


def test_a_column_is_found_by_its_name_as_typed():
    name = "espe\u0300ce  vue"
    assert train(with_column(name, ["a", "b"] * 6), label=name)[0].classes == ["a", "b"]


def test_a_column_named_like_an_id_is_preferred():
    assert train("remark,id,mass\nwet,007,1.5\ndry,008,2.5\n")[1] == ["007", "008"]


@pytest.mark.parametrize("first", ["Bestellnummer", "番号"])
def test_sorted_whole_numbers_in_the_first_column_beat_names_and_free_text(first):
    numbers = np.cumsum(RANDOM.integers(2, 900, N))
    words = {"name": [f"Kim {row}" for row in range(N)], "note": [f"see {row}" for row in range(N)]}
    data, ids, _ = train(pd.DataFrame({first: numbers, **words, "mass": MASS}).to_csv(index=False))
    assert (data.columns, ids) == (["mass"], [str(number) for number in numbers])


def test_a_headerless_table_may_start_with_ids():
    ids = 1_000_000 + RANDOM.permutation(99_999)[:N]
    data, found, _ = train(pd.DataFrame({"a": ids, "b": MASS}).to_csv(index=False, header=False))
    assert (data.columns, found) == (["column_2"], [str(number) for number in ids])


LAYOUT = train("id;a;b;kind\nr1;1,5;2;x\nr2;2,5;7;y\n", label="kind")[2]


@pytest.mark.parametrize(
    ("content", "values", "ids"),
    [
        ("id;a;b\n007;1,234;1.234\n", [[1.234, 1234]], ["007"]),
        ("a,b\n1.234,5\n", [[1.234, 5]], ["1"]),
        ("extra,B,kind,A\nhello,2,x,1\n", [[1, 2]], ["1"]),
        ("a,b\n,1\n,2\n,3\n,4\n,5\n", [[np.nan, row] for row in range(1, 6)], [*"12345"]),
        ("a,b\n?,NA\n", [[np.nan, np.nan]], ["1"]),
        ("a,b\n,\n", [[np.nan, np.nan]], ["1"]),
        ("id,a,b\nr1,1,2\nr2,,\n", [[1, 2], [np.nan, np.nan]], ["r1", "r2"]),
        ("a,b\n1,2\n,\n3,4\n,\n,\n", [[1, 2], [np.nan, np.nan], [3, 4]], ["1", "2", "3"]),
        ("r9,1,2,x\n", [[1, 2]], ["r9"]),
        ("r9,1,2\n", [[1, 2]], ["r9"]),
        ("1,2\n", [[1, 2]], ["1"]),
        ('[{"b": 2, "a": null}]', [[np.nan, 2]], ["1"]),
    ],
)
def test_new_rows_follow_the_training_table(content, values, ids):
    found, found_ids, *_ = new_rows(read_table(content.encode()), LAYOUT)
    np.testing.assert_array_equal(found[:], values)
    assert found_ids == ids


def test_a_header_of_numbers_is_known_again_from_one_row():
    layout = train("sample,400,410\na,.1,.2\nb,.3,.1\n")[2]
    assert new_rows(read_table(b"410,400\n.5,.25\n"), layout).values[:].tolist() == [[0.25, 0.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,c\n1,2\n", 'lacks the column "b"'),
        ("a,b\n1,oops\n", 'Column "b", row 2 holds "oops"'),
        ("a,b\n1,inf\n", "infinite"),
        ("1,2,3,4,5\n", "no header and 5 columns"),
    ],
)
def test_new_rows_are_refused_with_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        new_rows(read_table(content.encode()), LAYOUT)
