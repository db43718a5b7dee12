"""The embedding: the search's best member, carried on over many more rows."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.sheet import Sheet, refine
from engplvm.prediction.alignment import Alignment
from engplvm.prediction.axes import Axes, describe, turned_to_be_read
from engplvm.prediction.curved import on_channels
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.trial import Tested, Trial, folds_of
from engplvm.prediction.units import Coded, Units

_GROWTH = 4  # of the rows, from one stage to the next
_ROUNDS = 4
_MANY_ROWS, _MANY_CELLS = 5000, 1_000_000  # each round then gains more, and costs more
_ROWS_A_POINT = 15
_MOST_POINTS, _MOST_POINTS_AN_AXIS = 300, 150
_UNSWAYED = 30  # rows an inducing point: with so many, no fold of them sways the sheet
_KEPT_ROWS = 2000  # as starts for new ones
_DESCRIBED_CELLS = 4_000_000


@dataclass(frozen=True)
class Embedding:
    member: SheetModel
    tested: Tested
    axes: Axes
    alignment: Alignment | None


def sheet_of(rows: Coded, fit: Fit) -> Sheet:
    """A member of the search, which was fitted to the first of these rows."""
    if kernel_named(fit.kernel).is_linear:  # its weights take the lengthscales up
        fit = replace(fit, lengthscales=np.mean(fit.lengthscales**-2, keepdims=True) ** -0.5)
    scores = with_affordable_gaps(rows.scores[: len(fit.mean)])
    return Sheet.of_member(scores, on_channels(fit, scores.shape[1]))


def train_embedding(
    data: TrainingData,
    units: Units,
    trial: Trial,
    rows: Array,
    fit: Fit,
    main_dims: int,
    seed: int,
) -> Embedding:
    """The fit holds the first `rows`. The rest join by stages, with ever more inducing points."""
    rng, values = np.random.default_rng(seed), data.values[rows]
    coded = units.coded(values)
    sheet, count = sheet_of(coded, fit), 0
    while count < len(rows):
        count = min(_GROWTH * len(sheet.latents), len(rows))
        count = len(rows) if 2 * count > len(rows) else count
        points = min(count // _ROWS_A_POINT, _MOST_POINTS, _MOST_POINTS_AN_AXIS * fit.dim)
        some, rounds = coded.take(slice(count)), _ROUNDS if count < _MANY_ROWS else _ROUNDS - 1
        rounds = 2 if some.scores.size > _MANY_CELLS else rounds
        sheet = refine(sheet, some.cells, max(points, len(fit.inducing)), rounds, rng, some.prior)
    sheet = turned_to_be_read(sheet, units.spread, main_dims, coded.prior.anchored)
    member, points = _ready(sheet, units), len(sheet.mapping.inducing)

    def without(fold: int) -> SheetModel:
        if len(rows) >= _UNSWAYED * points:
            return member
        kept = np.flatnonzero(folds_of(len(rows)) != fold)
        some = coded.take(kept)
        # A mapping that is refined remembers its rows, so this one is built from the latents.
        parts = {n: vars(sheet.mapping)[n] for n in ("inducing", "lengthscales", "signal", "noise")}
        fewer = replace(
            fit, mean=sheet.latents[kept], variance=sheet.latent_variance[kept], **parts
        )
        rounds = 1 + units.stepped
        return _ready(
            refine(sheet_of(some, fewer), some.cells, points, rounds, rng, some.prior), units
        )

    tested = trial.test(units.coded(data.values[trial.rows]), member, without)
    described = values[: max(_DESCRIBED_CELLS // values.shape[1], 200)]
    alignment = Alignment.fit(sheet.latents[:, coded.prior.anchored :], units.regressors(values))
    return Embedding(member, tested, describe(sheet, data, units, described), alignment)


def _ready(sheet: Sheet, units: Units) -> SheetModel:
    kept = Sheet(sheet.mapping, sheet.latents[:_KEPT_ROWS], sheet.latent_variance[:_KEPT_ROWS])
    return SheetModel(kept, units.attenuation)
