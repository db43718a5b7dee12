"""Each GPflow operation on a member, against stock GPflow."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from engplvm.errors import InputError
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.member import Member, reused_member
from engplvm.gplvm.member.framework import gpflow, tf, tfp
from engplvm.gplvm.priors import LatentPrior
from tests.gplvm.fits import random_fit, stock_kernel, stock_model

POINTS = np.random.default_rng(1).normal(size=(4, 3))


def pair(**options):
    values, fit = random_fit(per_axis=True, **options)
    return Member(values, fit), stock_model(values, fit)


def with_gradients(model, function, *inputs):
    with tf.GradientTape() as tape:
        tape.watch(list(inputs))
        outputs = tf.nest.flatten(function(*inputs))
        total = sum(tf.reduce_sum(tf.sin(output)) for output in outputs)
    return [*outputs, *tape.gradient(total, [*inputs, *model.trainable_variables])]


def assert_same(ours, theirs, tolerance=1e-6):
    for one, other in zip(ours, theirs, strict=True):
        assert one.shape == other.shape
        assert np.linalg.norm(one - other) <= tolerance * np.linalg.norm(other)


def assert_same_bound(member, stock):
    assert_same(with_gradients(member, member.elbo), with_gradients(stock, stock.elbo))


def assert_stock_optimum(member, stock):
    """Stock GPflow has the same bound at the member's fit, and gains next to nothing from there."""
    trained = member.train(400)
    for ours, theirs in zip(member.variables, stock.variables, strict=True):
        theirs.assign(ours)
    assert stock.elbo().numpy() == pytest.approx(trained.bound, rel=1e-6)
    before = stock.training_loss()
    found = gpflow.optimizers.Scipy().minimize(
        stock.training_loss, stock.trainable_variables, options={"maxiter": 3}, compile=False
    )
    assert found.fun > before - 0.1


def test_the_prior_of_the_latents():
    values, fit = random_fit()
    rng = np.random.default_rng(0)
    mean, variance = rng.normal(size=(30, 3)), rng.uniform(0.2, 2, (30, 3))
    stock = stock_model(values, fit, X_prior_mean=mean, X_prior_var=variance)
    assert_same_bound(Member(values, fit, prior=LatentPrior(mean, variance)), stock)
    member = Member(values, fit)
    member.X_prior_mean, member.X_prior_var = stock.X_prior_mean, stock.X_prior_var
    assert_stock_optimum(member, stock)


def test_parameters_that_are_fixed_bounded_or_have_priors():
    member, stock = models = pair()
    start = member.fit
    for model in models:
        gpflow.set_trainable([model.likelihood, model.inducing_variable], False)
        model.kernel.lengthscales.prior = tfp.distributions.LogNormal(np.float64(1), 0.05)
        bounded = tfp.bijectors.Sigmoid(np.float64(2), np.float64(3))
        model.kernel.variance = gpflow.Parameter(2.5, transform=bounded)
    assert_same(*(with_gradients(model, model.training_loss) for model in models))
    assert_stock_optimum(member, stock)
    assert member.fit.noise == start.noise and (member.fit.inducing == start.inducing).all()
    assert 2 <= member.fit.signal[0] <= 3


@pytest.mark.parametrize(
    "settings", [{"jitter": 0.05, "positive_bijector": "exp"}, {"positive_minimum": 0.06}]
)
def test_gpflows_configuration(settings):
    with gpflow.config.as_context(gpflow.config.Config(**settings)):
        member, stock = pair()
        assert_same_bound(member, stock)
        assert_same(member.predict_f(POINTS), stock.predict_f(POINTS))
        assert_stock_optimum(member, stock)


def test_single_precision_is_refused_but_does_not_stop_a_task():
    values, fit = random_fit(rows=17)
    with gpflow.config.as_context(gpflow.config.Config(float=np.float32)):
        with pytest.raises(InputError, match="float64"):
            Member(values, fit)
        bound = reused_member(values, fit, 0).train(10).bound
    assert bound == pytest.approx(Member(values, fit).train(10).bound)


