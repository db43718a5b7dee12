"""Every answer for a row, from the members and their mixture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.prediction.density import Blend, Mixture, project_all
from engplvm.prediction.linear import LinearMember
from engplvm.prediction.members import BEST, LINEAR, AnyMember, open_member
from engplvm.prediction.outliers import ODD, Oddity, Ordinary, suspects
from engplvm.prediction.projection import Projection, in_blocks
from engplvm.prediction.units import Units
from engplvm.runtime.records import Record

# Adds to a block's answers, given its rows in the user's units and the members', and projections.
AddAnswers = Callable[[RowAnswers, Array, Array, dict[str, Projection]], RowAnswers]

_MOST_NAMED = 5
_BROKEN_CONSTANT_SCORE = 10.0
_NUMBERS_A_ROW = 500  # of its latents' draws, roughly


@dataclass(frozen=True)
class _Tried:
    log_density: Array
    scores: Array
    surprise: Array


@dataclass(frozen=True)
class Predictor:
    columns: list[str]
    units: Units
    members: dict[str, AnyMember]
    mixture: Mixture
    ordinary: Ordinary

    @classmethod
    def from_record(cls, record: Record) -> "Predictor":
        return cls(
            record["columns"],
            Units.from_record(record["units"]),
            {name: open_member(member) for name, member in record["members"].items()},
            Mixture(**record["mixture"]),
            Ordinary(**record["ordinary"]),
        )

    def predict(self, values: Array, add: AddAnswers) -> RowAnswers:
        """For rows [N, D] in the user's units."""
        size = max(values.shape[1], _NUMBERS_A_ROW)
        return in_blocks(lambda block: self._predict(block, add), values, size)

    def _predict(self, values: Array, add: AddAnswers) -> RowAnswers:
        scaled = self.units.to_model(values)
        projections = project_all(self.members, scaled)
        blend, oddity = judge(self.members, self.mixture, self.units, scaled, projections)
        scores, named = self.ordinary.score(oddity), self._odd_columns(scaled, oddity)
        for row, column in zip(*np.nonzero(self.units.broken_constants(values)), strict=True):
            scores[row] = max(scores[row], _BROKEN_CONSTANT_SCORE)
            named[row].append(self.columns[column])

        blank, gaps = np.isnan(scaled).all(axis=1), np.isnan(values)
        latents = projections[BEST].latents
        fills, sd = self.units.to_user(blend.expected, blend.variance)
        answers = RowAnswers(
            latent=np.where(blank[:, None], 0.0, latents.mean),
            latent_sd=np.where(blank[:, None], 1.0, np.sqrt(latents.variance)),
            log_density=np.where(blank, 0.0, blend.log_density + self.units.log_jacobian(scaled)),
            values=np.where(gaps, fills, values),
            values_sd=np.where(gaps, sd, 0.0),
            outlier_score=scores,
            outlier_columns=named,
            empty=gaps.all(axis=1),
        )
        return add(answers, values, scaled, projections)

    def _odd_columns(self, scaled: Array, oddity: Oddity) -> list[list[str]]:
        """Hide the value without which an odd row is likeliest, and again until it is ordinary."""
        names = [self.columns[column] for column in np.flatnonzero(self.units.scaling.varying)]
        named: list[list[str]] = [[] for _ in scaled]
        rows, left = np.arange(len(scaled)), scaled
        scores, surprise = self.ordinary.score(oddity), oddity.surprise
        for _ in range(_MOST_NAMED):
            odd = scores > ODD
            if not odd.any():
                break
            rows, left = rows[odd], left[odd]
            owners, columns = suspects(surprise[odd], ~np.isnan(left))
            trials = left[owners]
            trials[np.arange(len(owners)), columns] = np.nan
            tried = in_blocks(self._try, trials, max(len(names), _NUMBERS_A_ROW))
            order = np.lexsort([np.log(self.units.spread[columns]) - tried.log_density, owners])
            best = order[np.searchsorted(owners, np.arange(len(rows)))]
            left, scores, surprise = trials[best], tried.scores[best], tried.surprise[best]
            for row, column in zip(rows, columns[best], strict=True):
                named[row].append(names[column])
        return named

    def _try(self, scaled: Array) -> _Tried:
        members = {name: self.members[name] for name in self.mixture.names}
        blend, oddity = judge(
            members, self.mixture, self.units, scaled, project_all(members, scaled)
        )
        return _Tried(blend.log_density, self.ordinary.score(oddity), oddity.surprise)


def judge(
    members: dict[str, AnyMember],
    mixture: Mixture,
    units: Units,
    scaled: Array,
    projections: dict[str, Projection],
) -> tuple[Blend, Oddity]:
    blend, linear = mixture.blend(projections), members[LINEAR]
    assert isinstance(linear, LinearMember)
    return blend, Oddity.of(scaled, units.spread, blend, linear, projections[LINEAR])
