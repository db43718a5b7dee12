import csv
import io
import json

import numpy as np

from engplvm.data import ColumnKind, RowAnswers
from engplvm.report.outputs import Answered, Names
from engplvm_api import schemas

NUMBERS = Answered(
    ["007", '=HYPERLINK("x"), a'],
    RowAnswers(
        probabilities=np.array([[0.25, 0.75], [0.875, 0.125]]),
        latent=np.array([[0.1 + 0.2], [-1.0]]),
        log_density=np.array([-3.5, np.nan]),
        values=np.array([[1.0, 2.0], [3.0, 4.0]]),
        outlier_columns=[["@id", "id"], []],
        empty=np.array([False, True]),
    ),
    Names(["id", "@id"], [ColumnKind()] * 2, ["-1", "=1+1"]),
)
MIXED = Answered(
    ["a"],
    RowAnswers(
        values=np.array([[1.0, 3.0, 2.0, 1.0]]),
        values_low=np.array([[np.nan, 1.0, 1.5, 0.0]]),
        value_probabilities=np.array([[0.25, 0.75, 0.125, 0.875]]),
    ),
    Names(
        ["site", "visits", "age", "pain"],
        [
            ColumnKind("categorical", ["north", "=south"]),
            ColumnKind("count"),
            ColumnKind(),
            ColumnKind("ordinal", ["mild", "severe"]),
        ],
        level_names={"site": ["north", "=south"], "pain": ["mild", "severe"]},
    ),
)


def read_csv(answered):
    return list(csv.DictReader(io.StringIO(answered.to_csv().decode())))


def test_rows_are_strict_json():
    first, second = json.loads(json.dumps(NUMBERS.to_rows(), allow_nan=False))
    assert first == {
        "id": "007",
        "label": "=1+1",
        "probabilities": {"-1": 0.25, "=1+1": 0.75},
        "latent": [0.1 + 0.2],
        "log_density": -3.5,
        "values": {"id": 1.0, "@id": 2.0},
        "outlier_columns": ["@id", "id"],
        "empty": False,
    }
    assert second["log_density"] is None


def test_csv_keeps_digits_and_runs_no_formula():
    first, second = read_csv(NUMBERS)
    assert (first["id"], first["label"], first["outlier_columns"]) == ("007", "'=1+1", "'@id; id")
    assert (second["id"], second["label"]) == ('\'=HYPERLINK("x"), a', "-1")
    assert (float(first["latent_1"]), first["value_id"]) == (0.1 + 0.2, "1")
    assert second["log_density"] == ""


def test_levels_are_text_and_counts_are_whole():
    [row] = MIXED.to_rows()
    values = '{"site": "=south", "visits": 3, "age": 2.0, "pain": "severe"}'
    assert json.dumps(row["values"]) == values
    assert row["values_low"] == {"site": None, "visits": 1, "age": 1.5, "pain": "mild"}
    assert row["value_probabilities"] == {
        "site": {"north": 0.25, "=south": 0.75},
        "pain": {"mild": 0.125, "severe": 0.875},
    }
    assert schemas.Row(**row).model_dump(exclude_unset=True) == row

    [flat] = read_csv(MIXED)
    assert (flat["value_site"], flat["value_visits"], flat["low_site"]) == ("'=south", "3", "")
    assert (flat["low_pain"], flat["level_pain=severe"]) == ("mild", "0.875")


def test_the_rest_schema_has_every_answer():
    assert set(schemas.Row.model_fields) == {"id", "label", *vars(RowAnswers())}
