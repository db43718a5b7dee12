"""The posterior over cells (eq. 18), from every score at once.

The linear cells and the curved ones each answer with their lowest dim that no higher one beats.
Their two answers then meet.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit, softmax

from engplvm.arrays import Array
from engplvm.ensemble import policy
from engplvm.ensemble.findings import Cell, Cells
from engplvm.ensemble.held_out import HeldOut, is_linear
from engplvm.ensemble.sheets import SheetDim
from engplvm.evidence.score import CellKey, Score
from engplvm.runtime.records import Record
from engplvm.specs.ensemble import EnsembleSpec

_NEVER_RULED_OUT = 1e-300  # or no rows observed later could bring a cell back


@dataclass(frozen=True)
class Evidence:
    """The evidence as a score. A dim's cells come best first."""

    cells: Cells
    rows: int

    def log_odds(self, rival: CellKey, holder: CellKey) -> float:
        if rival.dim == holder.dim:
            here = self.cells.by_evidence(rival.dim)
            curved, flat = ([c for c in here if is_linear(c.key) == kind] for kind in (False, True))
            return _log_odds(curved, flat)
        behind = self._speakers(holder.dim, is_linear(rival) and is_linear(holder))
        for dim in range(rival.dim, holder.dim, -1):
            if ahead := self._speakers(dim, is_linear(rival)):
                # A dim that was not weighed shares the loss of the one below it, but not its gain.
                return min(
                    _between_dims(ahead, behind, self.rows), np.inf if dim == rival.dim else 0
                )
        return 0.0

    def _speakers(self, dim: int, flat_only: bool) -> list[Cell]:
        return [c for c in self.cells.by_evidence(dim) if is_linear(c.key) or not flat_only]


def _between_dims(ahead: list[Cell], behind: list[Cell], rows: int) -> float:
    """Each dim speaks by its best cell, among the kernels that both were tried with."""
    shared = {cell.kernel for cell in ahead} & {cell.kernel for cell in behind}
    if any(not is_linear(cell.key) and cell.kernel in shared for cell in ahead):
        ahead, behind = ([c for c in cells if c.kernel in shared] for cells in (ahead, behind))
    is_next = behind and ahead[0].dim == behind[0].dim + 1
    if not is_next or is_linear(ahead[0].key) or is_linear(behind[0].key):
        return _log_odds(ahead, behind)
    return _log_odds(ahead, behind, policy.FAINT_CREDIT * rows)


def _log_odds(ahead: list[Cell], behind: list[Cell], credit: float = 0.0) -> float:
    if not (ahead and behind and ahead[0].estimate and behind[0].estimate):
        return 0.0
    errors = ahead[0].estimate.standard_error, behind[0].estimate.standard_error
    nats = ahead[0].log_evidence - behind[0].log_evidence + credit
    lead = nats / math.hypot(policy.SEARCH_ERROR, *errors)
    return max(min(policy.STEEPNESS * lead, policy.EVIDENCE_CAP), -policy.EVIDENCE_CAP)


