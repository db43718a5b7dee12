"""Training: L-BFGS on the bound, from one start to one optimum."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.bound import ORIGIN, bound_and_gradient, draws_for, observe, scale_axes, score
from engplvm.gplvm.fit import JITTER, POSITIVE, Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.preconditioner import Place, Preconditioner
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.numerics.fast_exp import exp_in_place, filling
from engplvm.numerics.lbfgs import Climber

_ORDER = ("mean", "inducing", "shape", *POSITIVE)  # of the parameters in the vector
_EPSILON = 5e-17
_TOLERANCE_A_ROW = 2e-4
_EXACT_SHARE = 0.2  # of the iterations: the last ones, which make up what the rough bound loses
_LEAST_EXACT = 6
_LONGEST_ROUGH_RUN = 64  # iterations: a longer run would settle in the rough bound's own optimum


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
        self.points = slice(self.places["inducing"].stop)
        values = observed.mask.size * observed.stands_for
        self.rounding = _EPSILON * values * len(start.inducing) / max(start.jitter, JITTER)

    def pack(self, fit: Fit) -> Array:
        parts = vars(fit) | {"noise": np.maximum(fit.noise - self.floor, 0.05 * self.floor)}
        point = np.concatenate([parts[name].ravel() for name in _ORDER])
        point[self.logs] = np.log(point[self.logs])
        return point

    def unpack(self, point: Array) -> tuple[Place, Array]:
        """The fit, with its latent space centred and stretched as best suits the prior.

        Stretching latents and lengthscales together leaves the likelihood alone, and so does a
        shift under most kernels. Both are slow for the optimiser, and have closed forms.
        With it come the values whose logs the vector holds, in that frame.
        """
        values, start = point.copy(), self.start
        positive, points = (
            exp_in_place(values[self.logs]),
            values[self.points].reshape(-1, start.dim),
        )
        mean, inducing = points[: len(start.mean)], points[len(start.mean) :]
        shape, variance, scales, signal, noise = [values[self.places[name]] for name in _ORDER[2:]]
        variance = variance.reshape(mean.shape)
        centre, stretch = self.prior.best_frame(
            mean, variance, shift=self.may_shift, alike=len(scales) == 1
        )
        shrink = 1 / stretch
        scale_axes(points, shrink, centre)
        scale_axes(variance, shrink * shrink, ORIGIN)
        scales *= shrink[: len(scales)]
        parts = mean, variance, inducing, scales, shape, signal, noise + self.floor
        return Place(Fit(start.kernel, *parts, start.jitter), points, stretch), positive

    def evaluate(self, point: Array, *, held: bool, rough: bool) -> tuple[float, Array, Place]:
        """The bound and its gradient, which is 0 for signal and noise if they are `held`."""
        place, positive = self.unpack(point)
        fit = place.fit
        try:
            bound, to = bound_and_gradient(self.observed, fit, self.draws, self.prior, rough=rough)
        except np.linalg.LinAlgError:
            return -np.inf, point, place
        bound -= _rounding_error(self.rounding, fit.signal, fit.noise, to["signal"], to["noise"])
        gradient = np.concatenate([to[name].ravel() for name in _ORDER])
        gradient[self.logs] *= positive
        scale_axes(gradient[self.points].reshape(-1, fit.dim), 1 / place.stretch, ORIGIN)
        if held:
            gradient[self.places["signal"].start :] = 0
        return (bound if math.isfinite(np.add.reduce(gradient)) else -np.inf), gradient, place


@filling
def _rounding_error(
    size: float, signal: Array, noise: Array, to_signal: Array, to_noise: Array
) -> float:
    """How many nats of the bound may be rounding. Its gradient is taken off the two given.

    A linear table drives the signal up without limit, and Kuu toward singular. Charging for the
    error, size × mean(signal) × mean(signal / noise), keeps the optimiser from climbing it.
    """
    columns = len(signal) if len(signal) > 1 else len(noise)
    mean_signal = total = 0.0
    for i in range(len(signal)):
        mean_signal += signal[i] / len(signal)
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
    first = problem.pack(fit)
    climber = Climber(Preconditioner(problem.observed, fit, problem.places), first)

    def climb(until: int, *, held: bool = False, rough: bool = False) -> bool:
        objective = functools.partial(problem.evaluate, held=held, rough=rough)
        return climber.maximise(objective, until, _TOLERANCE_A_ROW * len(fit.mean))

    hold, rough_until = min(hold, iterations - 1), _rough_iterations(problem, iterations)
    with np.errstate(all="ignore"):  # the line search backs away from what is not finite
        if hold > 0 and rough_until:
            climb(min(hold, rough_until), held=True, rough=True)
        if hold > rough_until:
            climb(hold, held=True)
        elif climber.spent < rough_until:
            climb(rough_until, rough=True)
        converged = climb(iterations)
    # The rough bound may lead away from a start that was already at an optimum.
    ends = [climber.point, first] if rough_until and not hold else [climber.point]
    fits = [problem.unpack(point)[0].fit for point in ends]
    bounds = [score(problem.observed, end, seed, prior) for end in fits]
    return Trained(fits[np.argmax(bounds)], max(bounds), climber.spent, converged)


def _rough_iterations(problem: _Problem, iterations: int) -> int:
    """How many of the first iterations use the kernel's cheap stand-in for its psi statistics."""
    exact = max(math.ceil(_EXACT_SHARE * iterations), _LEAST_EXACT)
    has_stand_in = kernel_named(problem.start.kernel).rough_psi and problem.observed.mask.all()
    is_short = 2 * exact < iterations <= _LONGEST_ROUGH_RUN
    return iterations - exact if has_stand_in and is_short else 0
