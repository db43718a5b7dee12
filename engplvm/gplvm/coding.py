"""Between a table's columns, in the user's units, and the channels that members model."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.covariates import Covariates
from engplvm.gplvm.likelihoods import Likelihood
from engplvm.gplvm.relations import Relation

_TAME = 4.0  # sds: a score past this grows only as its logarithm


@dataclass(frozen=True)
class Coding:
    """A column with no likelihood has no channel: it is constant, empty, derived or no feature."""

    likelihoods: list[Likelihood | None]  # [D]
    constants: Array  # [D]: the one value of a constant column, and NaN for any other
    relations: list[Relation] = field(default_factory=list)
    covariates: Covariates | None = None

    @cached_property
    def modelled(self) -> list[tuple[int, Likelihood, slice]]:
        """Each column that has channels, with its likelihood and their places."""
        pairs = [(column, each) for column, each in enumerate(self.likelihoods) if each]
        ends = itertools.accumulate(each.channels for _, each in pairs)
        return [
            (column, each, slice(end - each.channels, end))
            for (column, each), end in zip(pairs, ends, strict=True)
        ]

    @cached_property
    def owners(self) -> Array:
        """[C]: the column of each channel."""
        return np.array([c for c, each, _ in self.modelled for _ in range(each.channels)], int)

    def cells(self, values: Array) -> Cells:
        """Of rows [N, D], with the effect of their covariates taken out."""
        low, high = np.empty((2, len(values), len(self.owners)))
        channels, centres, scales = self._affine
        with np.errstate(over="ignore"):
            z = np.clip((values[:, self.owners[channels]] - centres) / scales, -1e12, 1e12)
        low[:, channels] = high[:, channels] = z
        for column, likelihood, place in self._warped:
            low[:, place], high[:, place] = likelihood.bounds(values[:, column])
        if self.covariates:
            offsets = self.covariates.offsets(values)
            for ends in low, high:
                ends -= offsets
                ends /= self.covariates.spread
        return Cells(low, high, self._wild)

    def scores(self, values: Array) -> Array:
        """[N, C]: one number for each cell, for members whose noise is Gaussian. NaN in a gap.

        A channel that a category never reached scores 0.
        """
        return scores_of(self.cells(values), self.owners)

    def log_jacobian(self, values: Array) -> Array:
        """[N]: what the log density of a row's cells gains in the user's units."""
        channels, _, scales = self._affine
        total = ~np.isnan(values[:, self.owners[channels]]) @ -np.log(scales)
        for column, likelihood, _ in self._warped:
            total += np.nan_to_num(likelihood.log_jacobian(values[:, column]))
        if self.covariates:
            total -= self.cells(values).exact @ np.log(self.covariates.spread)
        return total

    def values_at(self, z: Array, given: Array | None = None) -> Array:
        """Rows [..., N, D] from their channels [..., N, C].

        The `given` rows [N, D] lend their covariates and keep the values that they have. Without
        them the covariates are at their average.
        """
        known = np.full((1, len(self.likelihoods)), np.nan) if given is None else given
        if self.covariates:
            z = z * self.covariates.spread + self.covariates.offsets(known)
        values = np.empty((*z.shape[:-1], len(self.likelihoods)))
        values[...] = self.constants
        channels, centres, scales = self._affine
        values[..., self.owners[channels]] = centres + scales * z[..., channels]
        for column, likelihood, place in self._warped:
            values[..., column] = likelihood.value_at(z[..., place])
        values = np.where(np.isnan(known), values, known)
        for relation in self.relations:
            derived = relation.constant + values[..., relation.parents] @ relation.weights
            held = values[..., relation.column]
            values[..., relation.column] = np.where(np.isnan(held), derived, held)
        return values

    def only(self, columns: Array) -> "Coding":
        """With channels for these columns alone."""
        kept = set(columns.tolist())
        likelihoods = [each if c in kept else None for c, each in enumerate(self.likelihoods)]
        covariates = self.covariates and self.covariates.only(np.isin(self.owners, columns))
        return replace(self, likelihoods=likelihoods, covariates=covariates)

    @property
    def units(self) -> Array:
        """[C]: one user's unit of each channel, up to a common factor, or 1 if it is warped."""
        units, (channels, _, scales) = np.ones(len(self.owners)), self._affine
        if len(channels):
            units[channels] = np.clip(np.median(scales) / scales, 1e-50, 1e50)
        return units

    @cached_property
    def _affine(self) -> tuple[Array, Array, Array]:
        """The channels that are coded all at once, with their centres and scales."""
        found = [(place.start, *each.affine) for _, each, place in self.modelled if each.affine]
        channels, centres, scales = np.reshape(found, (-1, 3)).T
        return channels.astype(int), centres, scales

    @cached_property
    def _warped(self) -> list[tuple[int, Likelihood, slice]]:
        return [entry for entry in self.modelled if not entry[1].affine]

    @cached_property
    def _wild(self) -> Array:
        return np.array([each.wild for _, each, _ in self.modelled for _ in range(each.channels)])


def scores_of(cells: Cells, owners: Array) -> Array:
    scores = cells.scores()
    far = (np.abs(scores) > _TAME) & (cells.wild > 0)
    if far.any():
        scores = scores.copy()
        scores[far] = np.sign(scores[far]) * (_TAME + np.log1p(np.log1p(abs(scores[far]) - _TAME)))
    first = np.searchsorted(owners, owners)
    if np.all(first == np.arange(len(owners))):
        return scores
    return np.where(np.isnan(scores[:, first]), np.nan, np.nan_to_num(scores))
