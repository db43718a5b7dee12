"""The regressors that ours is compared with, on standardised and one-hot columns."""

import warnings

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from benchmarks.classification_peers import encoder


def ridge(train, target):
    return RidgeCV(np.logspace(-6, 4, 31)).fit(train, target)


def forest(train, target):
    """The columns tried and the size of its leaves are chosen by the out-of-bag error."""
    forests = [
        RandomForestRegressor(
            200, max_features=tried, min_samples_leaf=leaf, oob_score=True, random_state=0
        ).fit(train, target)
        for tried, leaf in ((1.0, 1), (1 / 3, 1), (1 / 3, 5))
    ]
    return max(forests, key=lambda each: each.oob_score_)


def boosting(train, target):
    """Its depth and its number of trees are chosen by cross-validation."""

    def booster(depth, trees):
        return HistGradientBoostingRegressor(
            max_depth=depth, max_iter=trees, min_samples_leaf=10, max_features=0.5, random_state=0
        )

    losses = np.zeros((2, 400))
    for kept, held in KFold(3, shuffle=True, random_state=0).split(train):
        for place, depth in enumerate((2, 5)):
            stages = booster(depth, 400).fit(train[kept], target[kept]).staged_predict(train[held])
            losses[place] += [np.sum((each - target[held]) ** 2) for each in stages]
    place, stage = np.unravel_index(losses.argmin(), losses.shape)
    return booster((2, 5)[place], stage + 1).fit(train, target)


def process(train, target):
    """Matérn 5/2, tuned on up to 400 rows, with a lengthscale for each of up to 20 columns.

    A spectrum is first cut to 10 whitened principal components, and any other wide table gets one
    lengthscale.
    """
    pca = PCA(min(10, train.shape[1]), whiten=True, random_state=0).fit(train)
    steps = [pca] if train.shape[1] > 20 and pca.explained_variance_ratio_.sum() > 0.99 else []
    points = pca.transform(train) if steps else train
    lengthscales = np.full(points.shape[1] if points.shape[1] <= 20 else 1, points.shape[1] ** 0.5)
    kernel = ConstantKernel() * Matern(lengthscales, nu=2.5) + WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore"):
        tuned = GaussianProcessRegressor(kernel, normalize_y=True).fit(points[:400], target[:400])
    final = GaussianProcessRegressor(tuned.kernel_, optimizer=None, normalize_y=True)
    return make_pipeline(*steps, final).fit(train, target)


PEERS = {"ridge": ridge, "random forest": forest, "boosting": boosting, "GP": process}


def predict(peer, train, target, test, categorical):
    prepare = encoder(train, categorical)
    return PEERS[peer](prepare.transform(train), target).predict(prepare.transform(test))
