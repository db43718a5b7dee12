"""The embedding's axes: turned so that each stands for a few columns, and described."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.likelihoods.categorical import Categorical
from engplvm.gplvm.placing import means_at
from engplvm.gplvm.sheet import Sheet
from engplvm.prediction.units import Units, level_names

_COLUMNS_AN_AXIS = 20
_SLOPES = 3_000_000  # the most that are held at once
_DIFFERENCE = 1e-4


@dataclass(frozen=True)
class Axes:
    loadings: dict[str, list[float]]
    leaders: list[dict[str, float]]  # for each axis, the columns that change most and their shares
    lengthscales: list[float]


def varimax(loadings: Array) -> Array:
    """The turn [Q, Q] after which each row of loadings [Q, C] is large in few columns."""
    turn = np.eye(len(loadings))
    for _ in range(50):
        turned = loadings.T @ turn
        left, _, right = np.linalg.svd(loadings @ (turned**3 - turned * np.mean(turned**2, axis=0)))
        turn = left @ right
    return turn


def turned_to_be_read(sheet: Sheet, spread: Array, main_dims: int, anchored: int) -> Sheet:
    """The same sheet, with its strongest axis first. The `anchored` axes stay as they are.

    Where the kernel is blind to turns, the main axes are turned by varimax and the faint ones
    follow. Each axis then points the way in which its largest loadings are positive.
    """
    mapping, kernel = sheet.mapping, kernel_named(sheet.mapping.kernel)
    slopes, turn = _slopes(sheet) / spread, np.eye(sheet.dim)[:, anchored:]
    effects, loadings = np.einsum("nqc,nrc->qr", slopes, slopes), slopes.mean(axis=0)

    def strongest_first(axes: Array) -> Array:
        return axes[:, np.argsort(-np.einsum("qa,qr,ra->a", axes, effects, axes), kind="stable")]

    turns = len(mapping.lengthscales) == 1 and kernel.rotation_invariant
    if turns:
        turn = turn @ np.linalg.eigh(turn.T @ effects @ turn)[1][:, ::-1]
        if (main := turn[:, : max(main_dims - anchored, 0)]).shape[1] > 1:
            main[:] = strongest_first(main @ varimax(main.T @ loadings))
    else:
        turn = strongest_first(turn)
    turn *= np.where(np.sum((turn.T @ loadings) ** 3, axis=1) < 0, -1, 1)
    turn = np.hstack([np.eye(sheet.dim, anchored), turn])
    lengthscales = mapping.lengthscales
    mapping = replace(
        mapping,
        inducing=mapping.inducing @ turn,
        lengthscales=lengthscales @ abs(turn) if len(lengthscales) > 1 else lengthscales,
    )
    return Sheet(mapping, sheet.latents @ turn, sheet.latent_variance @ turn**2)


def describe(sheet: Sheet, data: TrainingData, units: Units, values: Array) -> Axes:
    """`values` are the first of the rows that the sheet holds."""
    effects = np.mean(_slopes(sheet) ** 2, axis=0) / units.spread**2
    by_column = np.array([np.bincount(units.coding.owners, each) for each in effects])
    shares = by_column / np.maximum(by_column.sum(axis=1, keepdims=True), 1e-300)
    modelled = np.unique(units.coding.owners)
    leaders = [
        {data.columns[column]: float(each[column]) for column in ranked[:_COLUMNS_AN_AXIS]}
        for each in shares
        for ranked in [modelled[np.argsort(-each[modelled], kind="stable")]]
    ]
    lengthscales = np.resize(sheet.mapping.lengthscales, sheet.dim)
    if kernel_named(sheet.mapping.kernel).is_linear:  # the step that moves a channel by its sd
        lengthscales = (effects.mean(axis=1) + 1e-12) ** -0.5
    return Axes(_loadings(sheet, data, units, values), leaders, lengthscales.tolist())


def _slopes(sheet: Sheet) -> Array:
    """[n, Q, C], of the channels' means where the first rows lie."""
    count = np.clip(_SLOPES // (sheet.dim * sheet.mapping.weights.shape[1]), 10, 500)
    steps = _DIFFERENCE * np.eye(sheet.dim + 1, sheet.dim, -1)
    means = means_at(sheet.mapping, sheet.latents[:count, None] + steps)
    return (means[:, 1:] - means[:, :1]) / _DIFFERENCE


def _loadings(
    sheet: Sheet, data: TrainingData, units: Units, values: Array
) -> dict[str, list[float]]:
    """Each feature's correlation with each axis. A level of a category counts as a feature."""
    scores = units.to_model(values)
    features: dict[str, Array] = {}
    places = {column: (likelihood, place) for column, likelihood, place in units.coding.modelled}
    for column, (name, kind) in enumerate(zip(data.columns, data.kinds, strict=True)):
        likelihood, place = places.get(column, (None, slice(0)))
        if isinstance(likelihood, Categorical):
            levels = zip(likelihood.possible, level_names(likelihood, kind), strict=True)
            gaps = 0 * values[:, column]
            features |= {f"{name}={text}": gaps + (values[:, column] == v) for v, text in levels}
        elif kind.use == "feature":
            features[name] = scores[:, place.start] if likelihood else values[:, column]
    table = np.ma.masked_invalid(np.column_stack([*features.values()]))
    table = table / np.abs(table).max(axis=0)
    table = (table - table.mean(axis=0)) / np.ma.masked_less(table.std(axis=0), 1e-13)
    latents = sheet.latents[: len(values)] - sheet.latents[: len(values)].mean(axis=0)
    # The rows' doubt about their latents is part of an axis's variance.
    sds = np.sqrt(np.mean(latents**2 + sheet.latent_variance[: len(values)], axis=0))
    products = table.filled(0.0).T @ latents / np.maximum(table.count(axis=0), 1)[:, None]
    return dict(zip(features, (np.clip(products / sds, -1, 1).round(4) + 0).tolist(), strict=True))
