"""New rows on the embedding's sheet, under the columns' own likelihoods."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.placing import Placed, means_at
from engplvm.gplvm.sheet import Sheet
from engplvm.prediction.projection import Latents, Projection, join
from engplvm.prediction.units import Coded

_BLOCK_NUMBERS = 1_000_000
_SMALL_STEP = 0.01  # sds


@dataclass(frozen=True)
class SheetModel:
    sheet: Sheet
    attenuation: Array  # [C]: it predicts z, and this turns that into a prediction of the score

    @property
    def mapping(self) -> Mapping:
        return self.sheet.mapping

    def project(self, rows: Coded) -> Projection:
        size = _BLOCK_NUMBERS // max(2000, (self.sheet.dim + 1) * len(self.attenuation)) + 1
        starts = range(0, len(rows.scores) or 1, size)
        return join([self._project(rows.take(slice(start, start + size))) for start in starts])

    def _project(self, rows: Coded) -> Projection:
        sheet, cells = self.sheet, rows.cells
        placed = sheet.place(cells, rows.prior)
        roots = placed.roots()
        at_mode = means_at(self.mapping, placed.mean)
        nudged = means_at(self.mapping, placed.mean[:, None] + _SMALL_STEP * roots)
        nudged -= at_mode[:, None]
        explained = np.einsum("nqc,nqc->nc", nudged, nudged) / _SMALL_STEP**2
        log_density = placed.log_joint + np.log(np.einsum("nqq->nq", roots)).sum(axis=1)
        log_density -= 0.5 * np.log(rows.prior.moments(*placed.mean.shape)[1]).sum(axis=1)

        # The latents and the channels, side by side.
        mean = np.hstack([placed.mean, at_mode])
        variance = np.hstack([np.sum(roots**2, axis=1), explained])
        # A row with gaps may fit other places as well as its mode.
        gaps = np.flatnonzero(np.isnan(rows.scores).any(axis=1))
        if len(gaps) and not kernel_named(self.mapping.kernel).is_linear:
            some, anchors, moments = rows.take(gaps), *sheet.anchors
            modes = Placed(*(part[gaps] for part in placed))
            own, weights, gain = sheet.elsewhere(some.cells, modes, at_mode[gaps], some.prior)
            at_anchors = np.hstack([anchors, moments[:, : at_mode.shape[1]]])
            square = own * (mean[gaps] ** 2 + variance[gaps]) + weights @ at_anchors**2
            mean[gaps] = own * mean[gaps] + weights @ at_anchors
            variance[gaps] = np.maximum(square - mean[gaps] ** 2, own * variance[gaps])
            log_density[gaps] += gain

        (latent, z), (latent_variance, doubt) = (
            np.hsplit(a, [sheet.dim]) for a in (mean, variance)
        )
        slope = self.attenuation
        return Projection(
            log_density,
            slope * z,
            slope**2 * (doubt + sheet.variance) + slope * (1 - slope),
            self._surprise(rows, at_mode, explained),
            latents=Latents(latent, latent_variance, latent[:, None]),
        )

    def _surprise(self, rows: Coded, at_mode: Array, explained: Array) -> Array:
        """Each cell's distance from where the row would lie without it, in sds."""
        cells, noise = rows.cells, self.sheet.variance
        others = np.maximum(1 - explained * cells.tilt(at_mode, noise).curvature, 1e-6)
        nearest = np.clip(at_mode, cells.low, cells.high)
        return np.nan_to_num(nearest - at_mode) / others / np.sqrt(noise + explained / others)
