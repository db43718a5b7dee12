"""Fitting a table's coding: a likelihood for each column, its relations and its covariates."""

import functools
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.data import ColumnKind
from engplvm.gplvm.coding import Coding
from engplvm.gplvm.covariates import Covariates, Design, Term
from engplvm.gplvm.kernels.radial import squared_distances
from engplvm.gplvm.likelihoods import LIKELIHOODS, Likelihood
from engplvm.gplvm.likelihoods.base import Hints
from engplvm.gplvm.relations import find_relations
from engplvm.numerics.ranks import column_ranks

_HINT_ROWS, _HINT_COLUMNS, _NEIGHBOURS = 400, 60, 6
_MANY_COLUMNS = 3000
_TINY = np.finfo(float).tiny
_RELATION_ROWS = 1000
_COVARIATE_CELLS = 6_000_000
_LINEAR_RESIDUAL = 0.05  # of the column's own spread
_FEWEST_SIZED_COLUMNS = 20
_RISING_TOGETHER = 0.9  # the share of count columns that must rise with the others' total


def fit_coding(
    values: Array,
    kinds: list[ColumnKind],
    *,
    find_size: bool = True,
    fixed: dict[int, Likelihood] | None = None,
) -> Coding:
    """From rows [N, D] in a random order. Columns may have a `fixed` likelihood."""
    lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    features = np.array([kind.use == "feature" for kind in kinds])
    modelled = features & (highest > lowest)
    sample = values[:_RELATION_ROWS]
    relations = find_relations(sample, modelled & (np.fmax.reduce(sample) > np.fmin.reduce(sample)))
    modelled[[relation.column for relation in relations]] = False
    others = _OtherColumns(values[:_HINT_ROWS], modelled)
    likelihoods: list[Likelihood | None] = [None] * len(kinds)
    for column in np.flatnonzero(modelled).tolist():
        held = values[:, column].copy()
        held = held[~np.isnan(held)]
        hints = functools.partial(others.hints, column, held)
        given = (fixed or {}).get(column)
        likelihoods[column] = given or LIKELIHOODS[kinds[column].type].fit(held, hints)
    constants = np.where(features & (highest == lowest), highest, np.nan)
    coding = Coding(likelihoods, constants, relations)
    return replace(coding, covariates=_covariates(values, kinds, coding, find_size))


