"""Where a class that was never taught is noticed."""

import numpy as np

from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.supervision.familiarity import gauge_rows
from engplvm.supervision.lessons import choose_rows, fit_design
from engplvm.supervision.views import COLUMNS, Source

LABELS = np.arange(400) % 2
SIDES = 2 * LABELS - 1


def flagger(values):
    """The share of some rows that are flagged, if they are given these classes with this chance."""
    data = TrainingData(Matrix(values), list(map(str, range(values.shape[1]))), LABELS, ["a", "b"])
    labelled, source = choose_rows(data, False, 0), Source(COLUMNS, design=fit_design(data, 0))
    given = np.eye(2)[LABELS[labelled.validated]]
    familiarity = gauge_rows(data, labelled, source, "all ranged", given).familiarity

    def flagged(rows, classes, chance=1.0):
        probabilities = np.where(np.eye(2)[classes], chance, 1 - chance)
        return np.mean(familiarity.judge({COLUMNS: source.latents(rows)}, probabilities)[0] > 0)

    return flagged


def test_rows_past_the_tip_of_a_class_are_flagged_if_their_class_is_sure():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(60, 2)))[0].T

    def rows(along):
        return np.c_[4 * SIDES, 4 * along] @ axes + rng.normal(size=(400, 60))

    flagged, past = flagger(rows(rng.normal(size=400))), rows(np.full(400, 3.0))
    assert 0.02 < flagged(rows(rng.normal(size=400)), LABELS) < 0.08
    assert flagged(past, LABELS) > 0.6
    assert flagged(past, LABELS, chance=0.55) < flagged(past, LABELS) / 2


def test_rows_beside_the_sheet_of_a_class_are_flagged():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(20, 8)))[0].T

    def rows(beside):
        latents = np.c_[2 * SIDES, np.full(400, beside), rng.uniform(-1, 1, (400, 6))]
        return latents @ axes + rng.normal(0, 0.02, (400, 20))

    flagged = flagger(rows(0))
    assert flagged(rows(0), LABELS) < 0.08
    assert flagged(rows(0.6), LABELS) > 0.6
