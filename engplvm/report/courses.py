"""How a column changes along each axis of the embedding, found by decoding."""

from functools import cached_property
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.report.rounding import USER_DIGITS, rounded
from engplvm.runtime.records import Record

STEPS = 25
_SPAN = (2, 98)  # percentiles of an axis: beyond them, few rows support the curve
_DRAWN_LEVELS = 20


class Courses:
    def __init__(self, model: Any, latent: Array) -> None:
        """`latent` [N, Q] is the embedding, or a sample of it."""
        self._model, self._latent = model, latent
        self._kinds = dict(zip(model.columns, model.kinds, strict=True))

    def of(self, name: str) -> Record:
        """`along` has, for each axis, the value with its 95% interval or each level's probability.

        It is None for a column that is no feature, and for text that the model has set aside.
        """
        kind = self._kinds.get(name)
        set_aside = kind and kind.levels and name not in self._model.level_names
        held = kind and kind.use == "feature" and not set_aside
        return {"name": name, "along": self._along(name) if held else None}

    def _along(self, name: str) -> list[Record]:
        (steps, decoded), place = self._decoded, self._model.columns.index(name)
        level_names = self._model.level_names
        if name in level_names and decoded.value_probabilities is not None:
            before = list(level_names)[: list(level_names).index(name)]
            start = sum(len(level_names[other]) for other in before)
            shares = decoded.value_probabilities[:, start : start + len(level_names[name])]
            common = np.sort(np.argsort(-shares.max(0))[:_DRAWN_LEVELS])
            levels = [level_names[name][level] for level in common]
            return [
                {"at": rounded(at), "levels": levels, "probabilities": rounded(part.T)}
                for at, part in zip(steps, np.split(shares[:, common], len(steps)), strict=True)
            ]
        parts = {"value": decoded.values, "low": decoded.values_low, "high": decoded.values_high}
        curves = {
            key: part[:, place].reshape(steps.shape)
            for key, part in parts.items()
            if part is not None
        }
        return [
            {"at": rounded(at)}
            | {key: rounded(curve[axis], USER_DIGITS) for key, curve in curves.items()}
            for axis, at in enumerate(steps)
        ]

    @cached_property
    def _decoded(self) -> tuple[Array, RowAnswers]:
        """Steps [Q, STEPS] along each axis with the others at their medians, and the rows there."""
        latent = self._latent.T
        low, high = np.nanpercentile(latent, _SPAN, axis=1)
        steps = np.linspace(low, high, STEPS, axis=1)
        points = np.tile(np.nanmedian(latent, axis=1), (len(latent), STEPS, 1))
        for axis, at in enumerate(steps):
            points[axis, :, axis] = at
        return steps, self._model.decode(points.reshape(-1, len(latent)))
