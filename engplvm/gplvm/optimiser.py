"""Training: L-BFGS on the bound, from one start to one optimum."""

import math
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.bound import bound_and_gradient, draws_for, observe, score
from engplvm.gplvm.fit import JITTER, POSITIVE, Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.preconditioner import Preconditioner
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.numerics.fast_exp import compiled, exp_in_place
from engplvm.numerics.lbfgs import maximise

_ORDER = ("mean", "inducing", "shape", *POSITIVE)  # of the parameters in the vector
_EPSILON = 5e-17
_TOLERANCE_A_ROW = 2e-4


@dataclass(frozen=True)
class Trained:
    fit: Fit
    bound: float
    iterations: int  # evaluations of the bound and its gradient
    converged: bool


class _Problem:
    """A fit as one unconstrained vector."""

    def __init__(self, observed: Observed, start: Fit, seed: int, prior: LatentPrior) -> None:
        self.observed, self.start, self.draws = observed, start, draws_for(start, seed)
        sizes = [getattr(start, name).size for name in _ORDER]
        ends = np.cumsum(sizes).tolist()
        self.places = dict(zip(_ORDER, map(slice, [0, *ends], ends), strict=False))
        self.logs = slice(self.places["variance"].start, None)
        self.floor = observed.noise_floor if len(start.noise) == 1 else observed.column_floors
        self.prior, self.may_shift = prior, kernel_named(start.kernel).shift_invariant
        self.held: tuple[str, ...] = ()
        values = observed.mask.size * observed.stands_for
        self.rounding = _EPSILON * values * len(start.inducing) / max(start.jitter, JITTER)

    def pack(self, fit: Fit) -> Array:
        parts = vars(fit) | {"noise": np.maximum(fit.noise - self.floor, 0.05 * self.floor)}
        point = np.concatenate([parts[name].ravel() for name in _ORDER])
        point[self.logs] = np.log(point[self.logs])
        return point

    def unpack(self, point: Array) -> tuple[Fit, Array]:
        """The fit, with its latent space centred and stretched as best suits the prior.

        Stretching latents and lengthscales together leaves the likelihood alone, and so does a
        shift under most kernels. Both are slow for the optimiser, and have closed forms.
        """
        values, start = point.copy(), self.start
        exp_in_place(values[self.logs])
        parts = {name: values[place] for name, place in self.places.items()}
        for name in "mean", "inducing", "variance":
            parts[name] = parts[name].reshape(-1, start.dim)
        scales = len(start.lengthscales)
        centre, stretch = self.prior.best_frame(
            parts["mean"], parts["variance"], shift=self.may_shift, alike=scales == 1
        )
        _reframe(parts["mean"], parts["inducing"], parts["variance"], centre, stretch)
        parts["lengthscales"] /= stretch[:scales]
        parts["noise"] += self.floor
        return Fit(start.kernel, **parts, jitter=start.jitter), stretch

    def __call__(self, point: Array) -> tuple[float, Array, tuple[Fit, Array]]:
        fit, stretch = self.unpack(point)
        try:
            bound, to = bound_and_gradient(self.observed, fit, self.draws, self.prior)
        except np.linalg.LinAlgError:
            return -np.inf, point, (fit, stretch)
        bound -= _rounding_error(self.rounding, fit.signal, fit.noise, to["signal"], to["noise"])
        slopes = vars(fit) | {"noise": fit.noise - self.floor, "shape": 1.0}
        slopes["mean"] = slopes["inducing"] = 1 / stretch
        gradient = np.concatenate([to[name] * slopes[name] for name in _ORDER], axis=None)
        for name in self.held:
            gradient[self.places[name]] = 0
        return (bound if math.isfinite(gradient.sum()) else -np.inf), gradient, (fit, stretch)

    def climb(self, point: Array, evaluations: int) -> tuple[Array, int, bool]:
        precondition = Preconditioner(self.observed, self.start, self.places)
        tolerance = _TOLERANCE_A_ROW * len(self.start.mean)
        return maximise(self, precondition, point, evaluations, tolerance)


@compiled
def _reframe(mean: Array, inducing: Array, variance: Array, centre: Array, stretch: Array) -> None:
    for q in range(len(centre)):
        shrink = 1 / stretch[q]
        for n in range(len(mean)):
            mean[n, q] = (mean[n, q] - centre[q]) * shrink
            variance[n, q] *= shrink**2
        for m in range(len(inducing)):
            inducing[m, q] = (inducing[m, q] - centre[q]) * shrink


@compiled
def _rounding_error(
    size: float, signal: Array, noise: Array, to_signal: Array, to_noise: Array
) -> float:
    """How many nats of the bound may be rounding. Its gradient is taken off the two given.

    A linear table drives the signal up without limit, and Kuu toward singular. Charging for the
    error, size × mean(signal) × mean(signal / noise), keeps the optimiser from climbing it.
    """
    columns, mean_signal, total = max(len(signal), len(noise)), 0.0, 0.0
    for value in signal:
        mean_signal += value / len(signal)
    for d in range(columns):
        i, j = d % len(signal), d % len(noise)
        error = size * mean_signal * signal[i] / noise[j] / columns
        to_signal[i] -= error / signal[i]
        to_noise[j] += error / noise[j]
        total += error
    for i in range(len(signal)):
        to_signal[i] -= total / (mean_signal * len(signal))
    return total


def optimise(
    values: Array,
    fit: Fit,
    iterations: int,
    seed: int = 0,
    *,
    hold: int = 0,
    prior: LatentPrior = STANDARD,
) -> Trained:
    """Train on values [N, D], with NaN for gaps.

    Signal and noise keep their values for the first `hold` iterations. A fresh start needs about
    30, or it may settle for calling everything noise.
    """
    problem = _Problem(observe(values, fit), fit, seed, prior)
    point, spent = problem.pack(fit), 0
    with np.errstate(all="ignore"):  # the line search backs away from what is not finite
        if hold:
            problem.held = ("signal", "noise")
            point, spent, _ = problem.climb(point, min(hold, iterations - 1))
            problem.held = ()
        point, more, converged = problem.climb(point, iterations - spent)
    fit, _ = problem.unpack(point)
    return Trained(fit, score(problem.observed, fit, seed, prior), spent + more, converged)
