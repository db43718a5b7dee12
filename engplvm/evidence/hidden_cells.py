"""A cell's score on rows that its member never saw: how well it predicts their hidden values."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.sheet import Sheet

_TURNS = 5
_FEWEST_HIDDEN_ALONE = 8  # with up to this many columns, each is hidden by itself
_WIDE, _ENOUGH_CELLS = 50, 15_000  # with so many columns and cells, the last turns add nothing
_HUBER = 1.5  # sds of the channel: a larger error counts in proportion, and not as its square


def explained_by_row(
    sheet: Sheet, cells: Cells, owners: Array, alone: tuple[Array, Array], seed: int
) -> Array:
    """[N]: each row's part in the share of the hidden cells' variance that is explained.

    Their mean is that share. A fifth of each row's columns are hidden at a time, until all have
    been, and `seed` says which go together. A cell seen in steps has no squared error, so it counts
    by the variance that a Gaussian would have to lose to gain as much log probability, over the
    mean and variance that its channel has `alone`.
    """
    _, column = np.unique(owners, return_inverse=True)
    count = column.max() + 1
    turns = count if count <= _FEWEST_HIDDEN_ALONE else _TURNS
    by_column = np.tile(np.arange(count) % turns, (len(cells), 1))
    turn = np.random.default_rng(seed).permuted(by_column, axis=1)[:, column]
    turns = min(turns, -(-turns * _ENOUGH_CELLS // cells.low.size)) if count > _WIDE else turns
    hidden = turn == np.arange(turns)[:, None, None]
    copies = cells[np.tile(np.arange(len(cells)), turns)].hiding(hidden.reshape(-1, len(owners)))
    mean, variance = (
        np.sum(moment.reshape(hidden.shape) * hidden, axis=0) for moment in sheet.predict(copies)
    )
    cells, variance = cells.hiding(turn >= turns), np.where(turn < turns, variance, 1.0)
    exact, stepped = cells.exact, cells.present & ~cells.exact
    z = np.where(exact, cells.low, 0)
    parts = exact * (_loss(z) - _loss(z - mean))
    if stepped.any():
        # The coding's own N(0, 1) has seen the tested rows, so it may be the harder to beat.
        fitted, coded = (cells.tilt(*moments).log_density for moments in (alone, (0.0, 1.0)))
        before = np.where(fitted.sum(axis=0) > coded.sum(axis=0), fitted, coded)
        gains = np.clip(stepped * (cells.tilt(mean, variance).log_density - before), -3, None)
        usual = np.maximum(gains.sum(axis=0) / np.maximum(stepped.sum(axis=0), 1), 0)
        left = np.exp(-2 * usual)
        parts += stepped * (1 - left + 2 * left * (gains - usual))
    # The share is a ratio of two sums, and these are its terms to first order.
    gained, totals = parts.sum(axis=1), np.sum(_loss(z) + stepped, axis=1) + 1e-12
    share = gained.sum() / totals.sum()
    return share + (gained - share * totals) / totals.mean()


def _loss(errors: Array) -> Array:
    size = np.abs(errors).clip(max=10)
    return np.where(size < _HUBER, size**2, _HUBER * (2 * size - _HUBER))
