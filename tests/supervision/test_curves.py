"""Rows that are curves or pictures: how they are recognised, and what their voters gain."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from engplvm.data import ColumnKind, TrainingData
from engplvm.matrix import Matrix
from engplvm.supervision.design import Design
from engplvm.supervision.lessons import fit_design
from tests.supervision.jobs import learn

POSITIONS = np.arange(40)


def peak(centre, width):
    return np.exp(-0.5 * ((POSITIONS - np.reshape(centre, (-1, 1))) / width) ** 2)


def spectra(rows, seed):
    """The height of one peak, under a gain and an offset that differ for every row."""
    rng = np.random.default_rng(seed)
    amount, other, gain, offset = rng.uniform([0, 0, 0.3, -2], [1, 1, 3, 2], (rows, 4)).T[..., None]
    curves = peak(20, 12) + 0.3 * amount * peak(12, 3) + 0.3 * other * peak(28, 3)
    return offset + gain * curves + rng.normal(0, 1e-4, curves.shape), amount[:, 0]


def design_of(values):
    return Design.of(values, [ColumnKind()] * values.shape[1])


def blurred(shape, sd):
    noise = np.random.default_rng(0).normal(size=(200, *shape))
    return gaussian_filter(noise, (0, *[sd] * len(shape)), mode="wrap").reshape(200, -1)


@pytest.mark.parametrize(
    ("values", "shifts"),
    [
        (blurred([60], 1), [1]),
        (blurred([60], 3), [3]),  # exp(-lag² / 36) falls below 0.85 there
        (blurred([7, 11], 1), [1, 11]),
        (np.random.default_rng(0).permutation(blurred([60], 1), axis=1), []),
        (np.repeat(blurred([4], 0), 10, axis=1) + blurred([40], 0), []),  # a questionnaire's scales
    ],
)
def test_shifts_are_found_along_signals_and_pictures_only(values, shifts):
    assert design_of(values).shifts == shifts


def test_a_shape_owes_nothing_to_gain_or_offset_and_other_columns_stay_out_of_it():
    values = np.c_[spectra(100, 0)[0], np.random.default_rng(1).normal(50, 10, 100)]
    design, moved = design_of(values), np.c_[0.8 * values[:, :40] + 0.3, values[:, 40]]
    before, after = (design.shapes.latents(design.latents(each)).mean for each in (values, moved))
    np.testing.assert_allclose(after[:, :-2], before[:, :-2], atol=1e-6)
    assert np.abs(after[:, -2:] - before[:, -2:]).mean() > 0.1
    assert design_of(blurred([40], 0)).shapes is None
    huge = design_of(1e160 * values)
    assert np.isfinite(huge.shapes.latents(huge.latents(1e160 * values)).mean).all()


def test_spectra_too_wide_for_a_design_are_thinned_for_their_shapes():
    values = np.array([np.interp(np.arange(1200) / 31, POSITIONS, s) for s in spectra(30, 0)[0]])

    def fitted(rows):
        return fit_design(TrainingData(Matrix(rows), list(map(str, range(1200)))), seed=0)

    assert fitted(values).channels.columns[[0, -1]].tolist() == [0, 1199]
    assert fitted(values).shapes.along.all()
    assert fitted(np.random.default_rng(0).permuted(values, axis=0)) is None


def test_the_shapes_of_spectra_predict_better_than_their_columns():
    (values, amounts), (new, truth) = spectra(40, 0), spectra(100, 1)
    result, model = learn(values, {"iterations": 100}, target=amounts)
    errors = {(v["member"], v["regressor"]): v["rmse"] for v in result["regression"]["voters"]}
    assert errors.pop(("shapes", "gp")) < min(errors.values()) / 3
    new[0], new[1, ::7] = 1.0, np.nan
    answers = model.predict(new)
    assert np.median(np.abs(answers.prediction - truth)) < min(errors.values()) / 3
    assert np.isfinite(answers.prediction[0]) and abs(answers.prediction[1] - truth[1]) < 0.1


def test_shifted_copies_teach_signals_that_jitter():
    def signals(rows, seed):
        rng, labels = np.random.default_rng(seed), np.arange(rows) % 2
        centres = rng.uniform(10, 30, rows)
        curves = peak(centres, 1.5) - 0.6 * peak(centres + 6 * labels - 3, 1.5)
        return curves + rng.normal(0, 0.03, curves.shape), labels

    (values, labels), (new, truth) = signals(30, 0), signals(300, 1)
    _, model = learn(values, labels=labels, classes=["a", "b"])
    latents, right = model.supervisor.design.latents(new), {}
    for voter in model.supervisor.committee.voters:
        if voter.member == "columns":
            named = voter.log_probabilities(latents.draws).argmax(axis=1)
            right[voter.trained.classifier.kind] = np.mean(named == truth)
    assert right["shifted_svm"] > right["svm"] + 0.03