def _covariates(
    values: Array, kinds: list[ColumnKind], coding: Coding, find_size: bool
) -> Covariates | None:
    terms: list[Term] = []
    for column, kind in enumerate(kinds):
        if kind.use == "covariate":
            levels = np.unique(values[:, column][~np.isnan(values[:, column])]).tolist()
            by_level = kind.type in ("categorical", "binary")
            if len(levels) > 1:
                terms += [Term(column, level) for level in levels] if by_level else [Term(column)]
    sizes = [Term(c, logged=True) for c, kind in enumerate(kinds) if kind.use == "size_factor"]
    counted = np.array([bool(each and each.type == "count") for each in coding.likelihoods])
    usual_counts = None
    if find_size and not sizes and _rise_together(values[:_RELATION_ROWS, counted]):
        usual_counts = np.zeros(len(kinds))
        usual_counts[counted] = np.nanmean(values[:, counted], axis=0)
    design = Design(terms + sizes * bool(counted.any()), usual_counts)
    if not (design.terms or design.has_size):
        return None
    values = values[: max(_COVARIATE_CELLS // len(coding.owners), _RELATION_ROWS // 2)]
    cells, by_size = coding.cells(values), np.zeros(len(coding.owners))
    if design.has_size:
        # Thinning takes one from a count at a rate equal to the count.
        falls = cells.scores() - coding.cells(values - counted).scores()
        slopes = np.nan_to_num(values[:, coding.owners] * falls).mean(axis=0)
        by_size = counted[coding.owners] * slopes / np.maximum(cells.told, 1e-3)
    return Covariates.fit(design, values, cells, by_size)


def _rise_together(counts: Array) -> bool:
    """Whether some rows were simply counted more deeply. Few columns cannot show it."""
    if counts.shape[1] < _FEWEST_SIZED_COLUMNS:
        return False
    counts = np.nan_to_num(counts)
    own, rest = np.log1p(counts), np.log1p(counts.sum(axis=1, keepdims=True) - counts)
    own, rest = own - own.mean(axis=0), rest - rest.mean(axis=0)
    agreement = np.sum(own * rest, axis=0) / np.sqrt(np.sum(own**2, 0) * np.sum(rest**2, 0) + 1e-9)
    # A rare column's correlation is mostly chance, so only a clear fall counts against.
    chance = len(counts) ** -0.5
    return np.median(agreement) > chance and np.mean(agreement > -chance) > _RISING_TOGETHER


class _OtherColumns:
    """Worked out on demand, since most columns of most tables need no hint."""

    def __init__(self, values: Array, modelled: Array) -> None:
        self.values, self.columns = values, np.flatnonzero(modelled)

    def hints(self, column: int, held: Array) -> Hints:
        rows = np.flatnonzero(~np.isnan(self.values[:, column]))
        values, place = self.values[rows, column], int(np.searchsorted(self.columns, column))
        if len(rows) <= 2 * _NEIGHBOURS or not np.ptp(values):
            return Hints(held, np.zeros((len(held), 1), int), is_linear=True)
        is_linear, many = bool(self._linear[place]), len(self.columns) > _MANY_COLUMNS
        is_whole = len(rows) == len(self.values)
        if len(self.columns) > _HINT_COLUMNS and is_whole:
            return Hints(values, self._neighbours, is_linear, many)
        own = self._ranks[rows, place, None]
        squares = squared_distances(own, own)
        every = self._squares if is_whole else self._squares[rows][:, rows]
        np.subtract(every, squares, out=squares)
        return Hints(values, _nearest(squares), is_linear, many)

    @cached_property
    def _ranks(self) -> Array:
        ranks = column_ranks(self.values[:, self.columns])
        return np.nan_to_num(ndtri(ranks / (np.sum(~np.isnan(ranks), axis=0) + 1)))

    @cached_property
    def _squares(self) -> Array:
        squares = squared_distances(self._ranks, self._ranks)
        # Without this, rounding would break ties in favour of rows with like values of the column.
        squares += 1e-6 * np.random.default_rng(0).random(squares.shape)
        np.fill_diagonal(squares, np.inf)
        return squares

    @cached_property
    def _neighbours(self) -> Array:
        return _nearest(self._squares.copy())

    @cached_property
    def _linear(self) -> Array:
        table = _standard(self.values[:, self.columns])
        if 3 * table.shape[1] < len(table):
            precision = np.linalg.inv(table.T @ table + 1e-6 * np.eye(table.shape[1]))
            residuals = table @ precision / precision.diagonal()
        else:
            axes = np.linalg.eigh(table @ table.T)[1][:, -max(min(table.shape) // 10, 1) :]
            residuals = table - axes @ (axes.T @ table)
        spread = np.median(np.abs(table - np.median(table, axis=0)), axis=0)
        residuals = np.abs(residuals - np.median(residuals, axis=0))
        return np.median(residuals, axis=0) < _LINEAR_RESIDUAL * spread


def _standard(table: Array) -> Array:
    """With 0 for a gap, and for a column that does not vary in these rows."""
    held = np.isfinite(table)
    table, counts = np.where(held, table, 0.0), np.maximum(held.sum(axis=0), 1)
    table /= np.maximum(np.abs(table).max(axis=0), _TINY)
    table = held * (table - table.sum(axis=0) / counts)
    return table / np.maximum(np.sqrt(np.sum(table**2, axis=0) / counts), _TINY)


def _nearest(squares: Array) -> Array:
    """It overwrites them. For so few neighbours, this is five times as quick as partitioning."""
    rows, found = np.arange(len(squares)), []
    for _ in range(_NEIGHBOURS):
        found.append(squares.argmin(axis=1))
        squares[rows, found[-1]] = np.inf
    return np.transpose(found)
