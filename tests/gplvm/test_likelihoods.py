"""Each column's likelihood, against quadrature, SciPy's distributions and stock GPflow."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from engplvm.data import ColumnKind
from engplvm.gplvm.cells import WILD_SCALE, Cells
from engplvm.gplvm.coding import Coding
from engplvm.gplvm.coding_fit import fit_coding
from engplvm.gplvm.likelihoods import LIKELIHOODS
from engplvm.gplvm.member.framework import gpflow
from engplvm.runtime import records

RNG = np.random.default_rng(0)
Z = RNG.normal(size=600)
COLUMNS = {
    "plain": ("continuous", Z),
    "skewed left": ("continuous", 5 - np.exp(Z)),
    "two humps": ("continuous", Z + 9 * (RNG.random(600) < 0.4)),
    "cut off at both ends": ("continuous", Z.clip(-1, 0.8)),
    "lognormal": ("positive", np.exp(Z)),
    "heights": ("positive", 170 + 10 * Z),
    "heap at zero": ("positive", np.exp(Z) * (Z > -0.2)),
    "sparse counts": ("count", RNG.poisson(np.exp(Z - 1))),
    "large counts": ("count", RNG.poisson(30 * np.exp(Z / 2))),
    "binary": ("binary", Z > 0.6),
    "ratings": ("ordinal", np.digitize(Z, [-1, 0, 0.3, 2]) + 1),
    "categories": ("categorical", RNG.choice([3, 1, 8, 5], 600, p=[0.1, 0.5, 0.15, 0.25])),
}


def coding_of(name):
    kind, values = COLUMNS[name]
    others = np.random.default_rng(1).normal(size=(600, 2))
    table = np.c_[values, others].astype(float)
    coding = fit_coding(table, [ColumnKind(kind), ColumnKind(), ColumnKind()])
    stored = Coding(coding.likelihoods[:1], coding.constants[:1])
    return records.read(records.dumps(stored), Coding)


def density(coding, values, mean=0.4, variance=0.5):
    rows = np.asarray(values, float).reshape(-1, 1)
    log_density = coding.cells(rows).tilt(mean, variance).log_density.sum(axis=1)
    return np.exp(log_density + coding.log_jacobian(rows))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_density_sums_or_integrates_to_1(name):
    coding = coding_of(name)
    [likelihood] = coding.likelihoods
    if likelihood.possible or likelihood.type == "count":
        total = density(coding, likelihood.possible or np.arange(300_000)).sum()
    else:
        heaps = [heap.value for heap in (likelihood.floor, likelihood.ceiling) if heap]
        grid = np.unique(likelihood.value_at(np.linspace(-25, 25, 200_001)[:, None]))
        grid = grid[~np.isin(grid, heaps)]
        total = density(coding, (grid[1:] + grid[:-1]) / 2) @ np.diff(grid)
        total += density(coding, heaps).sum() if heaps else 0
    assert total == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("name", COLUMNS)
def test_decoded_values_are_possible_and_lie_in_their_own_cells(name):
    coding, (kind, seen) = coding_of(name), COLUMNS[name]
    z = np.random.default_rng(2).normal(size=(2000, len(coding.owners))) * 1.5
    values = coding.values_at(z)
    cells = coding.cells(values)
    assert np.all(((cells.low - 1e-6 <= z) & (z <= cells.high + 1e-6))[cells.present])
    if kind in ("binary", "ordinal", "categorical"):
        assert set(values.ravel()) == set(seen)
    elif kind != "continuous":
        assert (values.min() >= 0 and (values.min() > 0) == (seen.min() > 0)) or kind == "count"
    assert kind != "count" or np.all((values == np.round(values)) & (values >= 0))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_standard_channel_gives_back_the_columns_own_spread(name):
    coding = coding_of(name)
    drawn = coding.values_at(np.random.default_rng(3).normal(size=(5000, len(coding.owners))))
    assert stats.ks_2samp(drawn.ravel(), COLUMNS[name][1].astype(float)).statistic < 0.07


@pytest.mark.parametrize("wild", [0, 0.02])
@pytest.mark.parametrize(
    ("low", "high"), [(-np.inf, -2.0), (0.3, 0.9), (-0.5, 4.0), (2.5, np.inf), (1.0, 1.0001)]
)
def test_an_interval_agrees_with_quadrature(low, high, wild):
    def mass(mean, power=0):
        def noise(z):
            heavy = stats.t.pdf(z, 2, mean, 0.7 * WILD_SCALE)
            return ((1 - wild) * stats.norm.pdf(z, mean, 0.7) + wild * heavy) * (z - mean) ** power

        return quad(noise, low, high, epsabs=0)[0]

    tilted = Cells(np.array([[low]]), np.array([[high]]), np.array([wild])).tilt(0.2, 0.49)
    assert tilted.log_density.item() == pytest.approx(np.log(mass(0.2)), abs=2e-3)
    if not wild:
        first, second = (mass(0.2, power) / mass(0.2) for power in (1, 2))
        assert tilted.slope.item() == pytest.approx(first / 0.49, abs=2e-3)
        assert tilted.spread.item() == pytest.approx(second / 0.49, abs=2e-3)
        curvature = (1 - (second - first**2) / 0.49) / 0.49
        assert tilted.curvature.item() == pytest.approx(curvature, abs=2e-3)


def test_a_bad_cell_pulls_less_than_a_merely_large_one():
    z = np.array([[2.0], [30.0], [1e9]])
    tilted = Cells(z, z, np.array([0.02])).tilt(0.0, 1.0)
    expected = 0.98 * stats.norm.pdf(z) + 0.02 * stats.t.pdf(z, 2, scale=WILD_SCALE)
    np.testing.assert_allclose(tilted.log_density, np.log(expected), rtol=1e-6)
    assert np.all(np.diff(tilted.slope.ravel()) < 0)


@pytest.mark.parametrize("name", ["plain", "binary", "ratings"])
def test_expectations_agree_with_stock_gpflow(name):
    coding, values = coding_of(name), COLUMNS[name][1][:40, None].astype(float)
    [likelihood], cells = coding.likelihoods, coding.cells(values)
    if name == "plain":
        stock, given = gpflow.likelihoods.Gaussian(1.0), cells.low
        cells = Cells(cells.low, cells.high, np.zeros(1))
    else:
        stock = gpflow.likelihoods.Ordinal(np.array([-9, *likelihood.thresholds, 9]))
        given = np.searchsorted(likelihood.levels, values) + 1.0
    # Near the cells' own places, as GPflow never lets a probability fall under 0.001.
    mean, variance = 0.7 * cells.scores(), np.full((40, 1), 0.1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    at_nodes = [cells.tilt(mean + 0.1**0.5 * node, 1.0).log_density[:, 0] for node in nodes]
    expected = stock.variational_expectations(mean, mean, variance, given)
    np.testing.assert_allclose(weights @ at_nodes / weights.sum(), expected, atol=4e-3)


@pytest.mark.parametrize(("name", "warped"), [("lognormal", True), ("heights", False)])
def test_only_a_lopsided_column_is_warped(name, warped):
    values = COLUMNS[name][1]
    scores = coding_of(name).scores(values[:, None])[:, 0]
    assert np.corrcoef(scores, Z)[0, 1] > 0.995
    assert (np.corrcoef(scores, values)[0, 1] < 0.9999) == warped


def test_a_column_that_its_latents_bend_is_left_alone():
    rng = np.random.default_rng(4)
    table = np.c_[np.tanh(2 * Z + 1.5), Z, np.sin(2 * Z), np.cos(Z)] + 0.1 * rng.normal(
        size=(600, 4)
    )
    assert fit_coding(table, [ColumnKind()] * 4).likelihoods[0].affine


def test_the_likelihood_that_the_docs_add_serves_a_whole_job(monkeypatch):
    from engplvm import EnsembleGPLVM

    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    module = {"__name__": __name__}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], module)
    monkeypatch.setitem(LIKELIHOODS, "share", module["Share"])
    rng = np.random.default_rng(5)
    shares = stats.logistic.cdf(4 * Z[:80, None] + 0.5 * rng.normal(size=(80, 4)))
    types = {f"column_{number}": "share" for number in range(1, 5)}
    model = EnsembleGPLVM(dims=[1], kernels=["rbf"], starts=1, iterations=30, column_types=types)
    gappy = np.where(np.arange(4) == 0, np.nan, shares)
    answers = model.fit(shares).answers(gappy)
    assert np.all((answers.values_low[:, 0] > 0) & (answers.values_high[:, 0] < 1))
    assert np.corrcoef(answers.values[:, 0], shares[:, 0])[0, 1] > 0.95
