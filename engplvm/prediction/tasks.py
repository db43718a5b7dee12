"""Tasks that train, weigh and apply the members that answer for rows.

Each member comes with an understudy: the same member without the held-out rows, on which the
mixture is weighed and ordinary rows are measured.
"""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.subsample import WIDE, Subsample
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.moves import principal_axes
from engplvm.gplvm.optimiser import optimise
from engplvm.gplvm.starts import start_latents, starting_fit
from engplvm.prediction.cells import cell_members, log_likelihoods
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.density import project_all, weigh_members
from engplvm.prediction.linear import fit_linear
from engplvm.prediction.members import BEST, open_member
from engplvm.prediction.outliers import Ordinary
from engplvm.prediction.predictor import judge
from engplvm.prediction.units import Units
from engplvm.runtime.records import Record
from engplvm.scaling import Scaling

_SHRINKAGES = (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 0.7)
_INDUCING_POINTS = 40
_HOLD = 20
_UNUSED_SPREAD = 0.05  # the variance of an axis's means, of the prior's 1
_COLUMNS_AN_AXIS = 20


def train_linear(data: TrainingData, subsample: Record, held: Array, rows: Array) -> Record:
    """`held` indexes the subsample. The units are those of all `rows`."""
    values = Subsample(**subsample).values(data)
    rounds = 5 if values.shape[1] <= WIDE else 1
    understudy = fit_linear(np.delete(values, held, axis=0), 0.1, rounds)

    def held_out_score(share: float) -> float:
        return understudy.shrunk(share).project(values[held]).log_density.sum()

    share = max(_SHRINKAGES, key=held_out_score)
    return {
        "member": fit_linear(values, share, rounds).shrunk(share),
        "understudy": understudy.shrunk(share),
        "units": Units.of(Scaling(**subsample["scaling"]), data.values[rows]),
    }


def train_curved(
    data: TrainingData,
    subsample: Record,
    held: Array,
    dim: int,
    start: str,
    per_column: bool,
    iterations: int,
    seed: int,
) -> Record:
    values = Subsample(**subsample).values(data)
    latents = start_latents(values, start, dim, np.random.default_rng(seed))
    fit = starting_fit(
        values, latents, "rbf", _INDUCING_POINTS, per_axis=True, per_column=per_column
    )
    fit = optimise(values, fit, iterations, seed, hold=_HOLD).fit
    return _with_understudy(values, _without_unused_axes(fit), held)


def adopt_member(data: TrainingData, subsample: Record, fit: Record) -> Record:
    """A member of the search, made ready for new rows."""
    return {"member": CurvedMember.from_fit(Subsample(**subsample).values(data), Fit(**fit))}


def weigh_mixture(
    data: TrainingData,
    subsample: Record,
    fit: Record,
    held: Array,
    held_rows: Array,
    understudies: Record,
    units: Record,
    seed: int,
) -> Record:
    """Add the search's best member, and weigh them all. `held` indexes that member's rows."""
    in_units, turned = Units.from_record(units), principal_axes(Fit(**fit))
    best = _with_understudy(Subsample(**subsample).values(data), turned, held)
    members = {name: open_member(member) for name, member in understudies.items()}
    members[BEST] = best["understudy"]
    values = in_units.to_model(data.values[held_rows])
    projections = project_all(members, values)
    mixture = weigh_members(members, values, projections, np.random.default_rng(seed))
    names = [name for name, v in zip(data.columns, in_units.scaling.varying, strict=True) if v]
    return {
        "member": best["member"],
        "mixture": mixture,
        "ordinary": Ordinary.of(judge(members, mixture, in_units, values, projections)[1]),
        "axes": _axes(best["member"].effects() / in_units.spread**2, names),
        "fitted": {"mean": turned.mean, "variance": turned.variance},
    }


def score_cells(
    data: TrainingData, units: Record, fits: list[Record | None], fitted_rows: Array, rows: Array
) -> Record:
    in_units = Units.from_record(units)
    members = cell_members(in_units.to_model(data.values[fitted_rows]), fits)
    return {"log_likelihoods": log_likelihoods(members, in_units, data.values[rows])}


def _without_unused_axes(fit: Fit) -> Fit:
    """They would only slow a projection down. The strongest axis stays in any case."""
    spread = fit.mean.var(axis=0)
    used = spread >= min(_UNUSED_SPREAD, spread.max())
    parts = {name: vars(fit)[name][..., used] for name in ("mean", "variance", "inducing")}
    return replace(fit, lengthscales=fit.lengthscales[used], **parts)


def _with_understudy(values: Array, fit: Fit, held: Array) -> Record:
    kept = np.delete(np.arange(len(values)), held)
    without = replace(fit, mean=fit.mean[kept], variance=fit.variance[kept])
    return {
        "member": CurvedMember.from_fit(values, fit),
        "understudy": CurvedMember.from_fit(values[kept], without),
    }


def _axes(effects: Array, names: list[str]) -> list[Record]:
    shares = effects / np.maximum(effects.sum(axis=1, keepdims=True), 1e-300)
    return [
        {
            "axis": axis + 1,
            "columns": [
                {"name": names[column], "share": float(by_column[column])}
                for column in np.argsort(-by_column, kind="stable")[:_COLUMNS_AN_AXIS]
            ],
        }
        for axis, by_column in enumerate(shares)
    ]