@dataclass
class Judge:
    spec: EnsembleSpec
    cells: Cells
    held_out: HeldOut
    others: list[Score] = field(default_factory=list)
    sheet: SheetDim | None = None
    may_lower: bool = True  # False if the table really fills the dims that the scores found

    def by_dim(self, keys: list[CellKey]) -> dict[int, float]:
        """By the scores and the prior alone."""
        dims, found = sorted({key.dim for key in keys}), self.by_tested_cell(keys)
        chances = [sum(chance for key, chance in found.items() if key.dim == dim) for dim in dims]
        weights = np.array([(self.spec.dim_prior or {}).get(dim, 1.0) for dim in dims])
        weighed = np.maximum(chances, 1e-200) * (weights if weights.any() else 1)
        return dict(zip(dims, (weighed / weighed.sum()).tolist(), strict=True))

    def scored_dim(self, keys: list[CellKey]) -> int:
        """The likeliest, before near rows have their say."""
        by_dim = self.by_dim(keys)
        return max(by_dim, key=lambda dim: by_dim[dim])

    def by_tested_cell(self, keys: list[CellKey]) -> dict[CellKey, float]:
        """A curved cell stands for all the curved kernels of its dim."""
        if not (tested := [key for key in keys if key in self.held_out.by_repeat]):
            return self._lowest_unbeaten(list({key.dim: key for key in keys}.values()))
        noise = [key for key in keys if not key.dim]
        flat, curved = ([key for key in tested if is_linear(key) == kind] for kind in (True, False))
        if not (flat and curved):
            return self._lowest_unbeaten(noise + tested)
        chances, answers = dict.fromkeys(noise + tested, 0.0), self._lowest_unbeaten(noise + flat)
        for bent, bent_chance in self._lowest_unbeaten(noise + curved).items():
            for straight, chance in answers.items():
                wins = self._curved_wins(bent, straight, flat) if bent.dim else 0.0
                chances[bent] += bent_chance * chance * wins
                chances[straight] += bent_chance * chance * (1 - wins)
        return chances

    def _lowest_unbeaten(self, keys: list[CellKey]) -> dict[CellKey, float]:
        """Each keeps the probability that no cell above it beats the best at or below it."""
        keys, left, chances = sorted(keys, key=lambda key: key.dim), 1.0, {}
        odds = dict.fromkeys(keys, np.inf)
        for holder in keys:
            del odds[holder]
            odds = {rival: min(odds[rival], self.log_odds(rival, holder)) for rival in odds}
            passed = float(expit(max(odds.values(), default=-np.inf)))
            chances[holder], left = left * (1 - passed), left * passed
            if not holder.dim:  # a higher dim that fares no better than noise is a failed search
                odds = dict.fromkeys(odds, np.inf)
        return chances

    def _curved_wins(self, curved: CellKey, linear: CellKey, flat: list[CellKey]) -> float:
        """Its curvature has to be real, and a linear answer of more dims must not do better."""
        if linear.dim <= curved.dim:
            return float(expit(self.log_odds(curved, linear)))
        alike = min(flat, key=lambda key: abs(key.dim - curved.dim))
        return float(expit(self.log_odds(curved, alike)) * expit(-self.log_odds(linear, curved)))

    def log_odds(self, rival: CellKey, holder: CellKey) -> float:
        """The other scores can win a rival only the doubt that held-out rows leave."""
        odds, most = self.held_out.log_odds(rival, holder), policy.MOST_LOG_ODDS
        room = policy.EVIDENCE_CAP * max(odds - logit(policy.OPEN), 0)
        odds += min(sum(score.log_odds(rival, holder) for score in self.others), room)
        return max(min(odds, most), -most)

    def by_cell(self, keys: list[CellKey]) -> Array:
        """Before the neighbours have their say."""
        by_dim, chances = self.by_dim(keys), np.zeros(len(keys))
        for dim, chance in by_dim.items():
            here = [place for place, key in enumerate(keys) if key.dim == dim]
            chances[here] = chance * self._by_kernel([keys[place] for place in here])
        allowed = [
            self._kernel_weight(key) * (self.spec.dim_prior or {}).get(key.dim, 1) for key in keys
        ]
        return np.maximum(chances, _NEVER_RULED_OUT * (np.array(allowed) > 0))

    def moved_shares(self, keys: list[CellKey]) -> list[dict[str, float]]:
        """What each cell passes to others, by their index, on the word of the nearest rows."""
        moves: list[dict[str, float]] = [{} for _ in keys]
        if not (sheet := self.sheet):
            return moves
        for dim, chance in sheet.chances.items():
            places = [place for place, key in enumerate(keys) if key.dim == dim]
            if not places or not (self.spec.dim_prior or {}).get(dim, 1):
                continue
            curved = [p for p in places if not is_linear(keys[p]) and self._kernel_weight(keys[p])]
            places = curved if curved and sheet.is_curved else places
            shares = sheet.trust * chance * self._by_kernel([keys[place] for place in places])
            for key, move in zip(keys, moves, strict=True):
                if moved := self._overruled(key, dim, sheet):
                    move |= dict(zip(map(str, places), (moved * shares).tolist(), strict=True))
        return moves

    def _overruled(self, key: CellKey, dim: int, sheet: SheetDim) -> float:
        if key.dim >= dim:
            return key.dim > dim and self.may_lower
        if not key.dim:
            return sheet.dependence
        best = max(map(self.held_out.explained, self.held_out.cells()), default=0.0)
        unexplained = 1 - self.held_out.explained(key)
        return sheet.is_sharp and unexplained > min(1 - policy.WELL_EXPLAINED, 3 * (1 - best))

    def _by_kernel(self, keys: list[CellKey]) -> Array:
        """Among cells of one dim: by the scores between curved and linear, then by evidence."""
        if len(keys) == 1:
            return np.ones(1)
        priors = np.array([self._kernel_weight(key) for key in keys])
        cells = [self.cells[key] for key in keys]
        if not priors.any():
            priors += 1
        linear, shares = np.array([is_linear(key) for key in keys]), np.zeros(len(keys))
        evidence = np.array([max(cell.log_evidence, -1e100) for cell in cells])
        errors = np.array([cell.estimate.standard_error if cell.estimate else 0 for cell in cells])
        simulated = evidence + errors * np.random.default_rng(0).normal(size=(500, len(keys)))
        kinds = [kind & (priors > 0) for kind in (linear, ~linear)]
        if not (kinds[0].any() and kinds[1].any()):
            kinds, sizes = [priors > 0], [1.0]
        elif tested := [k for k in keys if not is_linear(k) and k in self.held_out.by_repeat]:
            odds = self.log_odds(tested[0], keys[int(np.argmax(linear))])
            odds += np.log(priors[kinds[1]].mean() / priors[kinds[0]].mean())
            sizes = [expit(-odds), expit(odds)]
        else:
            kinds, sizes = [priors > 0], [1.0]
        for kind, size in zip(kinds, sizes, strict=True):
            shares[kind] = size * softmax(simulated[:, kind] + np.log(priors[kind]), axis=1).mean(0)
        return shares

    def _kernel_weight(self, key: CellKey) -> float:
        return (self.spec.kernel_prior or {}).get(key.kernel, 1.0) if key.dim else 1.0

    def fields(self, keys: list[CellKey]) -> Record:
        """The result's posteriors, and each cell's part in them."""
        before, moves = self.by_cell(keys), self.moved_shares(keys)
        cells: list[Record] = [
            key._asdict() | {"evidence_probability": float(chance), "thinner_shares": shares}
            for key, chance, shares in zip(keys, before, moves, strict=True)
        ]
        for cell, probability in zip(cells, passed_down(cells, before), strict=True):
            cell["probability"] = probability
        return marginals(cells) | {"cells": cells}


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
