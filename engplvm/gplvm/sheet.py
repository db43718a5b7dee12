"""A sheet is a member carried on under the columns' own likelihoods, on any number of rows.

A member is trained on Gaussian scores, with few rows and few inducing points, since its bound is
costly. From there stochastic EM is cheap: it places each row, draws latents about that place, and
regresses the channels on the kernel's features at the draws. All of that is matrix products.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammainccinv

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.placing import Placed, linear_precision, means_at, place
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.sheet_sums import Regression, Sites, regress
from engplvm.gplvm.starts import spread_out
from engplvm.numerics.fast_exp import exp_in_place

_ANCHORS = 2000
_SHARING_ANCHORS = 3, 12  # effective numbers of them: too few to give a density, and enough
_MOST_GAIN = 7.0  # nats
_BLUR = 0.05  # added to the noise when anchors compete for a row, since none lies just on it
_DRAWS = 800  # in all, a round; each row has at least a mirrored pair
_DRAWN_VALUES = 2_400_000  # a very wide table gets fewer draws and anchors, to bound its memory
_STRETCH = 1.3
_BLOCK_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Sheet:
    mapping: Mapping
    latents: Array  # [N, Q]: where the training rows lie, and
    latent_variance: Array  # [N, Q]: how surely

    @classmethod
    def of_member(cls, scores: Array, fit: Fit) -> "Sheet":
        return cls(Mapping.from_fit(scores, fit), fit.mean, fit.variance)

    def as_fit(self, cells: Cells | None = None) -> Fit:
        """A member with this sheet's kernel that holds the sheet's own rows, or else these."""
        mapping, mean, variance = self.mapping, self.latents, self.latent_variance
        if cells is not None:
            placed = self.place(cells)
            mean, variance = placed.mean, np.sum(placed.roots() ** 2, axis=1)
        parts = mapping.inducing, mapping.lengthscales, mapping.shape, mapping.signal, mapping.noise
        return Fit(mapping.kernel, mean, variance, *parts)

    @property
    def dim(self) -> int:
        return self.latents.shape[1]

    @cached_property
    def variance(self) -> Array:
        """[C]: the noise, and the usual doubt of the mapping where the rows lie."""
        return self.mapping.predict(self.latents[:200])[1].mean(axis=0)

    def place(self, cells: Cells, prior: LatentPrior = STANDARD) -> Placed:
        """New rows, each from the place that explains it best if its cells are Gaussian."""
        start = np.concatenate([self._start(cells[b], prior.of_rows(b)) for b in _blocks(cells)])
        return place(self.mapping, self.variance, cells, start, prior=prior)

    def predict(self, cells: Cells) -> tuple[Array, Array]:
        """The mean and variance [N, C] of each channel in a gap, given the rest of its row.

        A row with few values may fit several places. Its mode answers for its own neighbourhood,
        and the anchors for everywhere else.
        """
        parts = [self._predict(cells[block]) for block in _blocks(cells)]
        mean, variance = map(np.concatenate, zip(*parts, strict=True))
        return mean, variance + self.variance

    def _predict(self, cells: Cells) -> tuple[Array, Array]:
        placed, dim = self.place(cells), self.dim
        roots = placed.roots()
        if kernel_named(self.mapping.kernel).is_linear:
            slopes = means_at(self.mapping, np.eye(dim))
            spread = (roots.reshape(-1, dim) @ slopes).reshape(len(roots), dim, -1)
            return placed.mean @ slopes, np.einsum("nqc,nqc->nc", spread, spread)
        offsets = np.concatenate([0 * roots[:, :1], roots, -roots], axis=1)
        at_mode, ahead, behind = np.split(
            means_at(self.mapping, placed.mean[:, None] + offsets), [1, 1 + dim], axis=1
        )
        at_mode = at_mode[:, 0]
        mean = at_mode + np.sum(ahead + behind, axis=1) / 2 - dim * at_mode
        square = mean**2 + np.sum((ahead - behind) ** 2, axis=1) / 4

        own, weights, _ = self.elsewhere(cells, placed, at_mode)
        mean, square = np.hsplit(own * np.hstack([mean, square]) + weights @ self.anchors[1], 2)
        return mean, np.maximum(square - mean**2, 0)

    def elsewhere(
        self, cells: Cells, placed: Placed, at_mode: Array, prior: LatentPrior = STANDARD
    ) -> tuple[Array, Array, Array]:
        """The weights of each row's mode [N, 1], and of the anchors [N, A] that lie far from it.

        With them comes what the row's log density [N] gains over Laplace's approximation. That is
        poor where the sheet folds, so a row that many anchors share takes its density from them.
        """
        tilted, (anchors, moments) = cells.tilt(at_mode, self.variance), self.anchors
        gains = _site_gains(at_mode, tilted.slope, tilted.curvature, moments)
        if prior.anchored:  # the anchors are draws from the standard prior
            gains += 0.5 * (STANDARD.costs_at(anchors) - prior.costs_at(anchors))
        costs = prior.costs(placed.mean) + np.linalg.slogdet(placed.precision)[1]
        own = np.log(len(anchors)) - 0.5 * costs[:, None]
        highest = np.maximum(gains.max(axis=1, keepdims=True), own)
        weights, own = exp_in_place(gains - highest), np.exp(own - highest)
        sampled = weights.sum(axis=1)
        sharing = sampled**2 / np.einsum("na,na->n", weights, weights)
        weights[_mahalanobis(placed, anchors) < 2 * gammainccinv(self.dim / 2, 0.01)] = 0
        total = weights.sum(axis=1, keepdims=True) + own
        weights /= total
        trust = np.interp(sharing, _SHARING_ANCHORS, [0, 1])
        by_mode, by_anchors = np.log([total[:, 0], sampled]) - np.log(own[:, 0])
        log_gain = np.clip(by_mode + trust * (by_anchors - by_mode), -_MOST_GAIN, _MOST_GAIN)
        return own / total, weights, log_gain

    def _start(self, cells: Cells, prior: LatentPrior) -> Array:
        exact = cells.exact
        precision = exact / (self.variance + _BLUR)
        slope = np.where(exact, precision * cells.low.clip(-4, 4), 0)
        if (stepped := cells.low < cells.high).any():
            # Such a cell counts as the Gaussian observation that would move the prior alike.
            alone, signal = cells.tilt(0.0, 1.0), np.clip(1 - self.variance - _BLUR, 0, 0.95)
            sharpening = stepped / (1 - stepped * alone.curvature * signal)
            precision += alone.curvature * sharpening
            slope += alone.slope * sharpening
        if (precision == precision[:1]).all():
            precision = precision[:1]
        if kernel_named(self.mapping.kernel).is_linear:
            loadings = means_at(self.mapping, np.eye(self.dim))
            by_row = linear_precision(loadings, precision) + np.eye(self.dim)
            return np.linalg.solve(by_row, (slope @ loadings.T)[..., None])[..., 0]
        anchors, (means, squares) = self.anchors[0], self._rough_moments
        gains = (2 * slope).astype(np.float32) @ means
        gains -= precision.astype(np.float32) @ squares + np.float32(prior.costs_at(anchors))
        return anchors[gains.argmax(axis=1)]

    @cached_property
    def _rough_moments(self) -> list[Array]:
        """The anchors' means and squares [C, A], with digits enough to choose a start."""
        return np.vsplit(self.anchors[1].T.astype(np.float32), 2)

    @cached_property
    def anchors(self) -> tuple[Array, Array]:
        """Draws [A, Q] of the training rows' latents, and the means there beside their squares."""
        count = min(
            max(len(self.latents), min(_ANCHORS // 3, _DRAWN_VALUES // len(self.variance))),
            _ANCHORS,
        )
        rows, rng = np.arange(count) % len(self.latents), np.random.default_rng(0)
        offsets = np.sqrt(self.latent_variance[rows]) * rng.normal(size=(count, self.dim))
        means = means_at(self.mapping, self.latents[rows] + offsets)
        return self.latents[rows] + offsets, np.hstack([means, means**2])


def _blocks(cells: Cells) -> list[slice]:
    size = _BLOCK_NUMBERS // max(_ANCHORS, 8 * cells.low.shape[1]) + 1
    return [slice(first, first + size) for first in range(0, len(cells) or 1, size)]


def _site_gains(at: Array, slope: Array, curvature: Array, moments: Array) -> Array:
    """[N, A]: a row's log likelihood at each anchor, less that at means `at`, to second order."""
    constant = np.sum(at * (slope + 0.5 * curvature * at), axis=1, keepdims=True)
    return np.hstack([slope + curvature * at, -0.5 * curvature]) @ moments.T - constant


def _mahalanobis(placed: Placed, points: Array) -> Array:
    """[N, P], squared, as one matrix product."""
    pulls = np.einsum("nqr,nr->nq", placed.precision, placed.mean)
    squares = (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    by_row = np.hstack([placed.precision.reshape(-1, squares.shape[1]), -2 * pulls])
    return by_row @ np.hstack([squares, points]).T + np.sum(pulls * placed.mean, 1, keepdims=True)


def refine(
    sheet: Sheet,
    cells: Cells,
    inducing_points: int,
    rounds: int,
    rng: np.random.Generator,
    prior: LatentPrior = STANDARD,
    *,
    known: int | None = None,
) -> Sheet:
    """Learn from these rows. The first `known` are the sheet's own, by default all that it has."""
    latents = sheet.latents[:known]
    new = slice(len(latents), None)
    latents = np.concatenate([latents, sheet.place(cells[new], prior.of_rows(new)).mean])
    curved = not kernel_named(sheet.mapping.kernel).is_linear
    pairs = mirrored_pairs(len(cells), len(sheet.mapping.noise))
    for round_ in range(rounds):
        mapping = sheet.mapping
        placed = place(mapping, sheet.variance, cells, latents, 2, prior)
        latents, roots = placed.mean, placed.roots()
        offsets = rng.normal(size=(len(cells), pairs, sheet.dim)) @ roots
        sites = Sites.about(mapping, cells, latents, offsets)
        if curved and round_ == 0:
            points = spread_out(latents[:_ANCHORS] / mapping.lengthscales, inducing_points)
            mapping = replace(mapping, inducing=points * mapping.lengthscales)
        fitted = (
            _best_stretch(mapping, sites)
            if curved and round_ % 3 == 0
            else regress(mapping, sites.sums(mapping))
        )
        sheet = Sheet(fitted.mapping, latents, np.sum(roots**2, axis=1))
    return sheet


def mirrored_pairs(rows: int, channels: int) -> int:
    """The pairs of draws that a round makes for each row."""
    return -(-min(_DRAWS, _DRAWN_VALUES // channels) // (2 * rows))


def _best_stretch(mapping: Mapping, sites: Sites) -> Regression:
    """Shorten the lengthscales for as long as that pays, since more rows show finer detail."""
    best = regress(mapping, sites.sums(mapping))
    for factor in 1 / _STRETCH, _STRETCH:
        for _ in range(3):
            lengthscales = factor * best.mapping.lengthscales
            stretched = replace(best.mapping, lengthscales=lengthscales, noise=mapping.noise)
            trial = regress(stretched, sites.sums(stretched))
            if trial.log_evidence <= best.log_evidence:
                break
            best = trial
        if best.mapping.lengthscales is not mapping.lengthscales:
            break
    return best
