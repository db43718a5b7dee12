from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import special_ortho_group

from engplvm.gplvm import psi, rbf_psi
from engplvm.gplvm.bound import bound_and_gradient, draws_for, observe, score
from engplvm.gplvm.fit import PARAMETERS
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.member import Member
from engplvm.gplvm.member.framework import gpflow, tf
from engplvm.gplvm.optimiser import optimise
from engplvm.gplvm.priors import STANDARD
from engplvm.gplvm.rbf_linearised import LinearisedRbfPsi
from engplvm.gplvm.starts import start_latents, starting_fit
from engplvm.numerics.fast_exp import exp_in_place
from tests.gplvm.fits import KERNELS, curve, random_fit, stock_kernel, stock_model

quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def bound_of(values, fit, rough=False):
    return bound_and_gradient(observe(values, fit), fit, draws_for(fit, 0), rough=rough)


@pytest.mark.parametrize(
    "shape",
    [{"dim": 1}, {"per_axis": True}, {"rows": 300, "dim": 6, "per_axis": True}, {"columns": 70}],
)
def test_rbf_bound_and_gradient_equal_stock_gpflow(shape):
    values, fit = random_fit(**shape)
    found = []
    for model in Member(values, fit), stock_model(values, fit):
        with tf.GradientTape() as tape:
            bound = model.elbo()
        found.append([bound, *tape.gradient(bound, model.trainable_variables)])
    assert len(found[0]) == 7
    for ours, theirs in zip(*found, strict=True):
        assert np.linalg.norm(ours - theirs) <= 1e-6 * np.linalg.norm(theirs)


def test_gaps_and_own_variances_equal_one_stock_model_a_column():
    values, fit = random_fit(gaps=0.2, per_axis=True, per_column=True)
    values[:, 1] = 2 * values[:, 0]  # one pattern of gaps with two ratios
    fit = replace(fit, signal=fit.signal / fit.signal.mean())
    points = np.random.default_rng(1).normal(size=(4, 3))
    mean, variance = Mapping.from_fit(values, fit).predict(points)
    expected = -STANDARD.divergence(fit.mean, fit.variance)
    for d, column in enumerate(values.T):
        rows = ~np.isnan(column)
        own = replace(
            fit,
            mean=fit.mean[rows],
            variance=fit.variance[rows],
            signal=fit.signal[[d]],
            noise=fit.noise[[d]],
        )
        model = stock_model(column[rows, None], own)
        expected += model.elbo().numpy() + STANDARD.divergence(own.mean, own.variance)
        stock_mean, stock_variance = model.predict_y(points)
        np.testing.assert_allclose(mean[:, [d]], stock_mean, rtol=1e-3)
        np.testing.assert_allclose(variance[:, [d]], stock_variance, rtol=1e-3)
    assert bound_of(values, fit)[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_bound_agrees_with_dense_monte_carlo(kernel):
    values, fit = random_fit(kernel, per_axis=True)
    stock, noise, (rows, columns) = stock_kernel(fit), fit.noise[0], values.shape
    draws = np.random.default_rng(5).normal(size=(4000, *fit.mean.shape))
    points = (fit.mean + np.sqrt(fit.variance) * draws).reshape(-1, fit.dim)
    kxz = stock(points, fit.inducing).numpy()
    psi0 = stock(points, full_cov=False).numpy().sum() / len(draws)
    psi1, psi2 = kxz.reshape(len(draws), rows, -1).mean(axis=0), kxz.T @ kxz / len(draws)
    kuu = stock(fit.inducing).numpy() + 1e-6 * np.eye(len(psi2))
    w = np.eye(rows) / noise - psi1 @ np.linalg.solve(kuu + psi2 / noise, psi1.T) / noise**2
    a_column = (
        rows * np.log(2 * np.pi * noise)
        + np.linalg.slogdet(kuu + psi2 / noise)[1]
        - np.linalg.slogdet(kuu)[1]
        + (psi0 - np.trace(np.linalg.solve(kuu, psi2))) / noise
    )
    expected = -0.5 * (columns * a_column + np.trace(values.T @ w @ values))
    expected -= STANDARD.divergence(fit.mean, fit.variance)
    assert score(observe(values, fit), fit, 0) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "options", [{"columns": 40}, {"gaps": 0.2, "per_axis": True}, {"per_column": True}]
)
def test_gradient_matches_differences(kernel, options):
    check_gradient(*random_fit(kernel, **options))


@pytest.mark.parametrize("per_axis", [False, True])
def test_rough_gradient_matches_differences(per_axis):
    check_gradient(*random_fit(per_axis=per_axis), rough=True)


def check_gradient(values, fit, rough=False):
    _, gradient = bound_of(values, fit, rough)
    rng = np.random.default_rng(2)
    for name in PARAMETERS:
        step = 1e-5 * rng.normal(size=gradient[name].shape)
        up, down = (
            bound_of(values, replace(fit, **{name: getattr(fit, name) + s}), rough)[0]
            for s in (step, -step)
        )
        assert np.sum(step * gradient[name]) == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "matern32"])
