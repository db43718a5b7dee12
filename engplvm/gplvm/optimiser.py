"""Training: L-BFGS on the bound, from one start to one optimum."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.bound import bound_and_gradient, draws_for, observe, score
from engplvm.gplvm.fit import JITTER, PARAMETERS, POSITIVE, Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.preconditioner import Preconditioner
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.numerics.lbfgs import maximise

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
        ends = np.cumsum([getattr(start, name).size for name in PARAMETERS])
        self.places = dict(zip(PARAMETERS, map(slice, [0, *ends], ends), strict=False))
        self.floor = observed.noise_floor if len(start.noise) == 1 else observed.column_floors
        self.prior, self.may_shift = prior, kernel_named(start.kernel).shift_invariant
        self.held: tuple[str, ...] = ()

    def pack(self, fit: Fit) -> Array:
        parts = vars(fit) | {"noise": np.maximum(fit.noise - self.floor, 0.05 * self.floor)}
        return np.concatenate(
            [np.ravel(np.log(parts[n]) if n in POSITIVE else parts[n]) for n in PARAMETERS]
        )

    def unpack(self, point: Array) -> tuple[Fit, Array]:
        """The fit, with its latent space centred and stretched as best suits the prior.

        Stretching latents and lengthscales together leaves the likelihood alone, and so does a
        shift under most kernels. Both are slow for the optimiser, and have closed forms.
        """
        parts = {}
        for name, place in self.places.items():
            part = point[place].reshape(getattr(self.start, name).shape)
            parts[name] = np.exp(part) if name in POSITIVE else part
        shared = len(parts["lengthscales"]) == 1
        centre, stretch = self.prior.best_frame(
            parts["mean"], parts["variance"], shift=self.may_shift, alike=shared
        )
        parts["mean"], parts["inducing"] = parts["mean"] - centre, parts["inducing"] - centre
        for name in ("mean", "inducing", "lengthscales"):
            parts[name] = parts[name] / stretch
        parts["variance"] /= stretch**2
        parts["noise"] += self.floor
        return Fit(self.start.kernel, **parts, jitter=self.start.jitter), stretch

    def __call__(self, point: Array) -> tuple[float, Array, tuple[Fit, Array]]:
        fit, stretch = self.unpack(point)
        try:
            bound, by_name = bound_and_gradient(self.observed, fit, self.draws, self.prior)
        except np.linalg.LinAlgError:
            return -np.inf, point, (fit, stretch)
        bound -= self._rounding_error(fit, by_name)
        slopes = vars(fit) | {"noise": fit.noise - self.floor, "shape": 1.0}
        slopes["mean"] = slopes["inducing"] = 1 / stretch
        gradient = np.concatenate([(by_name[n] * slopes[n]).ravel() for n in PARAMETERS])
        for name in self.held:
            gradient[self.places[name]] = 0
        return (bound if np.isfinite(gradient.sum()) else -np.inf), gradient, (fit, stretch)

    def climb(self, point: Array, evaluations: int) -> tuple[Array, int, bool]:
        precondition = Preconditioner(self.observed, self.start, self.places)
        tolerance = _TOLERANCE_A_ROW * len(self.start.mean)
        return maximise(self, precondition, point, evaluations, tolerance)

    def _rounding_error(self, fit: Fit, gradient: dict[str, Array]) -> float:
        """How many nats of the bound may be rounding; its gradient is taken off `gradient`.

        A linear table drives the signal up without limit, and Kuu toward singular. Charging for
        the error keeps the optimiser from climbing it.
        """
        values = self.observed.mask.size * self.observed.stands_for
        size = _EPSILON * values * len(fit.inducing) / max(fit.jitter, JITTER)
        errors = size * fit.signal.mean() * fit.signal / fit.noise / len(fit.noise)
        gradient["signal"] -= errors / fit.signal + errors.sum() / fit.signal.sum()
        gradient["noise"] += errors / fit.noise
        return float(errors.sum())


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
