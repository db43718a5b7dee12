"""The tasks of one repeat, which learns from some rows and is tested on the others."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.searched import Searched, filled
from engplvm.ensemble.training import Shape, Start, Trainer
from engplvm.evidence.hidden_cells import explained_by_row
from engplvm.evidence.tails import tail_misfit
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.factors import Covariance, Products, fit_factors, latent_covariance
from engplvm.gplvm.optimiser import Trained
from engplvm.gplvm.sheet import Sheet, refine


@dataclass(frozen=True)
class Fold:
    """One repeat's share-out of the searched rows. It is small, since tasks carry it."""

    table: Searched
    repeat: int
    seed: int

    def split(self) -> tuple[Searched, Searched]:
        """The rows to learn from, and those to be tested on. Each is in a random order."""
        partition, fold = divmod(self.repeat, policy.FOLDS)
        rows = np.random.default_rng([self.seed, partition]).permutation(self.table.rows)
        tested = np.arange(len(rows)) % policy.FOLDS == fold
        learned = np.random.default_rng([self.seed, partition, fold]).permutation(rows[~tested])
        return replace(self.table, rows=learned), replace(self.table, rows=rows[tested])


@dataclass(frozen=True)
class Tested:
    explained: Array  # by tested row
    member: Trained
    sheet: Sheet
    misfit: float  # nats that a Gaussian loses on the noise of as many rows as the evidence sees


def sum_products(data: TrainingData, table: Searched) -> Products:
    return Products.of(table.cells(data))


def score_linear(
    data: TrainingData, fold: Fold, more: Products | None, dims: list[int]
) -> list[Array]:
    """What each dim's factor analysis explains, by tested row. It also learns from `more` rows."""
    learned, tested = fold.split()
    channels, rng = len(fold.table.coding.owners), np.random.default_rng(fold.seed)
    cells, new = learned.cells(data), tested.first(policy.linear_tested_rows(channels)).cells(data)
    covariance, alone = latent_covariance(cells, more), cells[: policy.LEARNED_ROWS].marginal()
    sheets = (linear_sheet(covariance, cells, dim, rng) for dim in dims)
    return [explained_by_row(s, new, fold.table.coding.owners, alone, fold.seed) for s in sheets]


def linear_sheet(
    covariance: Covariance, cells: Cells, dim: int, rng: np.random.Generator, shared: bool = False
) -> Sheet:
    mapping = fit_factors(covariance, cells, dim, shared)
    sheet = Sheet(
        mapping, np.vstack([np.eye(dim), -np.eye(dim)]) * dim**0.5, np.zeros((2 * dim, dim))
    )
    if cells.present.all() or np.median(mapping.noise) > policy.LOW_NOISE:
        return sheet
    # Each pair of columns has its own rows, and the errors from that can pass a low noise.
    return refine(sheet, cells[: policy.LEARNED_ROWS], dim, 2 * policy.ROUNDS, rng, known=0)


def heat_starts(
    data: TrainingData, fold: Fold, shape: Shape, starts: list[Start], heat: int, seed: int
) -> Trained:
    """The best of these starts, trained a little further."""
    trainer = _trainer(data, fold, seed)
    return trainer.carry_on(_best_heat(trainer, shape, starts, heat).fit, heat)


def score_curved(
    data: TrainingData,
    fold: Fold,
    shape: Shape,
    holder: Trained,
    challengers: list[Start],
    heat: int,
    seed: int,
) -> Tested:
    """Let other starts challenge a cell's member, finish the better one, and test it."""
    trainer, rng = _trainer(data, fold, seed), np.random.default_rng(seed)
    if challengers:
        rival = trainer.carry_on(_best_heat(trainer, shape, challengers, heat).fit, heat)
        holder = max(holder, rival, key=lambda trained: trained.bound)
    fit = trainer.carry_on(
        trainer.reshaped(holder.fit, replace(shape, per_axis=True)), 2 * heat
    ).fit
    learned, tested = fold.split()
    rows = policy.sheet_rows(len(fold.table.coding.owners))
    cells, new = learned.first(rows).cells(data), tested.first(policy.TESTED_ROWS).cells(data)
    sheet = Sheet.of_member(trainer.scores, fit)
    sheet = refine(sheet, cells, policy.sheet_points(len(cells), shape.dim), policy.ROUNDS, rng)
    explained = explained_by_row(sheet, new, fold.table.coding.owners, cells.marginal(), fold.seed)
    return Tested(explained, holder, sheet, tail_misfit(sheet, cells[: policy.SCORED_ROWS]))


def _trainer(data: TrainingData, fold: Fold, seed: int) -> Trainer:
    scores = filled(fold.split()[0].first(policy.MEMBER_ROWS).scores(data))
    return Trainer(scores, fold.table.coding.units, seed, is_kept=False)


def _best_heat(trainer: Trainer, shape: Shape, starts: list[Start], heat: int) -> Trained:
    heats = [trainer.heat(trainer.begin(start, shape), heat, policy.HOLD)[0] for start in starts]
    return max(heats, key=lambda trained: trained.bound)
