"""The steps of the search. Each is a plan that runs tasks and records what they found."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble.findings import Cell, Member
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.subsample import FITTED_ROWS, SCORED_ROWS, Subsample
from engplvm.evidence.bridge import NODES
from engplvm.evidence.weights import normalised, summarise
from engplvm.gplvm.fit import Fit
from engplvm.runtime.records import Record
from engplvm.runtime.search import SKIPPED, Plan
from engplvm.runtime.tasks import Failure, Task, make_task, seed_for
from engplvm.specs.ensemble import EnsembleSpec

_FULL_EFFORT_ITERATIONS = 200
_POLISH_ROUNDS = 4
_PILOT_TEMPERATURES = 20
_PILOT_ERROR = 3.0  # nats, for one short chain at dim 1; it grows as √dim
_MOST_INDUCING_POINTS = 50
_UNEVEN_WEIGHTS = 2.0  # an sd of the log weights
_TRACKING_MOVES = 45
_BRIDGE_MOVES = 100
# Nats lost past the last node, where the smooth part of the mixed kernel at last runs out
_END_OF_PATH = {"exponential": 5.0}


class Steps:
    def __init__(self, spec: EnsembleSpec, prepared: Prepared) -> None:
        self.spec, self.prepared = spec, prepared
        self.kernels = list(dict.fromkeys(spec.kernels))
        # The lead kernel gets every start, and the other curved ones start from its fits.
        self.lead = min(self.kernels, key=lambda kernel: (kernel != "rbf", kernel == "linear"))
        self.chooses_starts = spec.starts is None and spec.members is None
        # With no dims to compare, members need not be cheap.
        self.sole_dim = len(set(spec.dims or []) - {0}) == 1
        self.scored = Subsample(vars(prepared.scaling), prepared.rows[:SCORED_ROWS])
        self.effort = spec.iterations_for(_FULL_EFFORT_ITERATIONS) / _FULL_EFFORT_ITERATIONS

    def train(
        self,
        member: Member,
        iterations: int,
        *,
        parent: Fit | None = None,
        per_axis: bool = False,
        fine: bool = False,
        all_rows: bool = False,
        essential: bool = False,
    ) -> Plan[None]:
        """Start a member, or carry on from its own fit. A `fine` one has more inducing points."""
        spec, parent = self.spec, member.fit or parent
        if spec.iterations and not all_rows:
            iterations = min(iterations, spec.iterations - member.iterations)
        if iterations < 2 and member.fit:
            return
        large = all_rows or self.sole_dim
        rows = self.prepared.rows[: FITTED_ROWS if large else SCORED_ROWS]
        an_axis = 20 if fine else 15 if large else 10
        inducing_points = min(10 + an_axis * member.dim, _MOST_INDUCING_POINTS)
        if parent and parent.dim == member.dim:
            inducing_points = max(inducing_points, len(parent.inducing))
        if member.kernel == "linear":
            inducing_points = member.dim + 2  # dim of them already make it exact
        identity = member.kernel, member.dim, member.start, member.copy, member.iterations
        task = make_task(
            "engplvm.ensemble.member_tasks:train_member",
            f"train the {member.kernel} member of dim {member.dim} from {member.start}",
            essential=essential,
            subsample=replace(self.scored, rows=rows),
            kernel=member.kernel,
            dim=member.dim,
            start=member.start,
            parent=parent,
            inducing_points=spec.inducing_points or inducing_points,
            per_axis=per_axis or spec.lengthscales == "per_axis",
            iterations=spec.iterations_for(iterations),
            seed=seed_for(spec.seed, *identity),
        )
        [result] = yield [task]
        if isinstance(result, Failure):
            member.message = result.message
            if not member.fit:
                member.status = "skipped" if result is SKIPPED else "failed"
            return
        member.fit, member.rows = Fit(**result["fit"]), rows
        member.bound, member.status = result["bound"], result["status"]
        member.iterations += result["iterations"]
        if result.get("retried"):
            member.message = "Started again with less noise, after it collapsed or failed."

    def score_noise(self, cell: Cell) -> Plan[None]:
        [result] = yield [self._task("score_noise", "score pure noise", essential=True)]
        if not isinstance(result, Failure):
            cell.estimate = result | {"standard_error": 0.0, "ess": None, "estimator": "exact"}

    def polish(self, cell: Cell, member: Member, *, brief: bool = False) -> Plan[None]:
        """Score a cell from this member. The cell keeps the best that it has been offered."""
        [result] = yield [self.polish_task(cell, member.fit, brief)]
        if isinstance(result, Failure) or first_measure(result) <= cell.log_evidence:
            return
        cell.polished = result | {"member": member}
        # Where the draws weigh nearly the same, as on noise, there is little left to get wrong.
        unevenness = min(float(np.std(result["log_weights"])) / _UNEVEN_WEIGHTS, 1)
        cell.estimate = {
            "log_evidence": first_measure(result),
            "standard_error": _PILOT_ERROR * cell.dim**0.5 * (3 if brief else 1) * unevenness,
            "ess": summarise(result["log_weights"])["ess"],
            "estimator": "brief" if brief else "pilot",
        }
        keep_generation(cell, result, {member: 1.0})

    def anneal(self, cell: Cell, temperatures: int, *, joint: bool) -> Plan[None]:
        assert cell.polished and cell.estimate
        arguments = {name: cell.polished[name] for name in ("state", "step")}
        arguments |= {"temperatures": self.scaled(temperatures, 5), "joint": joint}
        results = yield [self.sampling_task("anneal_pair", cell, n, **arguments) for n in (0, 1)]
        if pairs := [r["log_weights"] for r in results if not isinstance(r, Failure)]:
            annealed = summary(cell, np.concatenate(pairs))
            cell.estimate = annealed | {"ess": cell.estimate["ess"], "estimator": "annealed"}

    def track(self, cell: Cell) -> Plan[None]:
        assert cell.polished
        state, moves = cell.polished["state"], self.scaled(_TRACKING_MOVES, 10)
        [result] = yield [self.sampling_task("track_cell", cell, state=state, moves=moves)]
        if not isinstance(result, Failure):
            cell.polished = cell.polished | result

    def bridge(self, smooth: Cell, rough: Cell) -> Plan[None]:
        """Score the rougher cell by its difference from the smoother."""
        assert smooth.polished and smooth.estimate and rough.polished and rough.estimate
        ends = {"state": smooth.polished["state"], "end": rough.polished["state"]["hyper"]}
        moves = self.scaled(_BRIDGE_MOVES, 10)
        results = yield [
            self.sampling_task("bridge_slope", rough, index, t=t, moves=moves, **ends)
            for index, t in enumerate(NODES)
        ]
        if not any(isinstance(result, Failure) for result in results):
            errors = [
                smooth.estimate["standard_error"],
                *(r["error"] / len(NODES) for r in results),
            ]
            gain = sum(r["slope"] for r in results) / len(NODES) - _END_OF_PATH.get(rough.kernel, 0)
            rough.estimate |= {
                "log_evidence": smooth.log_evidence + gain,
                "standard_error": math.hypot(*errors),
                "estimator": "bridged",
            }

    def polish_task(self, cell: Cell, fit: Fit | None, brief: bool) -> Task:
        return self.sampling_task(
            "polish_cell",
            cell,
            essential=brief,
            fit=fit,
            rounds=1 if brief else self.scaled(_POLISH_ROUNDS, 1),
            temperatures=3 if brief else self.scaled(_PILOT_TEMPERATURES, 3),
        )

    def sampling_task(self, name: str, cell: Cell, copy: int = 0, **arguments: Any) -> Task:
        return self._task(
            name,
            f"score the {cell.kernel} cell of dim {cell.dim}",
            prior=self.spec.latent_prior,
            seed=seed_for(self.spec.seed, name, cell.kernel, cell.dim, copy),
            **arguments,
        )

    def _task(self, name: str, label: str, **arguments: Any) -> Task:
        function = f"engplvm.ensemble.evidence_tasks:{name}"
        return make_task(function, label, subsample=self.scored, **arguments)

    def scaled(self, count: int, least: int) -> int:
        return max(round(self.effort * count), least)


def summary(cell: Cell, log_weights: Array) -> Record:
    assert cell.polished
    return summarise(log_weights + cell.polished["adjustment"])


def keep_generation(cell: Cell, generation: Record, shares: dict[Member, float]) -> None:
    cell.draws, cell.log_weights = generation["draws"], normalised(generation["log_weights"])
    for member in cell.members:
        member.share = float(shares.get(member, 0.0))


def first_measure(polished: Record) -> float:
    return polished["pilot"] + polished["adjustment"]
