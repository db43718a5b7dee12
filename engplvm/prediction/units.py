"""A user's rows as members see them, and what each column can hold."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.coding import Coding, scores_of
from engplvm.gplvm.likelihoods import Likelihood
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.prediction.limits import Limits, relation_terms
from engplvm.scaling import fit_scaling

_FARTHEST = 1e6  # sds. Past this a value is no odder, and its square might overflow.
_RELATION_SLACK = 0.05  # of the derived column's range


class Coded(NamedTuple):
    """N rows, for members with Gaussian noise and for those under the columns' likelihoods."""

    scores: Array  # [N, C]
    cells: Cells
    prior: LatentPrior
    untamed: Array  # [N, C]: the z nearest to 0 that each cell allows, however far off

    def take(self, rows: Array | slice) -> "Coded":
        return Coded(
            self.scores[rows], self.cells[rows], self.prior.of_rows(rows), self.untamed[rows]
        )

    def hiding(self, hidden: Array) -> "Coded":
        scores, untamed = (np.where(hidden, np.nan, part) for part in (self.scores, self.untamed))
        return Coded(scores, self.cells.hiding(hidden), self.prior, untamed)


@dataclass(frozen=True)
class Clock:
    """The time column, about which a row's first latent has this variance."""

    column: int
    centre: float
    scale: float
    variance: float
    # The variance of a row's time about its place on the axis, if it has a time and if it has none.
    scatter: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, values: Array, kinds: list[ColumnKind]) -> "Clock | None":
        for column, kind in enumerate(kinds):
            if kind.use == "time" and len(times := values[~np.isnan(values[:, column]), column]):
                variance = float(LatentPrior.on_time(times).variance.min())
                scaling = fit_scaling(times[:, None], "standard")
                return cls(column, float(scaling.centre[0]), float(scaling.scale[0]), variance)
        return None

    def prior(self, values: Array) -> LatentPrior:
        times = np.clip((values[:, [self.column]] - self.centre) / self.scale, -100, 100)
        return LatentPrior(np.nan_to_num(times), np.where(np.isnan(times), 1.0, self.variance))

    def read(self, values: Array, place: Array, sd: Array) -> tuple[Array, Array]:
        """The pseudotimes [N] of rows at these places on the axis, and the sds of their times."""
        scatter = np.take(self.scatter, np.isnan(values[:, self.column]).astype(int))
        return self.centre + self.scale * place, self.scale * np.sqrt(sd**2 + scatter)


@dataclass(frozen=True)
class Units:
    coding: Coding
    limits: Limits
    spread: Array  # [C]: the root mean square of each channel's scores
    coarseness: Array  # [C]: the variance of z within a cell's interval, and 0 if z is exact
    clock: Clock | None = None

    @classmethod
    def of(cls, coding: Coding, values: Array, kinds: list[ColumnKind]) -> "Units":
        """From a sample of the training rows."""
        cells = coding.cells(values)
        scores, counts = scores_of(cells, coding.owners), np.maximum(cells.present.sum(axis=0), 1)
        spread = np.sqrt(np.nansum(scores**2, axis=0) / np.maximum(np.sum(scores == scores, 0), 1))
        coarseness, stepped = np.zeros(len(counts)), cells.present & ~cells.exact
        if stepped.any():
            sharpness = replace(cells, wild=0 * cells.wild).tilt(0.0, 1.0).curvature
            coarseness = np.sum(stepped * (1 - sharpness), axis=0) / counts
        limits, spread = Limits.of(coding, values, kinds), np.where(spread > 0, spread, 1.0)
        return cls(coding, limits, spread, coarseness, Clock.of(values, kinds))

    @property
    def stepped(self) -> bool:
        """Whether any cell gives only an interval, so that scores have no true density."""
        return bool(self.coarseness.any())

    @property
    def attenuation(self) -> Array:
        """[C]: how far a channel's score moves with its z, on average."""
        return np.where(self.coarseness > 0, np.minimum(self.spread**2, 1), 1.0)

    def only(self, columns: Array) -> "Units":
        """With channels for these columns alone."""
        kept, coding = np.isin(self.coding.owners, columns), self.coding.only(columns)
        return replace(
            self, coding=coding, spread=self.spread[kept], coarseness=self.coarseness[kept]
        )

    def coded(self, values: Array) -> Coded:
        cells, limit = self.coding.cells(self.settled(values)), _FARTHEST * self.spread
        scores, exact = np.clip(scores_of(cells, self.coding.owners), -limit, limit), cells.exact
        # Every member then sees a far value alike, and their densities can be mixed.
        low, high = np.where(exact, scores, cells.low), np.where(exact, scores, cells.high)
        prior = self.clock.prior(values) if self.clock else STANDARD
        return Coded(
            scores, replace(cells, low=low, high=high), prior, np.clip(0, cells.low, cells.high)
        )

    def to_model(self, values: Array) -> Array:
        return self.coded(values).scores

    def regressors(self, values: Array) -> Array:
        """[N, R]: the user's covariates, standardised, and 0 where they are unknown."""
        if not (covariates := self.coding.covariates):
            return values[:, :0]
        named = [index for index, term in enumerate(covariates.design.terms) if not term.logged]
        return covariates.regressors(values)[:, named]

    def settled(self, values: Array) -> Array:
        """The rows [N, D], with each gap filled that an exact relation leaves no doubt about."""
        relations = self.coding.relations
        if not relations or not np.isnan(values).any():
            return values
        values = values.copy()
        for relation in relations + relations[::-1]:  # one may supply what another lacks
            columns, weights = relation_terms(relation)
            held = values[:, columns]
            rows, lone = np.nonzero(np.isnan(held) & (np.isnan(held).sum(axis=1) == 1)[:, None])
            solved = -(relation.constant + np.nan_to_num(held[rows]) @ weights) / weights[lone]
            values[rows, columns[lone]] = self.limits.nearest(solved, columns[lone])
        return values

    def broken(self, values: Array) -> Array:
        """[N, D] bool: a value that its column cannot hold, or that contradicts its parents."""
        broken = self.limits.outside(values)
        for relation in self.coding.relations:
            column, (columns, weights) = relation.column, relation_terms(relation)
            slack = _RELATION_SLACK * (self.limits.highest[column] - self.limits.lowest[column])
            with np.errstate(all="ignore"):
                apart = np.abs(relation.constant + values[:, columns] @ weights)
            broken[:, column] |= apart > slack
        return broken

    def log_jacobian(self, values: Array, coded: Coded) -> Array:
        """[N]: what the log density of a row's exact scores gains in the user's units."""
        total, z = self.coding.log_jacobian(self.settled(values)), coded.untamed
        rows, channels = np.nonzero(coded.cells.exact & (coded.scores != z))
        if len(rows):  # far scores were tamed, or clipped
            far = z[rows, channels][None] * np.array([[1], [1 + 1e-6]])
            pair = scores_of(Cells(far, far, coded.cells.wild[channels]), np.arange(len(rows)))
            np.add.at(total, rows, np.log(np.diff(pair, axis=0) / np.diff(far, axis=0))[0])
        return total


def level_names(likelihood: Likelihood, kind: ColumnKind) -> list[str]:
    """Of the values that a column can take, if they are few."""
    return [kind.levels[int(v)] if kind.levels else f"{v:.15g}" for v in likelihood.possible or []]
