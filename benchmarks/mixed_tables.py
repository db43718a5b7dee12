"""Real tables with a type for each column, and a score for their fills."""

import numpy as np
import pandas as pd

from benchmarks.public_tables import table_path
from engplvm.data import ColumnKind, TrainingData
from engplvm.matrix import Matrix

_HORSE_ORDERED = "extremities periph_pulse pain peristalsis distension ng_tube cap_refill"
_HORSE_NAMED = "mucous ng_reflux feces abdomen abdo_appear"

# The columns to leave out, the type of most numbers, and the other types. Text is categorical.
TABLES = {
    "bfi": ("id", "ordinal", {}),
    "horse_colic": (
        "id surgical_lesion",
        "positive",
        {"ordinal": _HORSE_ORDERED, "categorical": _HORSE_NAMED, "continuous": "rectal_temp"},
    ),
    "german_credit": ("risk", "positive", {"ordinal": "rate residence credits"}),
    "titanic": ("", "count", {"positive": "age"}),
    "concrete": ("", "positive", {"continuous": "water coarse_aggregate fine_aggregate"}),
    "mite": ("", "count", {}),
    "guo_qpcr": ("label", "continuous", {}),
}


def load(inputs, name):
    left_out, usual, others = TABLES[name]
    types = {column: kind for kind, columns in others.items() for column in columns.split()}
    return typed(pd.read_csv(table_path(inputs, name)).drop(columns=left_out.split()), usual, types)


def typed(frame, usual="continuous", types=None):
    columns, kinds = [], []
    for name, cells in frame.items():
        kind = (types or {}).get(name, usual) if cells.dtype.kind in "if" else "categorical"
        kind = "binary" if cells.nunique() == 2 and kind != "count" else kind
        levels = []
        if kind in ("binary", "ordinal", "categorical"):
            codes, levels = pd.factorize(cells, sort=True)
            cells = np.where(codes < 0, np.nan, codes)
        columns.append(np.asarray(cells, float))
        kinds.append(ColumnKind(kind, [str(level) for level in levels]))
    return TrainingData(Matrix(np.column_stack(columns)), list(frame), kinds=kinds)


def hide(values, seed):
    return np.where(np.random.default_rng(seed).random(values.shape) < 0.2, np.nan, values)


def nearest_possible(fills, truth, types):
    """A peer's fills, kept within each column's range and made whole where its values are."""
    whole = np.isin(types, ("binary", "ordinal", "categorical", "count"))
    return np.clip(np.where(whole, fills.round(), fills), np.nanmin(truth, 0), np.nanmax(truth, 0))


def mean_error(fills, truth, hidden, types):
    """Over columns: the share of wrong levels if they have no order, else the RMSE in sds."""
    errors = np.where(hidden, fills - truth, np.nan)
    wrong = np.sum(np.abs(errors) > 0.5, axis=0) / hidden.sum(axis=0)
    rmse = np.sqrt(np.nanmean(errors**2, axis=0)) / np.nanstd(truth, axis=0)
    return np.mean(np.where(np.isin(types, ("binary", "categorical")), wrong, rmse))
