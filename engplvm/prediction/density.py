"""A mixture of members: a row's density and its gaps. It is weighed on held-out rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import logsumexp, softmax

from engplvm.arrays import Array
from engplvm.prediction.members import AnyMember
from engplvm.prediction.projection import Projection

_HIDDEN_SHARE = 0.15
_HIDDEN_CELLS = 3000
_FEWEST_ROWS = 20
_PRIOR_CELLS = 20  # the weight of the belief that members are equal and their sds right
_Z_95 = 1.96


class Blend(NamedTuple):
    log_density: Array  # [N]
    expected: Array  # [N, D]
    variance: Array  # [N, D]
    surprise: Array  # [N, D], unsigned


@dataclass(frozen=True)
class Mixture:
    names: list[str]
    density_weights: Array  # [members]
    fill_weights: Array  # [members]: means are best averaged otherwise than densities
    sd_factor: float

    def blend(self, projections: dict[str, Projection]) -> Blend:
        parts = [projections[name] for name in self.names]

        def average(by_member: list[Array]) -> Array:
            return np.tensordot(self.fill_weights, by_member, 1)

        log_densities = np.column_stack([part.log_density for part in parts])
        expected = average([part.expected for part in parts])
        variance = average([part.variance + (part.expected - expected) ** 2 for part in parts])
        return Blend(
            logsumexp(log_densities + np.log(self.density_weights), axis=1),
            expected,
            self.sd_factor**2 * variance,
            average([np.abs(part.surprise) for part in parts]),
        )


def project_all(members: dict[str, AnyMember], values: Array) -> dict[str, Projection]:
    return {name: member.project(values) for name, member in members.items()}


def weigh_members(
    members: dict[str, AnyMember],
    values: Array,
    projections: dict[str, Projection],
    rng: np.random.Generator,
) -> Mixture:
    """From rows that the members were not fitted to, whole and with some cells hidden."""
    log_densities = np.column_stack([part.log_density for part in projections.values()])
    repeats = int(np.clip(_HIDDEN_CELLS / (_HIDDEN_SHARE * values.size), 1, 3))
    rows = max(_FEWEST_ROWS, round(_HIDDEN_CELLS / (_HIDDEN_SHARE * values.shape[1])))
    truth = np.tile(values[:rows], (repeats, 1))
    keys = np.where(np.isnan(truth), np.inf, rng.random(truth.shape))
    hidden = (keys < _HIDDEN_SHARE) | (keys == keys.min(axis=1, keepdims=True))
    refilled = project_all(members, np.where(hidden, np.nan, truth))

    errors = np.column_stack([(part.expected - truth)[hidden] for part in refilled.values()])
    weights = _density_weights(log_densities), _fill_weights(errors)
    blend = Mixture(list(members), *weights, 1.0).blend(refilled)
    z = np.abs(blend.expected - truth)[hidden] / np.sqrt(blend.variance[hidden])
    trust = len(z) / (len(z) + 5 * _PRIOR_CELLS)
    sd_factor = np.clip(np.quantile(z, 0.95) / _Z_95, 0.3, 3) ** trust
    return Mixture(list(members), *weights, float(sd_factor))


def _density_weights(log_densities: Array) -> Array:
    """By EM, with half a row for each member beforehand."""
    weights = np.ones(log_densities.shape[1])
    for _ in range(50):
        weights = softmax(log_densities + np.log(weights), axis=1).sum(axis=0) + 0.5
    return weights / weights.sum()


def _fill_weights(errors: Array) -> Array:
    """The weights with the least squared error, drawn a little towards equal ones."""
    count, scale = errors.shape[1], np.sqrt(np.mean(errors**2, axis=0).min()) + 1e-100
    design = np.vstack([errors / scale, np.sqrt(_PRIOR_CELLS) * np.eye(count), np.ones(count)])
    # The error is homogeneous in the weights, so fixing their sum can wait until after the fit.
    weights, _ = nnls(design, np.r_[np.zeros(len(design) - 1), 1.0])
    return weights / weights.sum()
