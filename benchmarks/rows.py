"""Outliers, loadings, batches and pseudotime on real tables."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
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
NEIGHBOURS = 15


def fit(table, **spec):
    data = tables.training_rows(tables.as_table(table), parse_spec(spec), guess_roles=False)[0]
    return fit_data(data, **spec)[1]


def questionnaire(inputs, rng, narrow):
    data = mixed_tables.load(inputs, "bfi")
    train, new = np.split(rng.permutation(data.values[:]), [2000])
    spec = {"dims": [6], "kernels": ["linear"]} if narrow else {}
    model = fit_data(replace(data, values=Matrix(train)), **spec)[1]
    for name, rows in ("new", new), ("random", 1.0 * rng.integers(6, size=(500, 25))):
        flagged = np.mean(model.predict(rows, fills=False).outlier_p < 0.05)
        yield f"bfi: {name} respondents with `outlier_p` below 0.05", f"{flagged:.1%}"
    keyed = np.where(np.isin(data.columns, REVERSED_ITEMS), 5 - train, train)
    scales = np.nanmean(keyed.reshape(-1, 5, 5), axis=2)
    found = np.abs(np.corrcoef(scales.T, model.embedding().latent.T)[:5, 5:])
    best = (f"{row.max():.2f} (axis {row.argmax() + 1})" for row in found)
    yield "bfi: each scale's highest correlation with an axis", ", ".join(best)


def outliers(inputs, rng, narrow):
    for name in available(inputs, ["odds_cardio", "odds_letter", "odds_vowels"]):
        arrays = np.load(table_path(inputs, name))
        values, odd = arrays["X"].astype(float), arrays["y"].ravel()
        model = fit(values, **({"dims": [3], "kernels": ["rbf"], "starts": 1} if narrow else {}))
        standard = scale(values)
        scores = (
            -model.training_answers(fills=False).outlier_p,
            -IsolationForest(random_state=0).fit(standard).score_samples(standard),
            KDTree(standard).query(standard, 6)[0][:, -1],
        )
        areas = ", ".join(f"{roc_auc_score(odd, each):.3f}" for each in scores)
        yield f"{name}: our AUC, an isolation forest's, and the fifth neighbour's", areas


def neighbourhoods(points, kinds, batches):
    """The share of kinds that neighbours get right, the same across batches, and the mixing."""
    kinds, batches = pd.factorize(kinds)[0], pd.factorize(batches)[0]

    def right(near, rows):
        return np.eye(kinds.max() + 1)[kinds[near]].sum(axis=1).argmax(axis=1) == kinds[rows]

    near, across = KDTree(points).query(points, NEIGHBOURS + 1)[1][:, 1:], []
    for batch in np.unique(batches):
        own, others = batches == batch, np.flatnonzero(batches != batch)
        across += [*right(others[KDTree(points[others]).query(points[own], NEIGHBOURS)[1]], own)]
    shares = right(near, slice(None)), across, batches[near] != batches[:, None]
    return ", ".join(f"{np.mean(share):.3f}" for share in shares)


def batches(inputs, rng, narrow):
    cells = anndata.read_h5ad(table_path(inputs, "kang_ifnb"))
    counts, known = cells.X.toarray(), (cells.obs["cell_type"], cells.obs["batch"])
    logged = scale(np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))).clip(max=10)
    components = PCA(30, random_state=0).fit_transform(logged)
    yield "kang_ifnb: 30 principal components", neighbourhoods(components, *known)
    spec = {"dims": [15], "kernels": ["linear"]} if narrow else {}
    unlabelled = anndata.AnnData(cells.X, cells.obs[["batch"]], cells.var)
    latent = fit(unlabelled, covariates=["batch"], **spec).embedding().latent
    yield "kang_ifnb: our embedding", neighbourhoods(latent, *known)


def pseudotime(inputs, rng, narrow):
    values, labels = support.load_table(inputs, "guo_qpcr")
    stages = np.log2([float(label.split()[0]) for label in labels])
    hidden = rng.random(len(stages)) < 0.2
    table = pd.DataFrame(values).rename(columns=str).assign(stage=np.where(hidden, np.nan, stages))
    spec = {"dims": [2], "kernels": ["rbf"], "starts": 1} if narrow else {}
    found = fit(table, time="stage", **spec).embedding().pseudotime
    agreement = spearmanr(found[hidden], stages[hidden]).statistic
    yield "guo_qpcr: rank correlation of pseudotime with hidden stages", f"{agreement:.3f}"


def main():
    parts = {part.__name__: part for part in (questionnaire, outliers, batches, pseudotime)}
    parser = support.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=1, help="of the splits")
    parser.add_argument("--narrow-search", action="store_true", help="try only one dim and kernel")
    options = parser.parse_args()
    rng, narrow = np.random.default_rng(options.seed), options.narrow_search or options.quick
    rows = [row for name in options.only for row in parts[name](options.inputs, rng, narrow)]
    support.print_table(["Measure", "Figure"], rows)


if __name__ == "__main__":
    main()
