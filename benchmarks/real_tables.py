"""Real tables as an analyst would load them, less their labels and targets."""

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.public_tables import available, table_path

# Each table's label or target, if it has one.
PUBLIC = {"bfi": None, "holzinger": None, "mite": None, "isomap_faces_32": None}
PUBLIC |= {"horse_colic": "surgical_lesion", "german_credit": "risk", "titanic": "survived"}
PUBLIC |= {"tecator": "fat", "concrete": "compressive_strength", "pbmc_logged": "cell_type"}
PUBLIC |= dict.fromkeys(["pima", "wisconsin", "ionosphere", "oil_train", "guo_qpcr"], "label")
BUNDLED = "wine", "breast_cancer", "diabetes"  # with scikit-learn


def at_hand(inputs, names):
    public = available(inputs, [name for name in names if name not in BUNDLED])
    return [name for name in names if name in BUNDLED or name in public]


def features(inputs, name):
    if name in BUNDLED:
        return getattr(datasets, f"load_{name}")(as_frame=True).data
    path = table_path(inputs, name)
    if path.suffix == ".npz":
        return pd.DataFrame(max(np.load(path).values(), key=np.size))
    return pd.read_csv(path).drop(columns=[PUBLIC[name], "id"], errors="ignore")


def labels(inputs, name):
    """Each row's class, or None if the table has no column of classes."""
    if name in BUNDLED:
        column = getattr(datasets, f"load_{name}")(as_frame=True).target
    else:
        column = PUBLIC[name] and pd.read_csv(table_path(inputs, name))[PUBLIC[name]]
    return column if column is not None and column.nunique() <= 12 else None
