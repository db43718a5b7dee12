"""How far rows' recorded times lie from their pseudotimes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.stacking import Z_95
from engplvm.prediction.units import Clock, Units


def measured_clock(
    units: Units, values: Array, folds: Array, without: Callable[[int], SheetModel]
) -> Clock | None:
    """The units' clock, with the scatter of times measured on these rows [n, D].

    Each row that has a time is placed by a sheet that never saw it, with and without that time.
    """
    if not (clock := units.clock) or np.isnan(values[:, clock.column]).all():
        return clock
    timed = ~np.isnan(values[:, clock.column])
    excess: list[Array] = []
    for fold in np.unique(folds[timed]).tolist():
        own = values[timed & (folds == fold)]
        twice = np.vstack([own, own])
        twice[len(own) :, clock.column] = np.nan
        placed = without(fold).project(units.coded(twice)).latents
        errors = placed.mean[:, 0].reshape(2, -1) - clock.prior(own).mean[:, 0]
        excess.append((errors / Z_95) ** 2 - placed.variance[:, 0].reshape(2, -1))
    # The least with which 95% intervals would hold that share of new rows' times.
    share = min(0.95 * (1 + 1 / timed.sum()), 1)
    with_time, with_none = np.quantile(np.hstack(excess), share, axis=1).clip(0).tolist()
    return replace(clock, scatter=(with_time, with_none))
