"""The member: GPflow's Bayesian GPLVM on the library's bound and optimiser."""

import numpy as np

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.gplvm.bound import Collapsed, draws_for, observe, score
from engplvm.gplvm.fit import PARAMETERS, POSITIVE, Fit
from engplvm.gplvm.hopping import optimise_and_hop
from engplvm.gplvm.member import bridge, posterior
from engplvm.gplvm.member.framework import Tensor, gpflow, tf, tfp
from engplvm.gplvm.member.kernel import gpflow_kernel, name_of
from engplvm.gplvm.observed import LEAST_NOISE, Observed
from engplvm.gplvm.optimiser import Trained
from engplvm.gplvm.priors import STANDARD, LatentPrior


class Member(gpflow.models.BayesianGPLVM):
    """A Bayesian GPLVM with a fast bound that takes gaps (NaN) and a variance for each column.

    The GPflow attributes are its whole state, so changing or replacing any of them takes effect.
    """

    def __init__(
        self, values: Array, start: Fit, seed: int = 0, prior: LatentPrior = STANDARD
    ) -> None:
        if gpflow.default_float() != np.float64:
            raise InputError("A member needs float64: see gpflow.config.set_default_float.")
        prior_mean, prior_variance = prior.moments(*start.mean.shape)
        super().__init__(
            np.asarray(values, float),
            start.mean,
            start.variance,
            gpflow_kernel(start),
            inducing_variable=start.inducing,
            X_prior_mean=prior_mean,
            X_prior_var=prior_variance,
        )
        self.likelihood = gpflow.likelihoods.Gaussian(start.noise.squeeze())
        self.seed = seed

    @property
    def fit(self) -> Fit:
        name = self._own_kernel("make a Fit")
        arrays = {key: bridge.read(part) for key, part in self._parts().items()}
        return _as_fit(name, arrays, gpflow.default_jitter())

    @property
    def latent_prior(self) -> LatentPrior:
        moments = self.X_prior_mean, self.X_prior_var
        return LatentPrior.of_moments(
            *(np.broadcast_to(m, self.X_data_mean.shape) for m in moments)
        )

    def assign(self, fit: Fit) -> None:
        for name, part in self._parts().items():
            bridge.write(part, getattr(fit, name))

    def train(self, iterations: int, *, hold: int = 0) -> Trained:
        """Spend up to `iterations` evaluations of the bound, and keep the best fit found.

        Signal and noise keep their values for the first `hold` of them.
        """
        self._own_kernel("use `train`")
        if not all(_is_free(name, part) for name, part in self._parts().items()):
            return self._train_by_gpflow(iterations, hold)
        values, prior = np.asarray(self.data), self.latent_prior
        trained = optimise_and_hop(values, self.fit, iterations, self.seed, hold, prior)
        self.assign(trained.fit)
        return trained

    def elbo(self) -> Tensor:
        """The fast bound, whose hand-written gradient serves any TensorFlow optimiser."""
        if not (name := self._fast_kernel()):
            return super().elbo()
        values, parts, jitter = self._values(), self._parts(), gpflow.default_jitter()

        def likelihood_term(*arrays: Array) -> tuple:
            fit = _as_fit(name, dict(zip(parts, arrays, strict=True)), jitter)
            term = Collapsed(observe(values, fit), fit, draws_for(fit, self.seed))

            def pull(upstream: Array) -> list[Array]:
                by_name = term.gradient()
                shaped = (by_name[key].reshape(part.shape) for key, part in parts.items())
                return [upstream * gradient for gradient in shaped]

            return [term.value], pull

        [term] = bridge.apply(likelihood_term, [*parts.values()], [[]])
        q = tfp.distributions.Normal(1.0 * self.X_data_mean, tf.sqrt(self.X_data_var))
        prior = tfp.distributions.Normal(self.X_prior_mean, tf.sqrt(self.X_prior_var))
        return term - tf.reduce_sum(q.kl_divergence(prior))

    def predict_f(
        self, Xnew: Tensor, full_cov: bool = False, full_output_cov: bool = False
    ) -> tuple[Tensor, Tensor]:
        if full_output_cov or not (name := self._fast_kernel()):
            return super().predict_f(Xnew, full_cov, full_output_cov)
        observed = Observed.of(self._values(), shared_variances=False)
        mean, variance = posterior.predict(self, name, observed, Xnew, full_cov)
        return mean + self.mean_function(Xnew), variance

    def _values(self) -> Array:
        with tf.init_scope():  # its value as of now, even while a function is being traced
            return np.asarray(self.data)

    def _parts(self) -> dict[str, gpflow.Parameter]:
        """The GPflow parameters, by their names in a `Fit`."""
        parts = {
            "mean": self.X_data_mean,
            "variance": self.X_data_var,
            "inducing": self.inducing_variable.Z,
            "lengthscales": self.kernel.lengthscales,
            "signal": self.kernel.variance,
            "noise": self.likelihood.variance,
        }
        if hasattr(self.kernel, "log_shape"):
            parts["shape"] = self.kernel.log_shape
        return parts

    def _kernel_name(self) -> str | None:
        noise = getattr(self.likelihood, "variance", None)
        is_gaussian = isinstance(self.likelihood, gpflow.likelihoods.Gaussian)
        if not (is_gaussian and isinstance(noise, gpflow.Parameter)):
            raise InputError("A member's likelihood must be a Gaussian with a variance parameter.")
        has_points = type(self.inducing_variable) is gpflow.inducing_variables.InducingPoints
        return name_of(self.kernel) if has_points else None

    def _fast_kernel(self) -> str | None:
        """The kernel's name, or None where GPflow's own bound must serve and can."""
        name = self._kernel_name()
        if not name and (self.likelihood.variance.shape.rank or np.isnan(self._values()).any()):
            raise InputError(
                f"{self._foreign_parts()} needs GPflow's own bound, which takes neither gaps nor a "
                "variance for each column. Build the member from a Fit with a kernel of engplvm's."
            )
        return name

    def _own_kernel(self, action: str) -> str:
        if name := self._kernel_name():
            return name
        raise InputError(
            f"{self._foreign_parts()} is not one of engplvm's, so you cannot {action}. Train with "
            "gpflow.optimizers.Scipy().minimize(member.training_loss, member.trainable_variables)."
        )

    def _foreign_parts(self) -> str:
        return f"This {type(self.kernel).__name__} on {type(self.inducing_variable).__name__}"

    def _train_by_gpflow(self, iterations: int, hold: int) -> Trained:
        """The library's optimiser moves all parameters together, and knows no priors on them."""
        held = self.kernel.variance, self.likelihood.variance
        skipped = {part.unconstrained_variable.ref() for part in held}
        others = [
            variable for variable in self.trainable_variables if variable.ref() not in skipped
        ]
        spent, converged = 0, True
        for variables, until in (others, hold), (self.trainable_variables, iterations):
            if variables and (left := min(until, iterations) - spent) > 0:
                found = gpflow.optimizers.Scipy().minimize(
                    self.training_loss, variables, options={"maxfun": left, "maxiter": left}
                )
                spent, converged = spent + found.nfev, bool(found.success)
        fit = self.fit
        bound = score(observe(self._values(), fit), fit, self.seed, self.latent_prior)
        return Trained(fit, bound, spent, converged)


def _as_fit(kernel: str, arrays: dict[str, Array], jitter: float) -> Fit:
    parts = {name: np.atleast_1d(arrays.get(name, np.zeros(0))) for name in PARAMETERS}
    return Fit(kernel, **parts, jitter=jitter)


def _is_free(name: str, part: gpflow.Parameter) -> bool:
    """It may take any value that the library's optimiser could give it."""
    if not part.trainable or part.prior is not None:
        return False
    if name not in POSITIVE:
        return isinstance(part.transform, tfp.bijectors.Identity)
    least = bridge.lower_bound(part)
    return least is not None and (least < LEAST_NOISE if name == "noise" else least == 0)
