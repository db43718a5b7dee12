"""Nested cross-validation, so that no label has any part in its own score.

With F folds there are F + 1 trials. Trial f sets fold f aside, and chooses and calibrates by
cross-validation on the other folds. The last trial sets nothing aside, and is the model that is
kept. Trials share their fits: leaving out folds f and g serves both trial f and trial g.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.classification.calibration import fit_slope
from engplvm.classification.classifiers import CLASSIFIERS
from engplvm.classification.voters import Trained

FOLDS = 5


class Nested(NamedTuple):
    opinions: (
        Array  # [trials, N, C]: log probabilities, by fits that saw neither row nor trial fold
    )
    setting: Any  # the last trial's choice,
    slope: float  # and its calibration


def teaching_rows(labels: Array, folds: Array, trial: int) -> Array:
    """[N] bool: rows that a trial may learn from, whose class it has in another fold too."""
    inside = folds != trial
    spread = np.bincount(np.unique(np.c_[labels, folds][inside], axis=0)[:, 0], minlength=1)
    return inside & np.isin(labels, np.flatnonzero(spread > 1))


def cross_fit(
    classifier: str,
    points: Array,
    draws: Array,
    labels: Array,
    folds: Array,
    classes: int,
    tune: bool,
) -> Nested:
    """Classifiers learn from `points` [N, Q], and rows are judged by their `draws` [N, J, Q]."""
    trials, in_fold = range(FOLDS + 1), [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    teaching = [teaching_rows(labels, folds, trial) for trial in trials]
    chosen: dict[int, tuple[float, float, Any, dict[frozenset[int], Trained]]] = {}
    for setting in CLASSIFIERS[classifier].settings[: None if tune else 1]:
        fits, scores = {}, np.zeros((FOLDS + 1, len(labels), classes))
        for fold, trial in itertools.combinations(trials, 2):
            kept = (folds != fold) & (folds != trial)
            fit = Trained.fit(classifier, setting, points[kept], labels[kept], classes)
            fits[frozenset([fold, trial])] = fit
            scores[trial, in_fold[fold]] = fit.scores(points[in_fold[fold]])
            if trial < FOLDS:
                scores[fold, in_fold[trial]] = fit.scores(points[in_fold[trial]])
        for trial, rows in enumerate(teaching):
            slope, loss = fit_slope(scores[trial, rows], labels[rows])
            if trial not in chosen or loss < chosen[trial][0]:
                chosen[trial] = loss, slope, setting, fits

    opinions = np.empty((FOLDS + 1, len(labels), classes), np.float32)
    for trial, (_, slope, _, fits) in chosen.items():
        for fold, rows in enumerate(in_fold):
            fit = fits[frozenset([fold, FOLDS if fold == trial else trial])]
            opinions[trial, rows] = fit.log_probabilities(slope, draws[rows])
    _, slope, setting, _ = chosen[FOLDS]
    return Nested(opinions, setting, slope)


def set_aside(by_trial: Array, folds: Array) -> Array:
    """[N, C] from [trials, N, C]: each row's answer in the trial that set it aside."""
    return by_trial[folds, np.arange(len(folds))]
