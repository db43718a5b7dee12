"""Outliers and loadings on real tables."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from benchmarks import mixed_tables, support
from benchmarks.jobs import fit_data
from benchmarks.public_tables import available, table_path
from engplvm import tables
from engplvm.matrix import Matrix
from engplvm.specs import parse_spec

REVERSED_ITEMS = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]


def fit(table, **spec):
    data = tables.training_rows(tables.as_table(table), parse_spec(spec), guess_roles=False)[0]
    return fit_data(data, **spec)[1]


def questionnaire(inputs, rng, quick):
    data = mixed_tables.load(inputs, "bfi")
    train, new = np.split(rng.permutation(data.values[:]), [2000])
    spec = {"dims": [6], "kernels": ["linear"]} if quick else {}
    model = fit_data(replace(data, values=Matrix(train)), **spec)[1]
    for name, rows in ("new", new), ("random", 1.0 * rng.integers(6, size=(500, 25))):
        flagged = np.mean(model.predict(rows, fills=False).outlier_p < 0.05)
        yield f"bfi: {name} respondents with `outlier_p` below 0.05", f"{flagged:.1%}"
    keyed = np.where(np.isin(data.columns, REVERSED_ITEMS), 5 - train, train)
    scales = np.nanmean(keyed.reshape(-1, 5, 5), axis=2)
    found = np.abs(np.corrcoef(scales.T, model.embedding().latent.T)[:5, 5:])
    best = (f"{row.max():.2f} (axis {row.argmax() + 1})" for row in found)
    yield "bfi: each scale's highest correlation with an axis", ", ".join(best)


def outliers(inputs, rng, quick):
    for name in available(inputs, ["odds_cardio", "odds_letter", "odds_vowels"]):
        arrays = np.load(table_path(inputs, name))
        values, odd = arrays["X"].astype(float), arrays["y"].ravel()
        model = fit(values, **({"dims": [3], "kernels": ["rbf"], "starts": 1} if quick else {}))
        standard = scale(values)
        scores = (
            -model.training_answers(fills=False).outlier_p,
            -IsolationForest(random_state=0).fit(standard).score_samples(standard),
            KDTree(standard).query(standard, 6)[0][:, -1],
        )
        areas = ", ".join(f"{roc_auc_score(odd, each):.3f}" for each in scores)
        yield f"{name}: our AUC, an isolation forest's, and the fifth neighbour's", areas


def main():
    parts = {part.__name__: part for part in (questionnaire, outliers)}
    parser = support.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=1, help="of the splits")
    options = parser.parse_args()
    rng, quick = np.random.default_rng(options.seed), options.quick
    rows = [row for name in options.only for row in parts[name](options.inputs, rng, quick)]
    support.print_table(["Measure", "Figure"], rows)


if __name__ == "__main__":
    main()
