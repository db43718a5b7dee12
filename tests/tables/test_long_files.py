"""The fast reader of long text files gives what the general one does."""

import numpy as np
import pandas as pd
import pytest

from engplvm.errors import InputError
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
    monkeypatch.setattr(long_text, "_BLOCK_BYTES", 2000)
    assert outcome(content, **options) == general
    assert not is_fast or stored(content, **options).matrix is not None
