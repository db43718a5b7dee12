"""The embedding: the search's best member, carried on over all the rows.

One task grows it on the first rows. Where there are more, shards of all the rows are summed side
by side, and the mapping is fitted to the total.
"""

import functools
import operator
from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.sheet import Sheet, refine
from engplvm.gplvm.sheet_sums import Sites, Sums, regress
from engplvm.prediction.alignment import Alignment
from engplvm.prediction.axes import Axes, describe, turned_to_be_read
from engplvm.prediction.curved import on_channels
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.timing import measured_clock
from engplvm.prediction.trial import Tested, Trial, folds_of
from engplvm.prediction.units import Clock, Coded, Units

_GROWN_ROWS, _GROWN_CELLS = 16_000, 6_000_000
_LONG = 50_000  # rows: with more, the shards make up for a shorter start
_GROWTH = 4  # of the rows, from one stage to the next
_ROUNDS = 4
_MANY_ROWS, _MANY_CELLS = 5000, 1_000_000  # each round then gains more, and costs more
_ROWS_A_POINT = 15
_MOST_POINTS, _MOST_POINTS_AN_AXIS = 300, 150
_UNSWAYED = 30  # rows an inducing point: with so many, no fold of them sways the sheet
_KEPT_ROWS = 2000  # as starts for new ones
_DESCRIBED_CELLS = 4_000_000
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Embedding:
    member: SheetModel
    tested: Tested
    axes: Axes
    alignment: Alignment | None
    clock: Clock | None


def grown_rows(rows: int, channels: int, columns: int) -> int:
    """How many of a table's rows one task grows the sheet on."""
    most = _GROWN_ROWS if rows <= _LONG else _GROWN_ROWS // 2
    return min(rows, most, _GROWN_CELLS // channels, 5 * _GROWN_CELLS // columns)


def sheet_of(rows: Coded, fit: Fit) -> Sheet:
    """A member of the search, which was fitted to the first of these rows."""
    if kernel_named(fit.kernel).is_linear:  # its weights take the lengthscales up
        fit = replace(fit, lengthscales=np.mean(fit.lengthscales**-2, keepdims=True) ** -0.5)
    scores = with_affordable_gaps(rows.scores[: len(fit.mean)])
    return Sheet.of_member(scores, on_channels(fit, scores.shape[1]))


def grow_sheet(
    data: TrainingData, units: Units, rows: Array, fit: Fit, seed: int, has_more: bool
) -> Sheet:
    """The fit holds the first `rows`. The rest join by stages, with ever more inducing points.

    If the table `has_more` rows, their shards are the last round.
    """
    rng, coded = np.random.default_rng(seed), units.coded(data.values[rows])
    sheet, count = sheet_of(coded, fit), 0
    while count < len(rows):
        count = min(_GROWTH * len(sheet.latents), len(rows))
        count = len(rows) if 2 * count > len(rows) else count
        points = min(count // _ROWS_A_POINT, _MOST_POINTS, _MOST_POINTS_AN_AXIS * fit.dim)
        some, rounds = coded.take(slice(count)), _ROUNDS if count < _MANY_ROWS else _ROUNDS - 1
        rounds = 2 if some.scores.size > _MANY_CELLS else rounds - (has_more and count == len(rows))
        sheet = refine(sheet, some.cells, max(points, len(fit.inducing)), rounds, rng, some.prior)
    return sheet


def sum_shard(data: TrainingData, units: Units, sheet: Sheet, rows: Array, seed: int) -> Sums:
    rng = np.random.default_rng(seed)

    def of_block(block: Array) -> Sums:
        coded = units.coded(data.values[block])
        placed = sheet.place(coded.cells, coded.prior)
        offsets = rng.normal(size=(len(block), 1, sheet.dim)) @ placed.roots()
        return Sites.about(sheet.mapping, coded.cells, placed.mean, offsets).sums(sheet.mapping)

    cells = len(rows) * max(len(units.spread), len(data.columns) // 10)
    blocks = np.array_split(rows, min(cells // _BLOCK_CELLS + 1, len(rows)))
    return functools.reduce(operator.add, map(of_block, blocks))


def finish_embedding(
    data: TrainingData,
    units: Units,
    trial: Trial,
    rows: Array,
    sheet: Sheet,
    sums: Sums | None,
    main_dims: int,
    seed: int,
) -> Embedding:
    """The sheet was grown on these `rows`. If the table has more, the `sums` are over all."""
    rng, values = np.random.default_rng(seed), data.values[rows]
    if sums:
        sheet = replace(sheet, mapping=regress(sheet.mapping, sums).mapping)
    anchored = int(units.clock is not None)
    sheet = turned_to_be_read(sheet, units.spread, main_dims, anchored)
    member, points = _ready(sheet, units), len(sheet.mapping.inducing)
    is_unswayed = (sums.rows if sums else len(rows)) >= _UNSWAYED * points
    coded = None if is_unswayed else units.coded(values)

    def without(fold: int) -> SheetModel:
        if coded is None:
            return member
        kept = np.flatnonzero(folds_of(len(rows)) != fold)
        some = coded.take(kept)
        # A mapping that is refined remembers its rows, so this one is built from the latents.
        fewer = replace(
            sheet.as_fit(), mean=sheet.latents[kept], variance=sheet.latent_variance[kept]
        )
        rounds = 1 + units.stepped
        return _ready(
            refine(sheet_of(some, fewer), some.cells, points, rounds, rng, some.prior), units
        )

    tried, understudy = data.values[trial.rows], functools.cache(without) if anchored else without
    # With no understudies to share, its fills can wait for the task that weighs them.
    tested = (trial.hiding_nothing() if is_unswayed else trial).test(
        units.coded(tried), member, understudy
    )
    clock = measured_clock(units, tried, trial.folds, understudy)
    described = values[: max(_DESCRIBED_CELLS // values.shape[1], 200)]
    alignment = Alignment.fit(sheet.latents[:, anchored:], units.regressors(values))
    return Embedding(member, tested, describe(sheet, data, units, described), alignment, clock)


def _ready(sheet: Sheet, units: Units) -> SheetModel:
    kept = Sheet(sheet.mapping, sheet.latents[:_KEPT_ROWS], sheet.latent_variance[:_KEPT_ROWS])
    return SheetModel(kept, units.attenuation)
