import csv
import io
import json

import numpy as np

from engplvm.data import RowAnswers
from engplvm.report import outputs

ANSWERS = RowAnswers(
    probabilities=np.array([[0.25, 0.75], [0.875, 0.125]]),
    latent=np.array([[0.1 + 0.2], [-1.0]]),
    log_density=np.array([-3.5, np.nan]),
    values=np.array([[1.0, 2.0], [3.0, 4.0]]),
    outlier_columns=[["@id", "id"], []],
    empty=np.array([False, True]),
)
ARGUMENTS = (["007", '=HYPERLINK("x"), a'], ANSWERS, ["id", "@id"], ["-1", "=1+1"])


def test_rows_are_strict_json():
    first, second = json.loads(json.dumps(outputs.to_rows(*ARGUMENTS), allow_nan=False))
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
    first, second = csv.DictReader(io.StringIO(outputs.to_csv(*ARGUMENTS).decode()))
    assert (first["id"], first["label"], first["outlier_columns"]) == ("007", "'=1+1", "'@id; id")
    assert (second["id"], second["label"]) == ('\'=HYPERLINK("x"), a', "-1")
    assert (float(first["latent_1"]), first["value_id"]) == (0.1 + 0.2, "1")
    assert second["log_density"] == ""


def test_rows_give_back_their_answers():
    rows = outputs.to_rows(*ARGUMENTS)
    assert outputs.to_csv(*outputs.from_rows(rows)) == outputs.to_csv(*ARGUMENTS)
