"""Tasks that train the answerers that answer for rows, and weigh them.

Each takes `rows` of the table in their shuffled order, and tests its answerer on the trial.
"""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.coding import Coding
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.moves import with_inducing_points
from engplvm.prediction.answerers import SHEET
from engplvm.prediction.curved import CurvedMember, on_channels
from engplvm.prediction.density import mixture_weights
from engplvm.prediction.linear import LinearModel, fit_linear
from engplvm.prediction.local import Moments, Patchwork, first_moments
from engplvm.prediction.outliers import Jury, Ordinary
from engplvm.prediction.projection import Opinion
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.stacking import Stack, fit_stack
from engplvm.prediction.trial import Tested, Trial, folds_of
from engplvm.prediction.units import Units

_SHRINKAGES = (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7)
_NARROW = 300  # channels: past this a round of EM is costly, and the first gets most of the way
_LEAST_LOCAL_SHRINKAGE = 0.02
_STARTING_ROWS, _STARTING_ROWS_A_PATCH = 3000, 12
_MOST_INDUCING_POINTS = 80  # a projection's time grows as their square
_BLOCK_CELLS = 400_000


@dataclass(frozen=True)
class Groundwork:
    """What the other answerers start from."""

    units: Units
    trial: Trial
    linear: LinearModel
    shrinkage: float  # the share of the channels' correlations that held-out rows do not bear out


@dataclass(frozen=True)
class Weighed:
    mixture: dict[str, float]
    jury: Jury
    ordinary: Ordinary  # new rows
    seen: Ordinary  # rows that the answerers were fitted to, which look less odd


def train_linear(
    data: TrainingData, coding: Coding, rows: Array, trial: Trial
) -> tuple[Groundwork, Tested]:
    values = data.values[rows]
    units = Units.of(coding, values, data.kinds)
    scores, folds = units.to_model(values), folds_of(len(rows))
    tried, rounds = units.coded(data.values[trial.rows]), 4 if scores.shape[1] <= _NARROW else 1

    def understudies(share: float, rounds: int) -> dict[int, LinearModel]:
        return {f: fit_linear(scores[folds != f], share, rounds) for f in trial.tried_folds}

    def held_out_density(share: float) -> float:
        parts = [(each, tried.scores[trial.folds == fold]) for fold, each in without.items()]
        return sum(each.shrunk(share).log_density(held[:200]).sum() for each, held in parts)

    without = understudies(0.1, rounds)
    share = max(_SHRINKAGES, key=held_out_density)
    if rounds > 1 and np.isnan(scores).any():
        rounds *= 2 if share < 0.1 else 1  # EM is slow where the channels are nearly collinear
        without = understudies(share, rounds)
    answerer = fit_linear(scores, share, rounds).shrunk(share)
    tested = trial.test(tried, answerer, lambda fold: without[fold].shrunk(share))
    return Groundwork(units, trial, answerer, share), tested


def train_local(
    data: TrainingData, groundwork: Groundwork, rows: Array, patches: int, smooth: bool, seed: int
) -> tuple[Patchwork, Tested]:
    """Each understudy starts afresh, since a patch has too few rows to forget any of them.

    The answerer is the last understudy, with the rows added that it lacked.
    """
    units, trial, rng = groundwork.units, groundwork.trial, np.random.default_rng(seed)
    shrinkage = max(groundwork.shrinkage, _LEAST_LOCAL_SHRINKAGE)
    starting, later = np.split(rows, [_STARTING_ROWS + _STARTING_ROWS_A_PATCH * patches])
    scores, tried = units.to_model(data.values[starting]), units.coded(data.values[trial.rows])
    opinion, gaps = groundwork.linear.opine(scores), np.isnan(scores)
    filled, doubt = np.where(gaps, opinion.expected, scores), gaps * opinion.variance

    def fitted(moments: Moments) -> Patchwork:
        return Patchwork.from_moments(moments, units.spread, shrinkage, smooth)

    understudies = {}
    for fold in trial.tried_folds:
        held = trial.rows[trial.folds == fold]
        kept, rest = ~np.isin(starting, held), later[~np.isin(later, held)]
        answerer = fitted(first_moments(filled[kept], doubt[kept], patches, rng))
        if gaps.any() and not smooth:  # the patches' own fills replace the linear model's
            answerer = fitted(answerer.moments(scores[kept], smooth))
        moments = answerer.moments(scores[kept], smooth)
        for block in np.array_split(rest, len(rest) * len(units.spread) // _BLOCK_CELLS + 1):
            moments += answerer.moments(units.to_model(data.values[block]), smooth)
        understudies[fold] = fitted(moments)
    answerer = fitted(moments + answerer.moments(tried.scores[trial.folds == fold], smooth))
    return answerer, trial.test(tried, answerer, understudies.__getitem__)


def adopt_member(data: TrainingData, units: Units, rows: Array, fit: Fit) -> CurvedMember:
    """A member of the search, made ready for new rows."""
    scores = with_affordable_gaps(units.to_model(data.values[rows]))
    fit = with_inducing_points(fit, min(len(fit.inducing), _MOST_INDUCING_POINTS))
    return CurvedMember.from_fit(scores, on_channels(fit, scores.shape[1]))


def weigh_answerers(
    data: TrainingData, units: Units, trial: Trial, tests: dict[str, Tested], judges: list[str]
) -> Weighed:
    """The `judges` and the sheet alone give densities."""
    rows = units.coded(data.values[trial.rows])
    held = {name: tested.held for name, tested in tests.items()}
    # Where cells are intervals, the sheet's probabilities cannot be mixed with densities.
    mixture = mixture_weights({name: held[name] for name in judges + [SHEET] * (not units.stepped)})
    jury = Jury.of(judges, rows, units.spread)

    def ordinary(opinions: dict[str, Opinion]) -> Ordinary:
        return Ordinary.of(jury.oddity(rows, units.spread, opinions))

    seen = {name: tested.seen for name, tested in tests.items()}
    return Weighed(mixture, jury, ordinary(held), ordinary(seen))


def stack_answerers(
    data: TrainingData,
    units: Units,
    trial: Trial,
    tests: dict[str, Tested],
    sheet: SheetModel | None,
) -> Stack:
    """All the answerers fill gaps. The `sheet` is given if its fills have yet to be tested."""
    rows = units.coded(data.values[trial.rows])
    if sheet:
        expected, variance = trial.refill(rows, sheet, slice(None))
        tests = tests | {SHEET: replace(tests[SHEET], expected=expected, variance=variance)}
    refills = {name: trial.refills(tested) for name, tested in tests.items()}
    return fit_stack(refills, rows.take(trial.refilled).hiding(~trial.hidden), units)