def test_blocks_too_many_to_keep_give_the_same_answer(kernel, monkeypatch):
    values, fit = random_fit(kernel, rows=700, gaps=0.1)
    kept = bound_of(values, fit)
    for module in psi, rbf_psi:
        monkeypatch.setattr(module, "KEPT_ENTRIES", 0)
    bound, gradient = bound_of(values, fit)
    assert bound == pytest.approx(kept[0], rel=1e-12)
    for name in PARAMETERS:
        np.testing.assert_allclose(gradient[name], kept[1][name], rtol=1e-9)


@quick
@given(seed=st.integers(0, 10_000), gaps=st.sampled_from([0, 0.3]))
def test_bound_ignores_the_order_of_rows_and_columns(seed, gaps):
    values, fit = random_fit(seed=seed, gaps=gaps)
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(30), rng.permutation(5)
    moved = replace(fit, mean=fit.mean[rows], variance=fit.variance[rows])
    assert bound_of(values[rows][:, columns], moved)[0] == pytest.approx(bound_of(values, fit)[0])


@quick
@given(seed=st.integers(0, 10_000))
def test_shared_lengthscale_bound_ignores_rotation(seed):
    values, fit = random_fit(seed=seed)
    fit = replace(fit, variance=np.repeat(fit.variance[:, :1], 3, axis=1))
    turn = special_ortho_group.rvs(3, random_state=seed)
    turned = replace(fit, mean=fit.mean @ turn, inducing=fit.inducing @ turn)
    assert bound_of(values, turned)[0] == pytest.approx(bound_of(values, fit)[0])


def test_fast_exp_is_exact_to_rounding():
    x = np.random.default_rng(0).uniform(-299, 700, 10_001)
    np.testing.assert_allclose(exp_in_place(x.copy()), np.exp(x), rtol=1e-15)
    assert np.isnan(exp_in_place(np.array([np.nan]))[0])


def test_training_reaches_an_optimum_of_the_stock_bound():
    t, values, rng = curve()
    member = Member(
        values, starting_fit(values, start_latents(values, "isomap", 1, rng), "rbf", 12)
    )
    trained = member.train(500, hold=30)
    stock = stock_model(values, member.fit)
    assert trained.converged
    assert stock.elbo().numpy() == pytest.approx(trained.bound, rel=1e-6)
    assert abs(np.corrcoef(member.X_data_mean.numpy()[:, 0], t)[0, 1]) > 0.98
    gpflow.optimizers.Scipy().minimize(
        stock.training_loss, stock.trainable_variables, options={"maxiter": 50}
    )
    assert stock.elbo().numpy() < trained.bound + 0.5


def test_a_start_at_gpflows_defaults_still_finds_the_curve():
    t, values, rng = curve()
    start = starting_fit(values, start_latents(values, "isomap", 1, rng), "rbf", 12)
    start = replace(start, mean=start.mean / 100, variance=np.ones((60, 1)), noise=np.ones(1))
    assert abs(np.corrcoef(Member(values, start).train(80).fit.mean[:, 0], t)[0, 1]) > 0.98


def test_gpflows_own_optimiser_trains_a_member():
    values, fit = random_fit("rational_quadratic", gaps=0.1)
    member = Member(values, fit)
    gpflow.optimizers.Scipy().minimize(
        member.training_loss, member.trainable_variables, options={"maxiter": 20}
    )
    assert bound_of(values, member.fit)[0] > bound_of(values, fit)[0] + 50
    np.testing.assert_allclose(member.kernel(fit.mean), stock_kernel(member.fit)(fit.mean))


@pytest.mark.parametrize("dim", [1, 3])
def test_rough_psi_are_those_of_the_kernels_best_linear_fit(dim):
    _, fit = random_fit(dim=dim, rows=9)
    mean, variance, inducing = fit.mean, 4 * fit.variance, fit.inducing
    nodes, weights = gpflow.quadrature.mvhermgauss(20, dim)
    nodes, weights = np.sqrt(2) * nodes, weights / weights.sum()
    k = gpflow.kernels.RBF()(mean[:, None] + np.sqrt(variance)[:, None] * nodes, inducing).numpy()
    fitted = np.einsum("s,sq,nsm->nqm", weights, np.c_[np.ones(len(nodes)), nodes], k)
    rough = LinearisedRbfPsi(mean, variance, inducing, np.ones((9, 1))).value
    np.testing.assert_allclose(rough.one, fitted[:, 0], atol=1e-8)
    np.testing.assert_allclose(rough.two[0], np.einsum("nqm,nqk->mk", fitted, fitted), atol=1e-8)


def test_more_training_never_lowers_the_bound():
    values, fit = random_fit(rows=60, dim=1)
    trained = optimise(values + np.sin(2 * fit.mean), fit, 300, hold=30)
    again = optimise(values + np.sin(2 * fit.mean), trained.fit, 20)
    assert again.bound >= trained.bound - 1e-6 and again.iterations <= 20