@pytest.mark.parametrize(
    "make", [lambda: gpflow.kernels.RBF(0.5, 2.0), lambda: gpflow.kernels.Linear(np.ones(3))]
)
def test_a_replaced_kernel(make):
    member, stock = pair()
    member.kernel, stock.kernel = make(), make()
    assert_same_bound(member, stock)
    assert_same(member.predict_f(POINTS), stock.predict_f(POINTS))


def test_a_replaced_kernel_that_the_library_has_keeps_the_fast_bound():
    values, fit = random_fit("matern32", gaps=0.2)
    member = Member(values, replace(fit, kernel="rbf"))
    member.kernel = stock_kernel(fit)
    assert member.elbo().numpy() == pytest.approx(Member(values, fit).elbo().numpy())
    assert member.train(5).fit.kernel == "matern32"


def test_what_neither_bound_can_do_is_refused():
    member, _ = pair(gaps=0.2)
    member.kernel = gpflow.kernels.RBF(active_dims=[0])
    with pytest.raises(InputError, match="neither gaps"):
        member.elbo()
    with pytest.raises(InputError, match="Scipy"):
        member.train(5)
    member.likelihood = gpflow.likelihoods.StudentT()
    with pytest.raises(InputError, match="Gaussian"):
        member.predict_f(POINTS)


@pytest.mark.parametrize("full_cov", [False, True])
def test_predictions_and_their_gradients_eager_and_traced(full_cov):
    member, stock = pair()
    member.mean_function = stock.mean_function = gpflow.mean_functions.Constant(np.ones(5))

    def predicted(model, points):
        return with_gradients(model, lambda x: model.predict_f(x, full_cov), points)

    expected = predicted(stock, tf.constant(POINTS))
    assert_same(predicted(member, tf.constant(POINTS)), expected)
    signature = [tf.TensorSpec([None, 3], tf.float64)]
    traced = tf.function(lambda x: predicted(member, x), signature, autograph=False)
    assert_same(traced(POINTS), expected)


def test_gaps_and_own_variances_predict_as_one_stock_model_a_column():
    values, fit = random_fit(gaps=0.2, per_column=True)
    fit = replace(fit, signal=fit.signal / fit.signal.mean())
    member = Member(values, fit)
    mean, covariance = member.predict_f(POINTS, full_cov=True)
    samples, noisy = member.predict_f_samples(POINTS, 20_000).numpy(), member.predict_y(POINTS)[1]
    for d, column in enumerate(values.T):
        rows = ~np.isnan(column)
        own = replace(fit, mean=fit.mean[rows], variance=fit.variance[rows])
        stock = stock_model(
            column[rows, None], replace(own, signal=fit.signal[[d]], noise=fit.noise[[d]])
        )
        stock_mean, stock_covariance = (np.squeeze(x) for x in stock.predict_f(POINTS, True))
        expected = stock_mean, stock_covariance, stock.predict_y(POINTS)[1][:, 0]
        assert_same([mean[:, d], covariance[d], noisy[:, d]], expected, 1e-4)
        np.testing.assert_allclose(samples[:, :, d].mean(axis=0), stock_mean, atol=0.05)
        np.testing.assert_allclose(np.cov(samples[:, :, d].T), stock_covariance, atol=0.06)


def test_a_tied_kernel_and_its_predictions():
    values, fit = random_fit("rbf*periodic+linear", per_axis=True, gaps=0.1)
    member, stock, points = Member(values, fit), stock_kernel(fit), tf.constant(POINTS)
    for use in (
        lambda kernel, x: kernel(x, fit.mean.reshape(5, 6, 3)),
        lambda kernel, x: kernel(tf.reshape(x, [2, 2, 3])),
        lambda kernel, x: kernel(x, full_cov=False),
    ):
        found = [with_gradients(k, partial(use, k), points)[:2] for k in (member.kernel, stock)]
        assert_same(*found)
    predicted = tf.function(member.predict_y, autograph=False)(points)
    assert_same(predicted, Mapping.from_fit(values, fit).predict(POINTS))
