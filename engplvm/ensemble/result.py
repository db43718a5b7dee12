"""The search's answer, as JSON."""

import math

import numpy as np

from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.findings import Cell, Findings, MemberState
from engplvm.ensemble.held_out import HeldOut, is_linear
from engplvm.ensemble.posterior import Judge
from engplvm.ensemble.profile import dimension_profile, main_dims
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.shape import Looks
from engplvm.ensemble.sheets import dependence
from engplvm.ensemble.standings import Standings
from engplvm.ensemble.wording import summary, warnings
from engplvm.evidence.score import CellKey
from engplvm.gplvm.formulas import Formula
from engplvm.gplvm.relations import Relation
from engplvm.runtime.records import Record


def conclude(standings: Standings, data: TrainingData, best: MemberState) -> Findings:
    setting, judge, looks = standings.setting, standings.judge, standings.looks
    keys, repeats = standings.keys(), standings.repeats.count
    cells, result, scores = [judge.cells[key] for key in keys], judge.fields(keys), judge.held_out
    members = [m for cell in judge.cells.at() for m in sorted(cell.members, key=lambda m: m.start)]
    for cell, described in zip(cells, result["cells"], strict=True):
        described |= _describe_cell(cell, scores)
        cell.member = members.index(cell.best) if cell.best else None
        for member in cell.members:
            share = member.share if cell.pilot else member is cell.best
            member.weight = share * described["probability"]
    winner, scored_dim = CellKey(**result["best"]), judge.scored_dim(keys)
    overruled = scored_dim != winner.dim
    derived: list[Relation | Formula] = [
        *setting.prepared.coding.relations,
        *setting.prepared.formulas,
    ]
    assert best.fit and looks
    result |= {
        "shape": _shape(setting, winner, looks, overruled),
        "main_dims": _main_dims(judge, keys, winner),
        "dimension_profile": dimension_profile(scores, max(key.dim for key in keys)),
        "repeats": repeats if scores.cells() else 0,
        "derived_columns": [
            {
                "name": data.columns[relation.column],
                "from": [data.columns[parent] for parent in relation.parents],
                "relation": relation.kind,
            }
            for relation in derived
        ],
        "ard_lengthscales": best.fit.per_axis().lengthscales.tolist(),
        "scored_rows": len(setting.scored.rows),
        "members": [_describe_member(member) for member in members],
        "best_member": members.index(best),
        "partial": setting.status.out_of_time,
    }
    result["summary"] = summary(result, looks.clusters)
    result["warnings"] = warnings(result, setting.prepared, scored_dim, looks.clusters)
    return Findings(result, members, cells, members.index(best))


def _main_dims(judge: Judge, keys: list[CellKey], winner: CellKey) -> int:
    """Where near rows chose the dim, its cell may have failed, so its scores say little."""
    scored_dim, chances = judge.scored_dim(keys), judge.by_tested_cell(keys)
    if scored_dim < winner.dim:
        return winner.dim
    above = (key for key in chances if key.dim == scored_dim > winner.dim)
    scored = max(above, key=lambda key: chances[key], default=winner)
    return min(main_dims(judge.held_out, scored), winner.dim)


def _describe_cell(cell: Cell, scores: HeldOut) -> Record:
    tested, estimate = cell.key in scores.by_repeat, cell.estimate
    return {
        "explained": scores.explained(cell.key) if tested else None,
        "explained_error": scores.gain(cell.key).row_error if tested else None,
        "log_evidence": estimate and estimate.log_evidence,
        "standard_error": estimate and estimate.standard_error,
        "ess": estimate.ess if estimate and math.isfinite(estimate.ess) else None,
        "estimator": cell.estimator,
        "generations": [vars(generation) for generation in cell.generations],
    }


def _describe_member(member: MemberState) -> Record:
    names = "kernel", "dim", "start", "weight", "status", "iterations", "message"
    return {name: getattr(member, name) for name in names} | {
        "rows": 0 if member.rows is None else len(member.rows),
        "bound": member.bound if member.fit else None,
    }


def _shape(setting: Setting, winner: CellKey, looks: Looks, overruled: bool) -> str:
    if winner.dim == 0:
        return "irreducible" if dependence(looks.neighbourhoods) > policy.SURE else "noise"
    if looks.clusters > 1:
        return "clusters"
    if overruled or not is_linear(winner):
        return "curved"
    # Ledermann's bound: past it, factors have as many parameters as the covariance itself.
    columns = len(np.unique(setting.table.coding.owners))
    saturated = winner.dim > 1 and (columns - winner.dim) ** 2 < columns + winner.dim
    return "irreducible" if saturated and not setting.sole_dim else "linear"
