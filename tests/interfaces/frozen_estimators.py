"""Freeze estimators of the current format: `python -m tests.interfaces.frozen_estimators`.

Run it once for each new format, and keep the earlier archives.
"""

import dataclasses
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import engplvm
from engplvm import saved

ARCHIVES = Path(__file__).parents[1] / "service" / "frozen"
SMALL = {"starts": 2, "iterations": 40, "inducing_points": 12}
ESTIMATORS = {
    "curved": ("EnsembleGPLVM", {"dims": [1, 2], "kernels": ["rbf"]}),
    "linear": ("EnsembleGPLVM", {"dims": [2, 3], "kernels": ["linear"]}),
    "classifier": ("EnsembleGPLVMClassifier", {"dims": [1, 2], "kernels": ["rbf", "linear"]}),
}
ATTRIBUTES = (
    *("dim_", "kernel_", "dimension_posterior_", "kernel_posterior_", "result_"),
    *("embedding_", "embedding_sd_", "n_features_in_", "feature_names_in_", "classes_"),
)


def table(rows, seed):
    """A noisy surface in six columns of unlike scales, with gaps and a constant column."""
    rng = np.random.default_rng(seed)
    s, t = rng.normal(size=(2, rows))
    values = np.c_[s, np.sin(2 * s), t, s * t, np.cos(s + t), s - t]
    values = (values + 0.05 * rng.normal(size=values.shape)) * [1, 1, 30, 1, 0.1, 1] + 5
    values[rng.random(values.shape) < 0.08] = np.nan
    frame = pd.DataFrame(values, columns=["age", "bmi", "mass (g)", "dose", "größe", "rate"])
    frame.insert(2, "constant", 7.0)
    return frame, np.array(["low", "mid", "high"])[np.digitize(s, [-0.4, 0.4])]


def new_rows():
    """Ordinary rows, then an empty one, one with a bad cell, and one far from all the others."""
    frame, _ = table(10, seed=1)
    frame.iloc[7] = np.nan
    frame.loc[8, "dose"] = 40.0
    frame.iloc[9] *= 4
    return frame


def answers_of(estimator, rows):
    """All that an estimator says, by name."""
    said = {name: getattr(estimator, name, None) for name in ATTRIBUTES}
    said |= dataclasses.asdict(estimator.answers(rows))
    for method in ("transform", "score_samples", "predict_proba", "predict"):
        if hasattr(estimator, method):
            said[method] = getattr(estimator, method)(rows)
    if hasattr(estimator, "inverse_transform"):
        said["inverse_transform"] = estimator.inverse_transform(estimator.embedding_[:5])
    said = {name: value for name, value in said.items() if value is not None}
    return json.loads(json.dumps(said, default=np.ndarray.tolist))


def freeze():
    rows = new_rows()
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "new_rows.csv"), index=False)
        for name, (kind, spec) in ESTIMATORS.items():
            estimator = getattr(engplvm, kind)(**SMALL, **spec).fit(*table(60, seed=0))
            estimator.save(Path(folder, f"{name}.engplvm"))
            Path(folder, f"{name}.json").write_text(json.dumps(answers_of(estimator, rows)))
        shutil.make_archive(str(ARCHIVES / f"estimators_{saved.FORMAT}"), "zip", folder)


if __name__ == "__main__":
    freeze()
