"""The usual imputers, on tables of mixed columns. Their fills are cached."""

import warnings

import numpy as np
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from benchmarks import support

cache = Memory(support.OUT / "peers", verbose=0).cache


def through_indicators(impute, values, types):
    """Numbers are standardised. A categorical column gets an indicator for each level."""
    centre, sd = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    blocks = []
    for column, (cells, kind) in enumerate(zip(values.T, types, strict=True)):
        if kind == "categorical":
            block = 1.0 * (cells[:, None] == np.unique(cells[~np.isnan(cells)]))
            blocks.append(np.where(np.isnan(cells)[:, None], np.nan, block))
        else:
            blocks.append((cells[:, None] - centre[column]) / (sd[column] or 1))
    widths = [block.shape[1] for block in blocks]
    with warnings.catch_warnings(action="ignore"):
        filled = np.split(impute(np.hstack(blocks)), np.cumsum(widths)[:-1], axis=1)
    return np.column_stack(
        [
            np.unique(values[:, column])[block.argmax(axis=1)]
            if types[column] == "categorical"
            else centre[column] + sd[column] * block[:, 0]
            for column, block in enumerate(filled)
        ]
    )


@cache
def by_neighbours(values, types, neighbours):
    imputer = KNNImputer(n_neighbors=neighbours, weights="distance")
    return through_indicators(imputer.fit_transform, values, types)


@cache
def by_chained_regression(values, types):
    return through_indicators(IterativeImputer(random_state=0).fit_transform, values, types)


@cache
def by_copula(values):
    """gcimpute has no unordered columns and fails on their indicators, so it is given codes."""
    return support.run_peer("copula", values=values)["filled"]


@cache
def by_forests(values, types, rounds=4, trees=60):
    """missForest (Stekhoven and Bühlmann, 2012), with the leaves and splits of its R package."""
    gaps = np.isnan(values)
    filled = np.where(gaps, np.nanquantile(values, 0.5, axis=0, method="nearest"), values)
    for seed in range(rounds):
        for column in np.argsort(gaps.sum(axis=0)):
            hidden, others = gaps[:, column], np.delete(filled, column, axis=1)
            if not hidden.any():
                continue
            named = types[column] in ("binary", "categorical")
            forest = (RandomForestClassifier if named else RandomForestRegressor)(
                trees, max_features="sqrt", min_samples_split=2 if named else 5, random_state=seed
            )
            forest.fit(others[~hidden], values[~hidden, column])
            filled[hidden, column] = forest.predict(others[hidden])
    return filled


PEERS = {
    "KNNImputer, 5": lambda values, types: by_neighbours(values, types, 5),
    "KNNImputer, 20": lambda values, types: by_neighbours(values, types, 20),
    "IterativeImputer": by_chained_regression,
    "Random forests": by_forests,
    "gcimpute": lambda values, types: by_copula(values),
}
