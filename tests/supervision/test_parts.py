"""Folds, nesting, the design and the shared learners, against scikit-learn and closed forms."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern
from sklearn.tree import ExtraTreeClassifier

from engplvm.data import ColumnKind
from engplvm.matrix import Matrix
from engplvm.supervision.design import Design
from engplvm.supervision.folds import FOLDS, choose_labelled
from engplvm.supervision.forest import Forest
from engplvm.supervision.local import place_among
from engplvm.supervision.nesting import KEPT, TRIALS, Nest
from engplvm.supervision.process import Process


def labelled_rows(values, classes=None):
    classes = np.zeros(len(values), int) if classes is None else classes
    return choose_labelled(Matrix(values), classes >= 0, classes, seed=0)


def wave(rows, seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (rows, 2))
    return points, np.sin(3 * points[:, 0]) * points[:, 1], rng.normal(0, 0.1, rows)


@pytest.mark.parametrize("rows", [60, 4000])
def test_no_fit_that_answers_for_a_row_saw_it_its_copy_or_the_trials_fold(rows):
    values = np.random.default_rng(0).normal(size=(rows, 2))
    values[: rows // 10] = values[-(rows // 10) :]
    labelled = labelled_rows(values)
    identity, count = values[labelled.rows, 0], len(labelled.folds)
    assert (labelled.teachers is None) == (rows == 60)

    def leaks(seen, rows):
        """[rows, 1 + folds]: whether the fit saw each row, and any row of each fold."""
        by_fold = [np.isin(identity[:count][labelled.folds == f], seen).any() for f in range(FOLDS)]
        return np.c_[np.isin(identity[rows], seen), np.tile(by_fold, (len(rows), 1))]

    answers = Nest(labelled, lambda rows, _: identity[rows]).answers([()] * len(TRIALS), leaks)
    assert not answers[..., 0].any()
    assert not any(answers[fold, :, 1 + fold].any() for fold in range(FOLDS))
    assert answers[KEPT, :, 1:].any() == (rows == 60)


def test_a_trial_chooses_its_setting_without_its_own_fold():
    labelled = labelled_rows(np.random.default_rng(0).normal(size=(50, 2)))
    truth = 1000.0 * (labelled.folds == 2)
    chosen = Nest(labelled, lambda rows, setting: setting[0] + 0 * truth[rows].mean()).choose(
        [(0.0,), (100.0,)],
        lambda guess, rows: np.full(len(rows), guess),
        lambda guesses, rows: np.sum((guesses - truth[rows]) ** 2),
    )
    assert (chosen[2], chosen[KEPT]) == ((0.0,), (100.0,))


@pytest.mark.parametrize("rows", [60, 500, 1000])
def test_no_trial_is_tuned_on_its_own_fold(rows):
    labelled = labelled_rows(np.random.default_rng(0).normal(size=(rows, 2)))
    seen = Nest(labelled, None).tune(lambda rows, _: tuple(np.unique(labelled.folds[rows])))
    assert all(trial not in folds and len(folds) > 1 for trial, folds in enumerate(seen))
    assert len(seen[KEPT]) == FOLDS


def test_a_rare_class_is_among_the_first_rows_of_a_long_table():
    classes = 1 * (np.arange(20_000) < 12)
    labelled = labelled_rows(np.random.default_rng(0).normal(size=(20_000, 2)), classes)
    assert len(labelled.rows) == 20_000
    assert classes[labelled.rows[:1520]].sum() >= 10


def test_equal_rows_of_a_coarse_table_are_spread_over_the_folds():
    labelled = labelled_rows(np.random.default_rng(0).integers(2, size=(200, 2)).astype(float))
    assert np.bincount(labelled.folds).tolist() == [40] * FOLDS


def test_the_design_codes_categories_fills_gaps_and_outlasts_a_wild_cell():
    rng = np.random.default_rng(0)
    x, site = rng.normal(size=500), rng.choice([10.0, 20.0, 30.0], 500)
    values = np.c_[x, 2 * x + rng.normal(0, 0.01, 500), site, np.ones(500), rng.normal(size=500)]
    values[0, 4] = 1e300
    kinds = [ColumnKind("categorical" if column == 2 else "continuous") for column in range(5)]
    design = Design.of(values, kinds)
    points = design.latents(values).mean
    assert design.channels.columns.tolist() == [0, 1, 2, 2, 2, 4]
    assert len(np.unique(points[:, 2:5], axis=0)) == 3
    assert np.isfinite(points).all() and 0.8 < points[1:, 5].std() < 1.2
    values[:, 1] = np.nan
    assert np.abs(design.latents(values).mean[:, 1] - points[:, 1]).mean() < 0.05


def test_the_exact_process_is_scikit_learns():
    (points, signal, noise), (new, _, _) = wave(80, 0), wave(20, 1)
    target, lengthscales = signal + noise, np.array([0.5, 2.0])
    stock = GaussianProcessRegressor(Matern(lengthscales, nu=2.5), alpha=0.1, optimizer=None)
    wanted = stock.fit(points, target - target.mean()).predict(new) + target.mean()
    ours = Process.fit("matern52", lengthscales, 0.1, points, target[:, None])
    assert ours.predict(new)[:, 0] == pytest.approx(wanted, abs=1e-5)


def test_a_process_on_inducing_points_learns_from_every_row():
    (points, signal, noise), (new, truth, _) = wave(8000, 0), wave(500, 1)

    def error(rows):
        target = (signal + 10 * noise)[:rows, None]
        fitted = Process.fit("matern52", np.ones(1), 1.0, points[:rows], target)
        return np.std(fitted.predict(new)[:, 0] - truth)

    assert error(8000) < 0.75 * error(2000)


def test_a_local_plane_is_a_process_with_a_linear_kernel():
    rng = np.random.default_rng(0)
    neighbours, point, target = rng.normal(size=(7, 4)), rng.normal(size=(1, 4)), rng.normal(size=7)
    spokes, offset = neighbours - neighbours.mean(axis=0), point - neighbours.mean(axis=0)
    ridge = 0.5 * np.sum(spokes**2) / 7
    stock = GaussianProcessRegressor(DotProduct(1e-9), alpha=ridge, optimizer=None)
    wanted = stock.fit(spokes, target - target.mean()).predict(offset) + target.mean()
    weights, misfit = place_among(point, neighbours[None], 0.5)
    assert weights @ target == pytest.approx(wanted, abs=1e-5)
    mahalanobis = offset[0] @ np.linalg.solve(spokes.T @ spokes + ridge * np.eye(4), offset[0])
    assert misfit[0] == pytest.approx(ridge * mahalanobis, abs=1e-5)


def test_a_forest_has_the_votes_of_scikit_learns_trees():
    (points, signal, noise), (new, _, _) = wave(80, 0), wave(50, 1)
    labels, rng = np.digitize(signal + noise, [-0.2, 0.2]), np.random.RandomState(0)
    tree = ExtraTreeClassifier(max_features=1, min_samples_leaf=3, random_state=rng)
    votes = np.mean([tree.fit(points, labels).predict_proba(new) for _ in range(5)], axis=0)
    assert Forest.grow(points, labels, 5, 0.4, 3).predict(new) == pytest.approx(votes, abs=1e-6)


def test_boosting_is_as_good_as_scikit_learns():
    (points, signal, noise), (new, truth, _) = wave(400, 0), wave(400, 1)
    stock = GradientBoostingRegressor(max_depth=4, random_state=0).fit(points, signal + noise)
    ours = Forest.boost(points, (signal + noise)[:, None], 100, 10, 4).predict(new)[:, 0]
    assert np.std(ours - truth) < np.std(stock.predict(new) - truth) < 0.1
