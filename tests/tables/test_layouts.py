"""Rows that are no data, tables on their side, and what is told about new rows."""

import numpy as np
import pandas as pd
import pytest

from engplvm.errors import InputError
from engplvm.tables import Layout, new_rows
from tests.tables.files import read, stored

RANDOM = np.random.default_rng(1)
FRAME = pd.DataFrame(
    RANDOM.normal([20, 5, 300], [4, 1, 30], (14, 3)).round(2),
    [f"T-{row}" for row in range(14)],
    ["depth", "salt", "flow"],
)
CLEAN = FRAME.to_csv()


@pytest.mark.parametrize("units", [",,‰,", "unit,m,%,m³/s", ",[m],[psu],[l]"])
def test_a_row_of_units_is_skipped_with_a_note(units):
    data, _, layout = read(CLEAN.replace("flow\n", f"flow\n{units}\n"))
    assert (data.columns, len(data.values)) == ([*FRAME], 14)
    assert layout.notes[0].startswith("Skipped row 2")


@pytest.mark.parametrize("units", [",m,,", "unit,m,psu,l"])
def test_words_that_may_be_units_are_asked_about(units):
    content = CLEAN.replace("flow\n", f"flow\n{units}\n")
    with pytest.raises(InputError, match='"first_row" to 3'):
        read(content)
    assert read(content, first_row=3)[0].columns == [*FRAME]


@pytest.mark.parametrize("digits", [1, 2, 12])
def test_a_row_of_means_is_known_in_any_language(digits):
    content = CLEAN + ",".join(["平均", *FRAME.mean().round(digits).astype(str)])
    with pytest.raises(InputError, match=r'means of the rows above.*"last_row" to 15'):
        read(content)


def test_a_middling_last_answer_is_no_summary():
    answers = np.vstack([RANDOM.integers(1, 8, (200, 25)), np.full(25, 4)])
    assert len(read(pd.DataFrame(answers).add_prefix("q").to_csv(index=False))[1]) == 201


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("ids", [[str(3 * row + 1) for row in range(14)], ["5S", *"ABCDEFGHIJKLM"]])
def test_the_row_names_of_r(separator, ids):
    data, found, _ = read(FRAME.set_axis(ids).to_csv(sep=separator, index_label=False))
    assert (data.columns, found) == ([*FRAME], ids)


@pytest.mark.parametrize("top", ["", "Mushrooms\n", "cap,gills,ring\n", "Fungi\ncap,gills,ring\n"])
def test_a_table_of_nothing_but_words(top):
    data, _, _ = read(top + "x,x,n\nx,b,n\n\nf,b,y\nf,x,y\n" * 3)
    assert data.values.shape == (12, 3)
    assert data.columns[0] == ("cap" if "cap" in top else "column_1")


def test_numpy_comments_out_its_header():
    assert read("# " + FRAME.to_csv(index=False))[0].columns == [*FRAME]


@pytest.mark.parametrize(
    "content",
    [
        FRAME.T.to_csv(),
        "Tides\n\n" + FRAME.T.to_csv(sep="\t", index_label=False),
        FRAME.T.to_parquet(),
    ],
    ids=["csv", "from R", "parquet"],
)
def test_transpose(content):
    data, ids, _ = read(content, transpose=True)
    assert (data.columns, ids) == ([*FRAME], [*FRAME.index])
    np.testing.assert_array_equal(data.values[:], FRAME)


LAYOUT = read(FRAME.to_csv(index_label="tide_id"))[2]


@pytest.mark.parametrize(
    ("content", "ids", "note"),
    [
        ("tide_id,depth,salt,flow\nT-1,20,5,300\n,,,\nT-77,,,\n", ["T-1", "T-77"], "empty row 3"),
        ("depth,salt,flow\n20,5,300\n\n21,4,310\n", ["1", "2"], "Skipped empty row 3"),
        ("depth,salt,flow\n20,5,300\n", ["1"], "the ids count the rows"),
        ("Tide ID,depth,salt,flow\nT-1,20,5,300\n", ["T-1"], 'come from "Tide ID"'),
        ("sample,depth,salt,flow\nT-1,20,5,300\n", ["T-1"], 'come from "sample"'),
        ("20,5,300\n", ["1"], "matched by position"),
        ("300,5,20\n", ["1"], 'values of "depth", "flow" do not fit'),
    ],
)
def test_new_rows_are_told_what_was_assumed(content, ids, note):
    rows = new_rows(stored(content), LAYOUT)
    assert rows.ids == ids
    assert note in " ".join(rows.notes)


def test_clean_new_rows_get_no_notes():
    assert new_rows(stored(FRAME.to_csv(index_label="tide_id")), LAYOUT).notes == []


def test_a_layout_of_the_first_release_still_matches_rows():
    column = {"type": "number", "missing": 0, "role": "feature", "reason": "", "problem": None}
    record = {
        "rows": 9,
        "columns": [column | {"name": "# a"}, column | {"name": "b"}],
        "has_header": True,
        "separator": ",",
        "decimal": ".",
        "notes": [],
        "features": ["# a", "b"],
        "id_column": None,
        "label": None,
        "missing": ["-1"],
    }
    rows = new_rows(stored("# a,b\n-999,-1\n"), Layout.from_json(record))
    np.testing.assert_array_equal(rows.values[:], [[-999, np.nan]])
