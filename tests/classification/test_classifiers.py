"""Classifiers as stored arrays, against scikit-learn, and their calibration and fusion."""

from typing import get_args

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from engplvm.classification.calibration import fit_slope
from engplvm.classification.classifiers import CLASSIFIERS
from engplvm.classification.committee import Fusion
from engplvm.classification.tasks import train_voter
from engplvm.classification.voters import Trained
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.specs.classification import ClassifierName
from engplvm.supervision.lessons import choose_rows, fit_design
from engplvm.supervision.views import Source


def blobs(rows, classes, seed, sd=0.2):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    return np.eye(4)[labels] + sd * rng.normal(size=(rows, 4)), labels


def drawn_from(log_probabilities, rng):
    return (log_probabilities + rng.gumbel(size=log_probabilities.shape)).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", get_args(ClassifierName))
def test_each_classifier_survives_storage_and_an_absent_class(name, classes):
    (points, labels), (new, truth) = blobs(30, classes, 0), blobs(90, classes, 1)
    learner = CLASSIFIERS[name]
    trained = Trained.fit(learner.fit, learner.settings[0], points, labels + 1, classes + 1)
    scores = records.read(records.dumps(trained), Trained).scores(new[:, None])[:, 0]
    assert np.mean(scores.argmax(axis=1) == truth + 1) > 0.9
    assert not scores.argmin(axis=1).any()


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_has_scikit_learns_margins(classes):
    (points, labels), (new, _) = blobs(80, classes, 0, 0.5), blobs(50, classes, 1, 0.5)
    stock = SVC(C=10, gamma=0.5, decision_function_shape="ovo").fit(points, labels)
    duels = stock.decision_function(new)
    first_class = -duels if classes == 2 else duels[:, : classes - 1].min(axis=1)
    last_class = duels if classes == 2 else -duels[:, [2, 4, 5]].max(axis=1)
    scores = CLASSIFIERS["svm"].fit_to_keep(points, labels, (1.0, 10)).predict(new) / 2
    np.testing.assert_allclose(scores[:, [0, -1]], np.c_[first_class, last_class], atol=0.01)


def test_logistic_regression_has_scikit_learns_probabilities():
    (points, labels), (new, _) = blobs(80, 3, 0, 0.5), blobs(50, 3, 1, 0.5)
    stock = LogisticRegression(C=10, tol=1e-8).fit(points, labels).predict_proba(new)
    scores = CLASSIFIERS["logistic"].fit(points, labels, (10,)).predict(new)
    np.testing.assert_allclose(softmax(scores, axis=1), stock, atol=0.01)


def test_a_voter_learns_from_all_of_a_long_table_and_is_scored_as_such():
    values = np.random.default_rng(0).uniform(size=(13_000, 2))
    labels = np.floor(12 * values).sum(axis=1).astype(int) % 2
    errors = []
    for rows in 1000, 12_000:
        data = TrainingData(Matrix(values[:rows]), ["x", "y"], labels[:rows], ["a", "b"])
        source = Source("columns", design=fit_design(data, 0))
        ballot = train_voter(data, choose_rows(data, False, 0), source, "ranged", "local", True)
        named = ballot.voter.log_probabilities(source.latents(values[12_000:]).draws).argmax(axis=1)
        errors.append(np.mean(named != labels[12_000:]))
    assert errors[1] < 0.5 * errors[0]
    assert 1 - ballot.scores.accuracy == pytest.approx(errors[1], abs=0.03)


@pytest.mark.parametrize("slope", [0.05, 1, 8])
def test_calibration_recovers_a_known_slope(slope):
    rng = np.random.default_rng(0)
    scores = 2 / slope * rng.normal(size=(4000, 3))
    assert fit_slope(scores, drawn_from(slope * scores, rng))[0] == pytest.approx(slope, rel=0.08)


def test_stacking_finds_the_voter_that_knows():
    rng = np.random.default_rng(0)
    opinions = log_softmax(2 * rng.normal(size=(3, 2000, 4)), axis=2)
    fusion = Fusion.fit("stacking", opinions, drawn_from(opinions[1], rng), np.ones(3))
    assert fusion.weights == pytest.approx([0, 1, 0], abs=0.08)


def test_a_vote_counts_heads_and_evidence_weighs_them():
    opinions = np.log([[[0.6, 0.4]], [[0.6, 0.4]], [[0.01, 0.99]]])
    weights = np.array([0.25, 0.25, 0.5])
    vote = Fusion("vote", np.ones(3) / 3, 1.0, np.zeros(2)).log_probabilities(opinions)
    evidence = Fusion("evidence", weights, 1.0, np.zeros(2)).log_probabilities(opinions)
    assert vote.argmax() == 0
    assert softmax(evidence[0]) == pytest.approx([0.305, 0.695])
