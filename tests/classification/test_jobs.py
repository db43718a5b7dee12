"""Labelled jobs from end to end."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from engplvm.errors import InputError
from tests.prediction.jobs import noisy_curve, run
from tests.supervision.jobs import learn


def bands(t):
    """Three classes, one of them on both sides of another."""
    return np.digitize(t, [-1, 0, 1]) % 3


def two_gaussians(rows, seed):
    """Classes that overlap, and differ only in a faint direction. Also P(class 1 | row)."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=rows)
    faint = 2 * labels - 1 + rng.normal(size=rows)
    strong = rng.normal(size=(rows, 2)) @ [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]]
    values = strong + 0.05 * np.outer(faint, [1, -1, 0, 0, 0])
    values[:, 2:] += 0.05 * rng.normal(size=(rows, 3))
    return values, labels, 1 / (1 + np.exp(-2 * faint))


def test_the_default_is_calibrated_and_its_reported_scores_hold():
    (values, labels, _), (new, truth, chance) = two_gaussians(300, 0), two_gaussians(2000, 1)
    result, model = run(values, labels, "ab", iterations=100)
    found = model.predict(new).probabilities[:, 1]
    assert log_loss(truth, found) < log_loss(truth, chance) + 0.05
    assert np.mean(np.abs(found - chance)) < 0.07
    scores = result["classification"]["cross_validation"]
    assert scores["ensemble"]["log_loss"] == pytest.approx(log_loss(truth, found), abs=0.08)
    assert scores["logistic"]["accuracy"] > 0.75 > scores["single_member"]["accuracy"]
    held_out = model.training_answers().probabilities
    assert scores["ensemble"]["log_loss"] == pytest.approx(log_loss(labels, held_out))
    assert np.trace(result["classification"]["confusion"]) == sum(held_out.argmax(1) == labels)
    new[:, :2] = np.nan  # what is left says nothing about the class
    assert log_loss(truth, model.predict(new).probabilities) < np.log(2) + 0.08


@pytest.mark.parametrize(
    "fields", [{"classifier": "svm", "iterations": 100}, {"fusion": "vote", "starts": 2}]
)
def test_no_label_reaches_its_own_score_even_through_a_repeat(fields):
    values, t = noisy_curve(40, seed=0)
    values[1], t[1] = values[0], t[0]
    labels, changed = bands(t), bands(t)
    changed[:2] = (labels[0] + 1) % 3
    before, after = (
        run(values, given, "abc", **fields)[1].training_answers().probabilities
        for given in (labels, changed)
    )
    assert np.array_equal(before[:2], after[:2])
    assert np.abs(before - after).max() > 0.01


@pytest.mark.parametrize("fusion", ["stacking", "vote", "evidence"])
def test_each_fusion_classifies_with_some_labels_empty(fusion):
    (values, t), (new, new_t) = noisy_curve(120, seed=0), noisy_curve(200, seed=1)
    labels = np.where(np.arange(120) % 3, bands(t), -1)
    result, model = run(values, labels, "abc", fusion=fusion, starts=3)
    assert np.mean(model.predict(new).probabilities.argmax(axis=1) == bands(new_t)) > 0.9
    assert result["classification"]["training_rows"] == 80
    assert len(model.member_arrays(result["best_member"])["rows"]) == 120
    weights = [voter["weight"] for voter in result["classification"]["voters"]]
    if fusion == "vote":
        assert weights == pytest.approx([1 / len(result["members"])] * len(result["members"]))
    if fusion == "evidence":
        heaviest = max(member["weight"] for member in result["members"])
        assert max(weights) == pytest.approx(heaviest, abs=0.01)


def test_one_labelled_row_a_class_is_enough_for_clear_clusters():
    rng = np.random.default_rng(0)
    truth = np.arange(60) % 3
    values = 4 * np.eye(5)[truth] + np.outer(truth, [0, 0, 0, 3, 3]) + rng.normal(0, 0.3, (60, 5))
    _, model = run(values, np.where(np.arange(60) < 3, truth, -1), "abc")
    assert np.array_equal(model.predict(values).probabilities.argmax(axis=1), truth)


def test_rows_unlike_the_labelled_ones_fall_back_to_the_classes_shares():
    rng = np.random.default_rng(0)
    cluster = np.arange(240) % 4
    values, new = 8 * np.eye(4)[cluster] + rng.normal(size=(2, 240, 4))
    labels = np.array([0, 1, 1, -1])[cluster]
    _, model = learn(values, labels=labels, classes=["a", "b"])
    answers, taught = model.predict(new), labels >= 0
    assert answers.unfamiliar[taught].mean() < 0.08 and answers.unfamiliar[~taught].all()
    assert np.array_equal(answers.probabilities.argmax(axis=1)[taught], labels[taught])
    far = model.predict(new + 70 * np.eye(4)[rng.integers(4, size=240)])
    assert far.unfamiliar.all()
    assert np.abs(far.probabilities - [1 / 3, 2 / 3]).max() < 1e-9


def test_an_untaught_class_is_flagged_among_more_columns_than_rows():
    """Training rows lie far out on principal axes that their own noise chose, unlike new rows."""
    rng = np.random.default_rng(0)
    centres = np.pad(rng.normal(size=(3, 150)), [(0, 0), (0, 1000)])
    centres[2] += centres[1]

    def rows(labels):
        return centres[labels] + rng.normal(size=(len(labels), 1150))

    labels = np.arange(100) % 2
    _, model = learn(rows(labels), labels=labels, classes=["a", "b"])
    answers = model.predict(rows(np.r_[labels, np.full(50, 2)]), fills=False)
    assert answers.unfamiliar[:100].mean() < 0.1 and answers.unfamiliar[100:].mean() > 0.6


@pytest.mark.parametrize(
    ("labels", "fields", "cause"),
    [
        (np.zeros(30, int), {}, 'only one class, "0"'),
        (np.full(30, -1), {}, "no class"),
        (np.arange(30), {}, "looks like an id"),
        (None, {"fusion": "vote"}, 'need a "label"'),
        (np.arange(30) % 2, {"classifier": "oracle"}, "classifier"),
    ],
)
def test_labels_that_cannot_be_learnt_are_refused(labels, fields, cause):
    with pytest.raises(InputError, match=cause):
        run(noisy_curve(30, seed=0)[0], labels, map(str, range(30)), **fields)
