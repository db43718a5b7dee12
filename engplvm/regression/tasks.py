"""Tasks that train, weigh and score regressors."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.regression.intervals import Signs, Widths
from engplvm.regression.panel import Target, Voter, consensus, fit_weights, opinions_of
from engplvm.regression.regressors import REGRESSORS, Regressor, SmoothProcess
from engplvm.regression.relevance import fit_relevance
from engplvm.supervision.folds import FOLDS, Labelled
from engplvm.supervision.learners import Setting
from engplvm.supervision.nesting import KEPT, Nest, calibrating, set_aside
from engplvm.supervision.views import Source

_TUNING_ROWS, _KEPT_TUNING_ROWS = 300, 700  # the marginal likelihood is cubic in them


@dataclass(frozen=True)
class Ballot:
    """A trained voter, and what it says of rows that it did not see."""

    voter: Voter
    opinions: Array  # [trials, validated rows, 2]


@dataclass(frozen=True)
class Weighed:
    weights: Array
    widths: Widths
    held_out: Array  # [3, validated rows], in the user's units


def train_voter(
    data: TrainingData, labelled: Labelled, source: Source, view: str, regressor: str, tune: bool
) -> Ballot:
    assert data.target is not None
    learner, seen = REGRESSORS[regressor], source.see(view, data.values, labelled)
    points, truth = seen.points, Target.of(data.target).standardised(data.target[labelled.rows])

    def fit(rows: Array, setting: Setting, keep: bool = False) -> Regressor:
        rows, method = rows[: learner.most_rows], learner.fit_to_keep if keep else learner.fit
        return method(points[rows], truth[rows], setting)

    def tuned(rows: Array, rough: Setting | None) -> Setting:
        rows = rows[: _KEPT_TUNING_ROWS if rough else _TUNING_ROWS]
        return fit_relevance(points[rows], truth[rows], rough)

    nest = Nest(labelled, fit)
    if tune and learner is SmoothProcess:
        chosen = nest.tune(tuned)
    else:
        chosen = nest.choose(
            learner.settings[: None if tune else 1],
            lambda fitted, rows: fitted.predict(points[rows])[:, 0],
            lambda predicted, rows: np.sum((predicted - truth[rows]) ** 2),
        )
    opinions = nest.answers(chosen, lambda fitted, rows: opinions_of(fitted, seen.draws[rows]))
    kept = fit(np.arange(len(truth)), chosen[KEPT], keep=True)
    return Ballot(Voter(source.name, seen.view, kept), opinions)


def weigh_voters(
    data: TrainingData, labelled: Labelled, opinions: list[Array], distances: Array
) -> Weighed:
    assert data.target is not None
    target, folds, by_trial = Target.of(data.target), labelled.folds, np.stack(opinions, axis=1)
    truth = target.standardised(data.target[labelled.validated])
    errors = by_trial[..., 0] - truth
    tried = [fit_weights(errors[fold][:, calibrating(labelled, fold)]) for fold in range(FOLDS)]
    trials = [consensus(tried[fold], by_trial[fold], distances, target) for fold in range(FOLDS)]
    centre = set_aside(np.array([centre for centre, _ in trials]), folds)
    signs = Signs(
        *(set_aside(np.array(part), folds) for part in zip(*(s for _, s in trials), strict=True))
    )

    def widths(rows: Array) -> Widths:
        return Widths.fit(Signs(signs.hints[rows], signs.from_gaps[rows]), (centre - truth)[rows])

    half_widths = np.array([widths(folds != fold).half_widths(signs) for fold in range(FOLDS)])
    # Unlike the last trial's errors, these owe nothing to settings that were tuned on their rows.
    weights = fit_weights(set_aside(errors.swapaxes(1, 2), folds).T)
    held_out = target.interval(centre, set_aside(half_widths, folds))
    return Weighed(weights, widths(np.arange(len(folds))), held_out)
