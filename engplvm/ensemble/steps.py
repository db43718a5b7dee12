"""The steps of the search. Each is a plan that runs tasks and records what they found."""

from dataclasses import replace
from typing import Any

import numpy as np

from engplvm.ensemble.findings import Cell, Member
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.subsample import SCORED_ROWS, Subsample
from engplvm.evidence.clusters import cluster_draws
from engplvm.evidence.weights import normalised, summarise
from engplvm.gplvm.fit import Fit
from engplvm.records import Record
from engplvm.search import SKIPPED, Plan
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.tasks import Failure, Task, make_task, seed_for

_FULL_EFFORT_ITERATIONS = 200
_POLISH_ROUNDS = 4
_PILOT_TEMPERATURES = 20
_PILOT_ERROR = 3.0  # nats, for one short chain at dim 1; it grows as √dim
_DRAWS = 128
_MOST_MIXANDS = 4


class Steps:
    def __init__(self, spec: EnsembleSpec, prepared: Prepared) -> None:
        self.spec, self.prepared = spec, prepared
        self.effort = spec.iterations_for(_FULL_EFFORT_ITERATIONS) / _FULL_EFFORT_ITERATIONS

    def train(
        self,
        member: Member,
        iterations: int,
        rows: int,
        *,
        parent: Fit | None = None,
        per_axis: bool = False,
        inducing_points: int | None = None,
        essential: bool = False,
    ) -> Plan[None]:
        """Start a member, or carry on from its own fit."""
        spec, parent = self.spec, member.fit or parent
        if member.fit and spec.iterations:
            iterations = min(iterations, spec.iterations - member.iterations)
        if iterations < 1:
            return
        identity = member.kernel, member.dim, member.start, member.copy, member.iterations
        task = make_task(
            "engplvm.ensemble.member_tasks:train_member",
            f"train the {member.kernel} member of dim {member.dim} from {member.start}",
            essential=essential,
            subsample=self.subsample(rows),
            kernel=member.kernel,
            dim=member.dim,
            start=member.start,
            parent=parent,
            inducing_points=spec.inducing_points
            or inducing_points
            or min(10 + 10 * member.dim, 50),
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
        member.fit, member.rows = Fit(**result["fit"]), self.prepared.rows[:rows]
        member.bound, member.status = result["bound"], result["status"]
        member.iterations += result["iterations"]
        if result.get("retried"):
            member.message = "Started again with less noise, after it collapsed or failed."

    def score_noise(self, cell: Cell) -> Plan[None]:
        [result] = yield [self._task("score_noise", "score pure noise", essential=True)]
        if not isinstance(result, Failure):
            cell.estimate = result | {"standard_error": 0.0, "ess": None, "estimator": "exact"}

    def polish(self, cell: Cell, member: Member, *, brief: bool = False) -> Plan[bool]:
        """Score a cell from this member. The cell keeps the best that it has been offered."""
        [result] = yield [self._polish_task(cell, member.fit, brief)]
        if isinstance(result, Failure) or _first_measure(result) <= cell.log_evidence:
            return False
        cell.polished = result | {"member": member}
        cell.estimate = {
            "log_evidence": _first_measure(result),
            "standard_error": _PILOT_ERROR * np.sqrt(cell.dim) * (3 if brief else 1),
            "ess": summarise(result["log_weights"])["ess"],
            "estimator": "brief" if brief else "pilot",
        }
        self._keep_generation(cell, result, {member: 1.0})
        return True

    def adapt(self, cell: Cell) -> Plan[None]:
        """Two generations of samples: from the members, then from the clusters of their draws."""
        assert cell.polished
        lead, count = cell.polished["member"], self._scaled(_DRAWS, 16)
        members = [lead, *(m for m in cell.ranked() if m is not lead)][:_MOST_MIXANDS]
        fits = [member.fit for member in members]
        [first] = yield [self._sampling_task("first_generation", cell, fits=fits, count=count)]
        if isinstance(first, Failure):
            return
        means = [fit.mean[:SCORED_ROWS] for fit in fits]
        variances = [fit.variance[:SCORED_ROWS] for fit in fits]
        clusters = cluster_draws(**first, means=means, variances=variances)
        starts = [replace(fits[c.source], mean=c.mean, variance=c.variance) for c in clusters]
        polishes = yield [self._polish_task(cell, start, brief=False) for start in starts]
        # The cell's own polish competes too, so adapting cannot lose what it had found.
        mixands = [(cell.polished, np.eye(len(fits))[0], 0.0)] + [
            (polished, cluster.shares, np.log(cluster.weight))
            for polished, cluster in zip(polishes, clusters, strict=True)
            if not isinstance(polished, Failure)
        ]
        mixands.sort(key=lambda mixand: -_first_measure(mixand[0]))
        weights = np.exp(normalised(np.array([_first_measure(m[0]) + m[2] for m in mixands])))
        mixands = [m for m, weight in zip(mixands, weights, strict=True) if weight > 0.01]
        weights = weights[weights > 0.01] / weights[weights > 0.01].sum()
        cell.polished = mixands[0][0] | {"member": members[mixands[0][1].argmax()]}
        drawn = self.spec.hyperparameters == "prior"
        task = self._sampling_task(
            "next_generation",
            cell,
            states=[mixand[0]["state"] for mixand in mixands],
            weights=weights,
            count=count,
            prior_hyperparameters=drawn,
        )
        [second] = yield [task]
        if isinstance(second, Failure):
            return
        cell.generations = [self._summary(cell, g["log_weights"]) for g in (first, second)]
        by_draw = np.array([mixand[1] for mixand in mixands])[second["sources"]]
        shares = np.exp(normalised(second["log_weights"])) @ by_draw
        self._keep_generation(cell, second, dict(zip(members, shares, strict=True)))
        if drawn:
            cell.estimate = summarise(second["log_weights"]) | {"estimator": "importance"}
        elif cell.estimate:
            cell.estimate["ess"] = cell.generations[-1]["ess"]

    def anneal(self, cell: Cell, chains: int, temperatures: int) -> Plan[None]:
        assert cell.polished and cell.estimate
        state, step = cell.polished["state"], cell.polished["step"]
        temperatures = self._scaled(temperatures, 5)
        results = yield [
            self._sampling_task(
                "anneal_chain", cell, chain, state=state, step=step, temperatures=temperatures
            )
            for chain in range(chains)
        ]
        log_weights = [r["log_weight"] for r in results if not isinstance(r, Failure)]
        if len(log_weights) > 1:
            summary = self._summary(cell, np.array(log_weights))
            cell.estimate = summary | {"ess": cell.estimate["ess"], "estimator": "annealed"}

    def subsample(self, rows: int) -> Subsample:
        return Subsample(vars(self.prepared.scaling), self.prepared.rows[:rows])

    def _polish_task(self, cell: Cell, fit: Fit | None, brief: bool) -> Task:
        return self._sampling_task(
            "polish_cell",
            cell,
            essential=brief,
            fit=fit,
            rounds=1 if brief else self._scaled(_POLISH_ROUNDS, 1),
            temperatures=3 if brief else self._scaled(_PILOT_TEMPERATURES, 3),
        )

    def _sampling_task(self, name: str, cell: Cell, copy: int = 0, **arguments: Any) -> Task:
        return self._task(
            name,
            f"score the {cell.kernel} cell of dim {cell.dim}",
            prior=self.spec.latent_prior,
            seed=seed_for(self.spec.seed, name, cell.kernel, cell.dim, copy),
            **arguments,
        )

    def _task(self, name: str, label: str, **arguments: Any) -> Task:
        function = f"engplvm.ensemble.evidence_tasks:{name}"
        return make_task(function, label, subsample=self.subsample(SCORED_ROWS), **arguments)

    def _scaled(self, count: int, least: int) -> int:
        return max(round(self.effort * count), least)

    @staticmethod
    def _summary(cell: Cell, log_weights: Any) -> Record:
        assert cell.polished
        return summarise(log_weights + cell.polished["adjustment"])

    @staticmethod
    def _keep_generation(cell: Cell, generation: Record, shares: dict[Member, float]) -> None:
        cell.draws, cell.log_weights = generation["draws"], normalised(generation["log_weights"])
        for member in cell.members:
            member.share = float(shares.get(member, 0.0))


def _first_measure(polished: Record) -> float:
    return polished["pilot"] + polished["adjustment"]
