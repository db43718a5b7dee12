"""The tasks that make the members which a job keeps. All hold the first of the prepared rows."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.repeat_tasks import linear_sheet
from engplvm.ensemble.searched import WIDE, Searched
from engplvm.ensemble.training import Shape, Start, Trainer
from engplvm.gplvm import moves
from engplvm.gplvm.bound import observe, score
from engplvm.gplvm.factors import latent_covariance
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.optimiser import Trained
from engplvm.gplvm.priors import LatentPrior
from engplvm.gplvm.sheet import Sheet


@dataclass(frozen=True)
class Outcome:
    trained: Trained
    retried: bool = False


def train_member(
    data: TrainingData, table: Searched, shape: Shape, start: Start, iterations: int, seed: int
) -> Outcome:
    """From any start. A parent of the same dim is carried on as it is."""
    trainer, parent = _trainer(data, table, seed), start.parent
    if parent and parent.dim == shape.dim:
        fit = trainer.reshaped(parent, shape)
        held = start.held and shape.kernel != parent.kernel
        trained = (
            trainer.train(fit, iterations, iterations)
            if held
            else trainer.carry_on(fit, iterations)
        )
        return Outcome(trained)
    # A short heat gets further with few freedoms, and a long one with all that it will end with.
    is_long = iterations > policy.FULL_EFFORT
    fit = trainer.begin(start, shape, per_column=is_long)
    if start.held:
        return Outcome(trainer.train(fit, iterations, iterations))
    return Outcome(*trainer.heat(fit, iterations, 0 if is_long else policy.HOLD))


def member_of_sheet(data: TrainingData, table: Searched, shape: Shape, sheet: Sheet) -> Outcome:
    """A repeat's sheet as a member, with no training."""
    fit = sheet.as_fit(table.cells(data))
    if shape.kernel != fit.kernel:
        fit = moves.with_kernel(fit, shape.kernel)
    return _untrained(data, table, moves.with_inducing_points(fit, shape.inducing_points))


def linear_members(
    data: TrainingData, table: Searched, dims: list[int], rows: int, shared: bool
) -> list[Outcome]:
    """Factor analysis of the table at each dim, as members that hold its first rows.

    Where columns keep their units the noise is `shared`, or the largest could be called all noise.
    """
    cells, rng = table.cells(data), np.random.default_rng(0)
    covariance = latent_covariance(cells)
    fits = [linear_sheet(covariance, cells, dim, rng, shared).as_fit(cells[:rows]) for dim in dims]
    return [_untrained(data, table.first(rows), fit, shared) for fit in fits]


def anchor_in_time(
    data: TrainingData, table: Searched, shape: Shape, fit: Fit, iterations: int, seed: int
) -> Outcome:
    """The member trained anew, with the prior of its first axis centred on each row's time."""
    column = [kind.use for kind in data.kinds].index("time")
    prior = LatentPrior.on_time(data.values[table.rows][:, column])
    trainer = replace(_trainer(data, table, seed), prior=prior)
    start = trainer.begin(Start(parent=fit), replace(shape, per_axis=True))
    heated, _ = trainer.heat(start, policy.HEAT, policy.HOLD)
    return Outcome(trainer.carry_on(trainer.reshaped(heated.fit, shape), iterations))


def _trainer(data: TrainingData, table: Searched, seed: int) -> Trainer:
    return Trainer(with_affordable_gaps(table.scores(data)), table.coding.units, seed)


def _untrained(data: TrainingData, table: Searched, fit: Fit, shared: bool = False) -> Outcome:
    scores = with_affordable_gaps(table.scores(data))
    if shared or scores.shape[1] > WIDE:
        fit = replace(
            fit, signal=fit.signal.mean(keepdims=True), noise=fit.noise.mean(keepdims=True)
        )
    return Outcome(Trained(fit, score(observe(scores, fit), fit, 0), 0, converged=False))
