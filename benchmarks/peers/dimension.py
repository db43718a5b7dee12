"""The dim that the usual estimators give for each table, whose columns are standardised."""

import sys
import warnings

import numpy as np
import skdim
from sklearn.decomposition import PCA

warnings.simplefilter("ignore")
DANCO_ROWS, DANCO_DIMS = 500, 15  # it simulates a table for every dim that it considers


def parallel_analysis(values):
    """Horn's: eigenvalues above the 95th percentile of those of shuffled columns."""
    rng = np.random.default_rng(0)
    shuffled = [np.linalg.svd(rng.permuted(values, axis=0), compute_uv=False) for _ in range(20)]
    above = np.linalg.svd(values, compute_uv=False) > np.quantile(shuffled, 0.95, axis=0)
    return np.argmin(np.r_[above, False])


def minka(values):
    return PCA("mle").fit(values).n_components_


def two_nn(values):
    return skdim.id.TwoNN().fit(values).dimension_


def danco(values):
    estimator = skdim.id.DANCo(D=min(values.shape[1], DANCO_DIMS), random_state=0, fractal=False)
    return estimator.fit(values[:DANCO_ROWS]).dimension_


def answer(estimator, values):
    """-1 if the estimator refuses the table."""
    try:
        return round(float(estimator(values)))
    except (ValueError, IndexError, OverflowError):
        return -1


given, found = np.load(sys.argv[1]), {}
for name in given:
    values = np.random.default_rng(0).permutation(np.unique(given[name], axis=0))
    values = values[:, values.std(axis=0) > 0]
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    found[name] = [answer(each, values) for each in (parallel_analysis, minka, two_nn, danco)]
np.savez(sys.argv[2], **found)
