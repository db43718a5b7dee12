"""The search's answer, as JSON and in plain words."""

import numpy as np

from engplvm.ensemble.findings import Cell, Findings, Member
from engplvm.ensemble.posterior import (
    evidence_probabilities,
    marginals,
    passed_down,
    thinner_shares,
)
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.subsample import SCORED_ROWS
from engplvm.runtime.records import Record
from engplvm.specs.ensemble import EnsembleSpec

_LINEAR_LENGTHSCALE = 8.0
_SURE = 0.8


def posterior_fields(spec: EnsembleSpec, cells: list[Cell]) -> Record:
    by_evidence, thinner = evidence_probabilities(spec, cells), thinner_shares(spec, cells)
    described = [
        {"kernel": cell.kernel, "dim": cell.dim}
        | (cell.estimate or {})
        | {
            "evidence_probability": float(probability),
            "thinner_shares": shares,
            "generations": cell.generations,
        }
        for cell, probability, shares in zip(cells, by_evidence, thinner, strict=True)
    ]
    for fields, probability in zip(described, passed_down(described, by_evidence), strict=True):
        fields["probability"] = probability
    return marginals(described) | {"cells": described}


def embedding_member(spec: EnsembleSpec, all_cells: list[Cell]) -> Member:
    """The best member of the likeliest cell of the likeliest dim above 0."""
    cells = [cell for cell in all_cells if cell.estimate]
    fields = posterior_fields(spec, cells)
    return max(
        (
            (fields["dimension_posterior"][str(cell.dim)], described["probability"], cell.polished)
            for cell, described in zip(cells, fields["cells"], strict=True)
            if cell.polished
        ),
        key=lambda entry: entry[:2],
    )[2]["member"]


def conclude(
    spec: EnsembleSpec,
    prepared: Prepared,
    all_cells: list[Cell],
    best: Member,
    clusters: int,
    partial: bool,
) -> Findings:
    cells = [cell for cell in all_cells if cell.estimate]
    members = [m for cell in all_cells for m in sorted(cell.members, key=lambda m: m.start)]
    result = posterior_fields(spec, cells)
    for cell, described in zip(cells, result["cells"], strict=True):
        cell.member = members.index(cell.polished["member"]) if cell.polished else None
        for member in cell.members:
            member.weight = member.share * described["probability"]
    holder = cells[int(np.argmax([cell["evidence_probability"] for cell in result["cells"]]))]
    result["shape"] = _shape(result["best"]["dim"], holder, clusters)
    result |= {
        "summary": _summary(result, clusters),
        "ard_lengthscales": _ard_lengthscales(cells, best),
        "scored_rows": min(len(prepared.rows), SCORED_ROWS),
        "members": [_describe(member) for member in members],
        "best_member": members.index(best),
        "partial": partial,
    }
    warnings = _warnings(spec, prepared, result, holder, clusters)
    result["warnings"] = [{"code": code, "message": text} for code, text in warnings.items()]
    return Findings(result, members, cells, members.index(best))


def _describe(member: Member) -> Record:
    names = "kernel", "dim", "start", "weight", "status", "iterations", "message"
    rows = 0 if member.rows is None else len(member.rows)
    return {name: getattr(member, name) for name in names} | {
        "rows": rows,
        "bound": member.bound if member.fit else None,
    }


def _ard_lengthscales(cells: list[Cell], best: Member) -> list[float]:
    """From the highest dim tried, where unused axes show as long lengthscales."""
    assert best.fit
    freed = [cell.ard for cell in cells if cell.ard is not None]
    return sorted((freed[-1] if freed else best.fit.per_axis().lengthscales).tolist())


def _shape(dim: int, holder: Cell, clusters: int) -> str:
    if dim == 0:
        return "noise"
    if clusters > 1:
        return "clusters"
    if holder.dim != dim or not holder.polished:
        return "curved"
    shortest = holder.polished["state"]["hyper"]["lengthscales"].min()
    flat = shortest > _LINEAR_LENGTHSCALE and holder.kernel in ("rbf", "matern52")
    return "linear" if flat or holder.kernel == "linear" else "curved"


def _summary(result: Record, clusters: int) -> str:
    dim, posterior = result["best"]["dim"], result["dimension_posterior"]
    chance = f"probability {min(posterior[str(dim)], 0.99):.0%}"
    rivals = sorted((d for d in posterior if d != str(dim)), key=lambda d: -posterior[d])
    if not rivals:
        return f"The table is embedded in {_dims(dim)}. No other dim was tried."
    if posterior[str(dim)] < _SURE:
        chance += f"; {rivals[0]} has {posterior[rivals[0]]:.0%}"
    return {
        "noise": f"The columns look like independent noise, with no shared dimension ({chance}).",
        "clusters": f"The table is better described as {clusters} separate clusters than as one "
        f"sheet. Taken as a sheet, it has {_dims(dim)} ({chance}).",
        "linear": f"The table has {_dims(dim)} ({chance}) and is close to linear, so principal "
        "components would describe it about as well.",
        "curved": f"The table has {_dims(dim)} ({chance}), and is curved.",
    }[result["shape"]]


def _dims(dim: int) -> str:
    return f"{dim} dimension{'' if dim == 1 else 's'}"


def _warnings(
    spec: EnsembleSpec, prepared: Prepared, result: Record, holder: Cell, clusters: int
) -> dict[str, str]:
    dim, tried = result["best"]["dim"], sorted(map(int, result["dimension_posterior"]))
    columns, warnings = int(prepared.scaling.varying.sum()), {}
    at_top = max(dim, holder.dim) == tried[-1] < columns
    if len(tried) > 1 and (at_top or dim == tried[0] > 1):
        side, edge = ("highest", tried[-1]) if at_top else ("lowest", dim)
        warnings["dim_at_edge"] = (
            f"The evidence favours the {side} dim tried, {edge}, so the true one may lie beyond. "
            'Widen "dims" to see.'
        )
    if dim == columns:
        warnings["no_reduction"] = "The best dim equals the number of columns that vary."
    if holder.dim > dim > 0:
        warnings["folded_sheet"] = (
            f"The evidence favours {_dims(holder.dim)}, but there the rows lie on a thinner sheet, "
            f"of {dim}. It may be closed or tightly rolled, so the embedding may be cut or folded."
        )
    if result["shape"] == "clusters":
        warnings["clusters"] = (
            f"The rows form {clusters} separate clusters, which may each have their own "
            "dimension. Run a job on each to see."
        )
    if len(prepared.strays):
        rows = ", ".join(str(row + 1) for row in prepared.strays[:10])
        warnings["stray_rows"] = (
            f"{len(prepared.strays)} of the rows lie far from all the others. They are embedded, "
            f"but were left out of the fit: {rows}{', …' if len(prepared.strays) > 10 else '.'}"
        )
    for status in "failed", "collapsed":
        count = sum(member["status"] == status for member in result["members"])
        if count and (status == "failed" or dim):
            warnings[f"members_{status}"] = (
                f"{count} of {len(result['members'])} members {status}, even when tried again."
            )
    if result["partial"]:
        warnings["time_limit"] = "The time limit cut the search short. This is its best so far."
    return warnings
