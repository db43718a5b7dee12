"""Nested cross-validation, so that no label has any part in its own score.

With F folds there are F + 1 trials. Trial f sets fold f aside, and chooses and calibrates on the
two folds beside it, each held out in turn. Leaving out folds f and g serves both trial f and trial
g, so that takes only F fits. The last trial sets nothing aside, calibrates on every fold, and is
the model that is kept. On a long table one fit to the rows outside all folds serves every trial.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from engplvm.arrays import Array
from engplvm.supervision.folds import FOLDS, Labelled
from engplvm.supervision.learners import Setting

Model = TypeVar("Model")

TRIALS = range(FOLDS + 1)
KEPT = FOLDS  # the last trial

_TUNING_ROWS, _TUNING_TEST_ROWS = 1500, 500  # of a long table
_FEWEST_TUNING_ROWS = 250


class Nest(Generic[Model]):
    """The trials of one learner. Rows are given and taken as places in `labelled.rows`."""

    def __init__(self, labelled: Labelled, fit: Callable[[Array, Setting], Model]) -> None:
        self._folds, self._teachers, self._fit = labelled.folds, labelled.teachers, fit
        self._in_fold = [np.flatnonzero(self._folds == fold) for fold in range(FOLDS)]
        self._fits: dict[tuple[frozenset[int], Setting], Model] = {}

    def choose(
        self,
        settings: Sequence[Setting],
        score: Callable[[Model, Array], Array],
        loss: Callable[[Array, Array], float],
    ) -> list[Setting]:
        """Each trial's best setting, by the `loss(scores, rows)` of rows that a fit did not see."""
        if len(settings) == 1:
            return [settings[0] for _ in TRIALS]
        if self._teachers is not None:
            test, rest = self._teachers[-_TUNING_TEST_ROWS:], self._teachers[:-_TUNING_TEST_ROWS]
            losses = [loss(score(self._fit(rest[:_TUNING_ROWS], s), test), test) for s in settings]
            return [settings[int(np.argmin(losses))] for _ in TRIALS]
        by_setting = [self._losses(setting, score, loss) for setting in settings]
        return [settings[best] for best in np.argmin(by_setting, axis=0)]

    def tune(self, tune: Callable[[Array, Setting | None], Setting]) -> list[Setting]:
        """Each trial's setting, as `tune(rows, rough)` finds it from the rows that it may see.

        The last trial is handed a `rough` setting to refine. The others share their searches,
        where enough rows lie outside all their folds.
        """
        if self._teachers is not None:
            return [tune(self._teachers, tune(self._teachers, None))] * len(TRIALS)
        sharing = int(np.clip(FOLDS * (1 - _FEWEST_TUNING_ROWS / len(self._folds)), 1, 3))
        groups = self._folds // sharing
        found = [tune(np.flatnonzero(groups != each), None) for each in range(groups.max() + 1)]
        kept = tune(np.arange(len(groups)), found[-1])
        return [*(found[fold // sharing] for fold in range(FOLDS)), kept]

    def answers(self, chosen: list[Setting], answer: Callable[[Model, Array], Array]) -> Array:
        """[trials, validated rows, ...], by fits that saw neither the row nor the trial's fold.

        A trial answers for its own fold and for its `calibrating` rows. The other rows get 0.
        """
        if self._teachers is not None:
            once = answer(self._fit(self._teachers, chosen[KEPT]), np.arange(len(self._folds)))
            return np.broadcast_to(once, (len(TRIALS), *once.shape))

        @functools.cache
        def of(fold: int, other: int, setting: Setting) -> Array:
            return answer(self._without(fold, other, setting), self._in_fold[fold])

        shape = of(0, 0, chosen[KEPT]).shape[1:]
        answers = np.zeros((len(TRIALS), len(self._folds), *shape))
        for fold, rows in enumerate(self._in_fold):
            answers[KEPT, rows] = of(fold, fold, chosen[KEPT])
            for trial in fold, *_beside(fold):
                answers[trial, rows] = of(fold, trial, chosen[trial])
        return answers

    def _losses(
        self,
        setting: Setting,
        score: Callable[[Model, Array], Array],
        loss: Callable[[Array, Array], float],
    ) -> list[float]:
        """By trial."""
        tests = [_beside(fold) for fold in range(FOLDS)]
        rows = [np.concatenate([self._in_fold[fold] for fold in pair]) for pair in tests]
        scores = [
            np.concatenate([score(self._without(f, t, setting), self._in_fold[f]) for f in pair])
            for t, pair in enumerate(tests)
        ]
        return [*map(loss, scores, rows), loss(np.concatenate(scores), np.concatenate(rows))]

    def _without(self, fold: int, other: int, setting: Setting) -> Model:
        key = frozenset([fold, other]), setting
        if key not in self._fits:
            rows = np.flatnonzero((self._folds != fold) & (self._folds != other))
            self._fits[key] = self._fit(rows, setting)
        return self._fits[key]


def calibrating(labelled: Labelled, trial: int) -> Array:
    """[validated rows] bool: those on whose answers a trial may calibrate and weigh."""
    if trial == KEPT or labelled.teachers is not None:
        return labelled.folds != trial
    return np.isin(labelled.folds, _beside(trial))


def set_aside(by_trial: Array, folds: Array) -> Array:
    """[N, ...] from [trials, N, ...]: each row's answer in the trial that set it aside."""
    return by_trial[folds, np.arange(len(folds))]


def _beside(fold: int) -> tuple[int, int]:
    return (fold - 1) % FOLDS, (fold + 1) % FOLDS
