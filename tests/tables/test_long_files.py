"""The fast reader of long text files gives what the general one does."""

import numpy as np
import pandas as pd
import pytest

from engplvm.errors import InputError
from engplvm.specs.common import ColumnsSpec
from engplvm.tables import describe, new_rows, source, training_rows
from engplvm.tables.formats import long_text
from tests.tables.files import read, stored

RANDOM = np.random.default_rng(0)
N = 500
FRAME = pd.DataFrame(
    {
        "id": [f"{row:05}" for row in range(N)],
        "mass": np.where(RANDOM.random(N) < 0.1, np.nan, RANDOM.normal(size=N).round(4)),
        "größe": RANDOM.lognormal(size=N).round(2),
        "eggs": RANDOM.poisson(3, N),
        "site": RANDOM.choice(["north, upper", "south"], N),
        "kind": RANDOM.choice(["1.0", "02"], N),
    }
)
CLEAN = FRAME.to_csv(index=False)


def with_line(line):
    return CLEAN.replace("\n00400,", f"\n{line}\n00400,")


def outcome(content, **options):
    try:
        data, ids, layout = read(content, "kind", **options)
    except InputError as error:
        return str(error)
    return data.values[:].tobytes(), data.kinds, data.labels.tolist(), data.classes, ids, layout


@pytest.mark.parametrize(
    ("content", "options", "is_fast"),
    [
        (CLEAN, {}, True),
        ("Birds\n\n" + CLEAN.replace("\n", "\r\n") + "\nSource: field notes\n", {}, True),
        (
            FRAME.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
            {"encoding": "cp1252"},
            True,
        ),
        (with_line("x,n.d., 1.5 ,3,south,02"), {"missing": "n.d."}, True),
        (with_line('x,"3,2 kg",1.5,3,south,02'), {}, True),
        (with_line("x,inf,1.5,3,south,02"), {}, True),
        (CLEAN + "Total,1,2,3,,\n", {}, False),
        (CLEAN, {"last_row": 400}, False),
        (CLEAN, {"first_row": 400}, False),
        (with_line(""), {}, False),
        (with_line(",,,,,"), {}, False),
        (with_line("x,1,2"), {}, False),
        (with_line('x,1,2,3,"two\nlines",02'), {}, False),
        (with_line('x,1,2,3, "south",02'), {}, False),
        (CLEAN.encode("utf-16"), {}, False),
    ],
    ids=range(15),
)
def test_both_readers_agree(content, options, is_fast, monkeypatch):
    general = outcome(content, **options)
    monkeypatch.setattr(long_text, "_FEWEST_BYTES", 0)
    monkeypatch.setattr(source, "_BLOCK_BYTES", 2000)
    assert outcome(content, **options) == general
    assert not is_fast or stored(content, **options).matrix is not None


@pytest.fixture
def every_file_is_long(monkeypatch):
    monkeypatch.setattr(long_text, "_FEWEST_BYTES", 0)
    monkeypatch.setattr(long_text, "_SPARE_TEXT_CELLS", 0)
    monkeypatch.setattr(source, "_BLOCK_BYTES", 2000)


def typed_frame(decimal="."):
    """Its middle columns all pass for numbers in the first and the last lines."""
    in_middle = (np.arange(N) > 350) & (np.arange(N) < 400)
    frame = pd.DataFrame(
        {
            "first": RANDOM.normal(size=N).round(3).astype(str),
            "dose": RANDOM.choice(["2.50", "2.5", "1e1", "+3", "NA"], N),
            "section": [f"{row // 20}.{row % 20}" for row in RANDOM.permutation(N)],
            "agent": np.where(in_middle, "007", RANDOM.integers(10, 90, N).astype(str)),
            "card": np.where(in_middle, "12345678901234567891", "12"),
            "flag": np.where(in_middle, RANDOM.choice(["TRUE", "false"], N), ""),
            "last": RANDOM.normal(size=N).round(3).astype(str),
        }
    )
    return frame.map(lambda cell: cell.replace(".", decimal))


@pytest.mark.parametrize("decimal", ".,")
def test_any_column_comes_back_as_typed(decimal, every_file_is_long):
    frame = typed_frame(decimal)
    table = stored(frame.to_csv(index=False, sep=";"))
    assert not any(map(table.is_text, (1, 2, 4)))
    for place, name in enumerate(frame):
        for rows in (slice(None), slice(8), slice(290, 310), slice(N - 3, N)):
            assert table.text(place, rows).to_pylist() == frame[name].tolist()[rows]
    data, ids, layout = training_rows(table, ColumnsSpec(label="dose", id_column="section"))
    assert set(data.classes) == set(frame["dose"]) - {"NA"}
    assert ids == new_rows(table, layout).ids == frame["section"].tolist()


def test_roles_and_types_do_not_depend_on_the_reader(request):
    content = typed_frame().to_csv(index=False)
    general = describe(stored(content))
    request.getfixturevalue("every_file_is_long")
    assert stored(content).matrix is not None and describe(stored(content)) == general


def test_a_header_of_numbers_is_found_in_long_new_rows(every_file_is_long):
    frame = pd.DataFrame(RANDOM.normal(size=(N, 3)).round(3), columns=["0.50", "-0.20", "0.10"])
    *_, layout = training_rows(stored(frame.to_csv(index=False), header_row=1), ColumnsSpec())
    table = stored(frame.iloc[:, ::-1].to_csv(index=False))
    assert table.matrix is not None and not table.has_header
    assert np.array_equal(new_rows(table, layout).values[:], frame)
