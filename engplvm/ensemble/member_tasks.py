"""The task that trains a member."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.subsample import WIDE, Subsample
from engplvm.gplvm import moves
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.member import reused_member
from engplvm.gplvm.optimiser import Trained
from engplvm.gplvm.starts import faint_fit, start_latents, starting_fit
from engplvm.runtime.records import Record

_HOLD = 15
_SHORT_HEAT = 200  # iterations
_COLLAPSED_VARIANCE = 0.9
_ITERATIONS_A_MOVE = 35
_MOST_MOVES = 4
_START_ROWS = 1000  # starts may hold a matrix of this size squared


def train_member(
    data: TrainingData,
    subsample: Record,
    kernel: str,
    dim: int,
    start: str,
    parent: Record | None,
    inducing_points: int,
    per_axis: bool,
    iterations: int,
    seed: int,
) -> Record:
    """Train from a kind of start, or from the fit `parent`, which may differ in any way."""
    values, rng = Subsample(**subsample).values(data), np.random.default_rng(seed)
    if parent and Fit(**parent).dim == dim:
        fit = _adapt(values, Fit(**parent), kernel, inducing_points, per_axis)
        if start.startswith("held_") and kernel != parent["kernel"]:
            return _report(reused_member(values, fit, seed).train(iterations, hold=iterations))
        return _report(_continue(values, fit, iterations, seed))
    if start.startswith("held_") and not parent:
        units = Subsample(**subsample).units
        fit = faint_fit(
            values, units, start.removeprefix("held_"), kernel, dim, inducing_points, rng
        )
        member = reused_member(values, fit.per_axis() if per_axis else fit, seed)
        return _report(member.train(iterations, hold=iterations))
    if parent and start.startswith("unrolled_"):
        points = parent["mean"] / parent["lengthscales"]
        latents = start_latents(points, start.removeprefix("unrolled_"), dim, rng)
    elif parent:
        latents = moves.latents_at_dim(values[: len(parent["mean"])], Fit(**parent), dim, rng)
    else:
        latents = start_latents(values[:_START_ROWS], start, dim, rng)
    # A short heat gets further with few freedoms, and a long one with all that it will end with.
    is_long = iterations > _SHORT_HEAT
    freedoms = {"per_axis": per_axis, "per_column": is_long and values.shape[1] <= WIDE}
    fit = starting_fit(values[: len(latents)], latents, kernel, inducing_points, **freedoms)
    if len(latents) < len(values):
        fit = moves.add_rows(values, fit)
    try:
        hold = 0 if is_long else min(_HOLD, iterations // 2)
        trained = reused_member(values, fit, seed).train(iterations, hold=hold)
        if not _collapsed(trained.fit):
            return _report(trained)
    except (np.linalg.LinAlgError, FloatingPointError):
        pass
    # Less noise, held for longer, leaves a fit no way out but to explain the table.
    fit = replace(fit, noise=fit.noise / 4, lengthscales=fit.lengthscales / 2)
    trained = reused_member(values, fit, seed).train(iterations, hold=3 * iterations // 4)
    return _report(trained) | {"retried": True}


def _adapt(values: Array, fit: Fit, kernel: str, inducing_points: int, per_axis: bool) -> Fit:
    if len(fit.mean) < len(values):
        fit = moves.add_rows(values, fit)
    if kernel != fit.kernel:
        fit = moves.with_kernel(fit, kernel)
    if per_axis:
        fit = moves.principal_axes(fit).per_axis()
    if values.shape[1] <= WIDE:
        fit = fit.per_column(values.shape[1])
    return moves.with_inducing_points(fit, inducing_points)


def _continue(values: Array, fit: Fit, iterations: int, seed: int) -> Trained:
    """Train in stints, and move stranded rows before each. The last stint may be long."""
    rng, spent = np.random.default_rng(seed), 0
    stints = min(max(iterations // _ITERATIONS_A_MOVE, 1), _MOST_MOVES)
    for left in range(stints, 0, -1):
        member = reused_member(values, moves.relocate(values, fit, rng), seed)
        trained = member.train((iterations - spent) // (2 * left - 1))
        fit, spent = trained.fit, spent + trained.iterations
    return replace(trained, iterations=spent)


def _collapsed(fit: Fit) -> bool:
    """Every row sits at the prior: the fit calls the whole table noise."""
    return bool(fit.variance.mean(axis=0).min() > _COLLAPSED_VARIANCE)


def _report(trained: Trained) -> Record:
    status = "converged" if trained.converged else "stopped"
    return {
        "fit": trained.fit,
        "bound": trained.bound,
        "iterations": trained.iterations,
        "status": "collapsed" if _collapsed(trained.fit) else status,
    }
