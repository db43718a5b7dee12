"""What more can be seen of rows that are curves or pictures, such as spectra, signals and digits.

Their columns are in order, and neighbouring ones are alike. That is found from the values alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from engplvm.arrays import Array
from engplvm.prediction.projection import Latents

_FEWEST_COLUMNS = 12
_SMOOTH = 0.9  # the correlation of neighbouring columns along a curve
_MOST_SD_RATIO = 1.5  # of neighbouring columns in the same units
_MOST_OTHER_CHANNELS = 20
_SHAPE_AXES = 18
_FLATTEST = 0.01  # of the usual spread: a flatter curve is not blown up to the usual size

_NOTICEABLE = 0.85  # a row that is shifted by a step correlates at most this much with itself,
_LEAST_FADE = 0.2  # and this much less again after three steps
_LINE_LIKENESS = 0.7  # of columns a line apart in a picture, as a share of that a step apart


@dataclass(frozen=True)
class Shapes:
    """Each curve's level, its spread, and the shape that is left once both are taken out.

    An instrument adds to a whole curve and multiplies it. A shape is free of both, whereas the
    principal components of the columns mix them into every axis.
    """

    along: Array  # [P] bool: the channels that make up the curve
    centre: Array  # [curve's channels], and
    scale: Array  # [curve's channels]: back to the user's units, up to one factor
    least_spread: float
    usual: Array  # [P + 2], of the parts
    axes: Array  # [P + 2, K]

    @classmethod
    def of(cls, channels: Array, centre: Array, scale: Array, numeric: Array) -> "Shapes | None":
        """From complete, standardised channels [N, P]. None if they hold no smooth curve."""
        alike = np.mean(channels[:, 1:] * channels[:, :-1], axis=0) > _SMOOTH
        alike &= numeric[1:] & numeric[:-1] & (abs(np.diff(np.log(scale))) < np.log(_MOST_SD_RATIO))
        along = np.r_[alike, False] | np.r_[False, alike]
        if along.sum() < max(_FEWEST_COLUMNS, len(along) / 2):
            return None
        centre, scale = centre[along] / scale[along].max(), scale[along] / scale[along].max()
        least = _FLATTEST * np.std(centre + scale * channels[:, along], axis=1).mean() + 1e-100
        parts = _parts(channels, along, centre, scale, least)
        usual, sds = parts.mean(axis=0), parts.std(axis=0) + 1e-6
        # Curves that were normalised already differ in level and spread by rounding alone.
        sds[-2:] = np.maximum(parts[:, -2:].std(axis=0), [least, _FLATTEST])
        blocks = [
            _whitening(((parts - usual) / sds)[:, places], most) / sds[places, None]
            for places, most in (
                (slice(along.sum()), _SHAPE_AXES),
                (slice(along.sum(), -2), _MOST_OTHER_CHANNELS),
            )
        ]
        axes = block_diag(*blocks, np.diag(1 / sds[-2:]))
        return cls(along, centre, scale, least, usual, axes)

    def latents(self, channels: Latents) -> Latents:
        """Each has an sd of about 1 over the training rows."""
        mean, draws = (
            (_parts(each, self.along, self.centre, self.scale, self.least_spread) - self.usual)
            @ self.axes
            for each in (channels.mean, channels.draws)
        )
        return Latents(mean, draws.var(axis=1), draws)


def _parts(channels: Array, along: Array, centre: Array, scale: Array, least: float) -> Array:
    """[..., P + 2]: the shape, the channels off the curve, the level and the log of the spread."""
    curve = centre + scale * channels[..., along]
    level, spread = curve.mean(-1, keepdims=True), np.maximum(curve.std(-1, keepdims=True), least)
    parts = (curve - level) / spread, channels[..., ~along], level, np.log(spread)
    return np.concatenate(parts, axis=-1)


def _whitening(centred: Array, most: int) -> Array:
    """[P, most or fewer]: to the leading principal components, each with an sd of 1."""
    _, sizes, axes = np.linalg.svd(centred / np.sqrt(len(centred)), full_matrices=False)
    kept = min(most, np.sum(sizes > 1e-6))
    return axes[:kept].T / sizes[:kept]


def is_smooth(values: Array) -> bool:
    """Whether most columns of values [N, D] are much like the next. Gaps count as the mean."""
    present, values = ~np.isnan(values), values / (np.abs(np.nan_to_num(values)).max() or 1)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(present.sum(axis=0), 1))
    unit = centred / (np.linalg.norm(centred, axis=0) + 1e-100)
    return bool(np.median(np.sum(unit[:, 1:] * unit[:, :-1], axis=0)) > _SMOOTH)


def find_shifts(standardised: Array) -> list[int]:
    """By how many columns a row can move and still look much like itself, from values [N, D].

    A signal has one such step, and a picture that is laid out line by line has a second.
    """
    columns = standardised.shape[1]
    if columns < _FEWEST_COLUMNS:
        return []
    power = np.sum(np.abs(np.fft.rfft(standardised, 2 * columns)) ** 2, axis=0)
    by_lag = np.fft.irfft(power)[: columns // 2] / (columns - np.arange(columns // 2))
    likeness = by_lag / (by_lag[0] + 1e-100)
    step = int(np.argmax(likeness <= _NOTICEABLE))
    if not 0 < 3 * step < len(likeness) or likeness[step] - likeness[3 * step] < _LEAST_FADE:
        return []
    line = 3 * step + int(np.argmax(likeness[3 * step :]))
    least = max(_LINE_LIKENESS * likeness[step], likeness[3 * step] + _LEAST_FADE)
    return [step, line * step] if likeness[line] > least and line * step < columns else [step]


def shifted(values: Array, by: int) -> Array:
    """Rows [N, D] moved along their columns. Those that are left empty keep their values."""
    own = np.arange(values.shape[1])
    return values[:, np.where((own >= by) & (own - by < len(own)), own - by, own)]
