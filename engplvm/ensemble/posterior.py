"""The posterior over cells (eq. 18), with the doubt that is due to how it was found."""

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble.findings import Cell
from engplvm.evidence.weights import normalised
from engplvm.runtime.records import Record
from engplvm.specs.ensemble import EnsembleSpec

_SEARCH_ERROR = 3.0  # nats: how far a dim's evidence moves when the search is run again
_SEARCH_ERROR_SHARE = 0.005  # of what the best cell gains over noise, if that is more
_TAIL_FREEDOM = 3
_SIMULATIONS = 4000
_NEVER_RULED_OUT = 1e-300  # or no rows observed later could bring a cell back
_UNSEEN_SHEET = 0.1  # the share that the evidence keeps when the neighbours overrule it
_LEAST_SHARE = 1e-6


def log_priors(spec: EnsembleSpec, cells: list[Cell]) -> Array:
    """P(Q) P(k), with P(k) spread over the kernels that were tried. Dim 0 is one cell."""
    kernels = {k: (spec.kernel_prior or {}).get(k, 1.0) for k in spec.kernels}
    total = sum(kernels.values())
    weights = [
        (spec.dim_prior or {}).get(cell.dim, 1.0)
        * (kernels[cell.kernel] / total if cell.dim else 1)
        for cell in cells
    ]
    with np.errstate(divide="ignore"):
        return np.log(weights)


def evidence_probabilities(spec: EnsembleSpec, cells: list[Cell]) -> Array:
    priors = log_priors(spec, cells)
    scores = np.array([cell.log_evidence for cell in cells]) + priors
    errors = np.array([cell.estimate["standard_error"] if cell.estimate else 0 for cell in cells])
    dims = np.array([cell.dim for cell in cells])
    # A search that goes wrong tends to go very wrong, and for all the kernels of a dim at once.
    rng = np.random.default_rng(0)
    gains = [c.log_evidence - c.polished["noise_evidence"] for c in cells if c.polished]
    search_error = max(_SEARCH_ERROR, _SEARCH_ERROR_SHARE * max(gains, default=0))
    by_dim = search_error * rng.standard_t(_TAIL_FREEDOM, (_SIMULATIONS, dims.max() + 1))
    simulated = scores + errors * rng.normal(size=(_SIMULATIONS, len(cells)))
    simulated += by_dim[:, dims] * (dims > 0)
    odds = np.exp(simulated - simulated.max(axis=1, keepdims=True))
    by_evidence = np.mean(odds / odds.sum(axis=1, keepdims=True), axis=0)
    return np.maximum(by_evidence, _NEVER_RULED_OUT * np.isfinite(priors))


def thinner_shares(spec: EnsembleSpec, cells: list[Cell]) -> list[dict[str, float]]:
    """What each cell passes to lower ones, by index, as its embedding may not fill its dims."""
    scores = np.array([cell.log_evidence for cell in cells]) + log_priors(spec, cells)
    dims = np.array([cell.dim for cell in cells])
    return [_shares_from(spec, cell, dims, scores) for cell in cells]


def _shares_from(spec: EnsembleSpec, cell: Cell, dims: Array, scores: Array) -> dict[str, float]:
    shares = np.zeros(len(scores))
    filled = cell.polished["filled_dims"] if cell.polished else {}
    odds_of = {dim: p * (spec.dim_prior or {}).get(dim, 1.0) for dim, p in filled.items()}
    for dim, odds in odds_of.items():
        thinner = (dims == dim) & np.isfinite(scores)
        if dim < cell.dim and thinner.any() and odds:
            moved = (1 - _UNSEEN_SHEET) * odds / sum(odds_of.values())
            shares[thinner] = moved * np.exp(normalised(scores[thinner]))
    return {str(index): float(shares[index]) for index in np.flatnonzero(shares > _LEAST_SHARE)}


def passed_down(cells: list[Record], by_evidence: Array) -> list[float]:
    """The cells' probabilities once each has passed on its thinner shares."""
    final = by_evidence.tolist()
    for index in sorted(range(len(cells)), key=lambda index: -cells[index]["dim"]):
        held = final[index]
        for thinner, share in cells[index]["thinner_shares"].items():
            final[index] -= held * share
            final[int(thinner)] += held * share
    return final


def marginals(cells: list[Record]) -> Record:
    """The best cell, and the posteriors over dim and over kernel, from cells with a probability."""
    by_dim: dict[str, float] = {}
    by_kernel: dict[str, float] = {}
    for cell in sorted(cells, key=lambda cell: cell["dim"]):
        by_dim[str(cell["dim"])] = by_dim.get(str(cell["dim"]), 0.0) + cell["probability"]
        by_kernel[cell["kernel"]] = by_kernel.get(cell["kernel"], 0.0) + cell["probability"]
    best = max(cells, key=lambda cell: (by_dim[str(cell["dim"])], cell["probability"]))
    return {
        "best": {"dim": best["dim"], "kernel": best["kernel"]},
        "dimension_posterior": by_dim,
        "kernel_posterior": by_kernel,
    }
