"""The dim of tables that are made as real ones are: skewed, discrete, derived or closed."""

import numpy as np
import pytest
from scipy.special import softmax

from engplvm.ensemble import policy
from engplvm.ensemble.prepare import prepare_table
from tests.ensemble.searches import codes, data_of, remembering, run, sheet

QUICK = {"kernels": ["rbf", "linear"], "iterations": 120}
RNG = np.random.default_rng(7)
PLANE = sheet(2, rows=160, columns=12, noise=0.25, seed=3)


def factors(rows, strengths, columns, seed=0):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(columns, len(strengths))))[0] * np.sqrt(strengths)
    return rng.normal(size=(rows, len(strengths))) @ axes.T + rng.normal(size=(rows, columns))


@pytest.mark.parametrize(
    "values",
    [
        np.exp(2 * PLANE),
        RNG.poisson(np.exp(1 + 1.5 * PLANE)),
        np.digitize(PLANE, [-0.6, 0, 0.6]),
        PLANE + 8 * (RNG.random(PLANE.shape) < 0.01),
        softmax(PLANE, axis=1),
    ],
    ids=["skewed", "counts", "ratings", "bad cells", "shares"],
)
def test_the_noise_of_a_column_earns_no_dim(values):
    assert run(values, repeats=4, **QUICK)["best"]["dim"] == 2


def test_clusters_are_not_threaded_on_one_axis():
    rng = np.random.default_rng(0)
    values = 1.5 * rng.normal(size=(5, 30))[np.arange(200) % 5] + rng.normal(size=(200, 30))
    result = run(values, **QUICK)
    assert result["best"] == {"dim": 4, "kernel": "linear"}
    assert "5 separate clusters" in result["summary"]


@pytest.mark.parametrize(("columns", "cuts"), [(5, [0]), (2, [-1, -0.3, 0.3, 1])])
def test_the_grid_of_a_few_coarse_columns_is_not_taken_for_clusters(columns, cuts):
    answers = np.digitize(factors(500, [columns], columns), cuts)
    assert run(answers, kernels=["linear"], repeats=1)["shape"] != "clusters"


def test_a_table_in_its_own_large_units_keeps_its_dim():
    values = 12 * factors(300, [12, 8], 10)
    assert run(values, kernels=["linear"], scaling="none", repeats=2)["best"]["dim"] == 2


def test_linear_cells_climb_past_the_curved_ladder_and_name_their_own_top(monkeypatch):
    values = factors(200, [20] * 7, 16)
    monkeypatch.setattr(policy, "CURVED_LADDER", ((1, 2),))
    assert run(values, kernels=["linear"], repeats=1)["best"]["dim"] == 7
    monkeypatch.setattr(policy, "LINEAR_LADDER", (3, 5))
    assert "at least 5 dimensions" in run(values, kernels=["linear"], repeats=1)["summary"]


def test_independent_columns_of_any_type_have_dim_0():
    rng, size = np.random.default_rng(0), (200, 2)
    amounts = rng.lognormal(size=size), rng.gamma(2, size=size) * (rng.random(size) < 0.5)
    levels = rng.poisson(2, size), rng.integers(1, 6, size), rng.random(size) < 0.3
    result = run(np.hstack([*amounts, *levels]), **QUICK)
    assert (result["best"]["dim"], result["shape"]) == (0, "noise")


def test_derived_columns_are_named_and_earn_no_dim():
    values = 5 + PLANE
    derived = 2.54 * values[:, 0], values[:, 1:4].sum(axis=1), values[:, 4] / values[:, 5]
    result = run(np.column_stack([values, *derived]).round(4), **QUICK)
    assert result["best"]["dim"] == 2 and "derived_columns" in codes(result)
    assert result["derived_columns"] == [
        {"name": "c12", "from": ["c0"], "relation": "rescaling"},
        {"name": "c13", "from": ["c1", "c2", "c3"], "relation": "sum"},
        {"name": "c14", "from": ["c4", "c5"], "relation": "product"},
    ]


def test_faint_axes_show_in_a_long_table_and_are_told_from_the_main_ones():
    result = run(factors(8000, [12, 8, 0.5], 20), kernels=["linear"])
    assert (result["best"]["dim"], result["main_dims"]) == (3, 2)
    assert "2 main dimensions, and 1 faint one" in result["summary"]


def test_yes_or_no_items_of_every_difficulty_earn_no_further_dim():
    answers = factors(1500, [25, 15], 24) > np.linspace(-2, 2, 24)
    assert run(answers, kernels=["linear"])["best"]["dim"] == 2


def test_columns_that_cannot_be_reduced_are_not_called_noise():
    rng = np.random.default_rng(0)
    result = run(rng.normal(size=(3000, 5)) @ rng.normal(size=(5, 5)), kernels=["linear"])
    assert result["shape"] == "irreducible" and "depend on each other" in result["summary"]


def test_a_sphere_that_no_column_predicts_is_found_by_its_neighbours():
    points = np.random.default_rng(0).normal(size=(600, 6))
    result = run(points / np.linalg.norm(points, axis=1, keepdims=True), iterations=20)
    assert result["best"]["dim"] == 5
    assert result["members"][result["best_member"]]["status"] != "collapsed"


def test_a_noisy_roll_is_not_taken_for_the_space_that_it_curls_in():
    rng = np.random.default_rng(0)
    turn, height = rng.uniform(0, 1.7 * np.pi, 300), rng.uniform(-1.2, 1.2, 300)
    basis = np.linalg.qr(rng.normal(size=(20, 3)))[0].T
    values = np.c_[np.cos(turn), np.sin(turn), height] @ basis + 0.04 * rng.normal(size=(300, 20))
    assert run(values, kernels=["linear"], iterations=40)["best"]["dim"] == 2


def test_a_doubtful_answer_is_given_as_a_range():
    values, fields = factors(60, [9, 1.6], 8), {"kernels": ["linear"], "dims": [1, 2], "repeats": 4}
    chances = run(values, **fields)["dimension_posterior"]
    evened = run(values, dim_prior={dim: 1 / chance for dim, chance in chances.items()}, **fields)
    assert (
        "1 or 2 dimensions" in evened["summary"] and "is likeliest, with 50%" in evened["summary"]
    )


def test_more_repeats_reuse_the_first_and_are_counted():
    done = {}
    fields = {"dims": [1, 2, 3], "kernels": ["linear"], "run_task": remembering(done)}
    run(PLANE, repeats=2, **fields)
    before = set(done)
    assert run(PLANE, repeats=6, **fields)["repeats"] == 6
    assert len(set(done) - before) == 8  # linear cells are tested twice a repeat


def test_the_highest_dim_of_all_is_not_told_to_go_higher():
    result = run(factors(300, np.full(60, 400), 90), dims=[30, 50], kernels=["linear"])
    [message] = (each["message"] for each in result["warnings"] if each["code"] == "dim_at_edge")
    assert "at least 50" in result["summary"] and "Widen" not in message


def test_one_dim_alone_gets_no_probability():
    result = run(PLANE, dims=[2], kernels=["rbf"], starts=1, iterations=20)
    assert "%" not in result["summary"] and result["dimension_profile"] == []


def test_a_small_far_group_is_kept_where_lone_rows_are_strays():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 8))
    values[:12] += 12
    values[12:15] = 15 * rng.choice([-1, 1], (3, 8))
    assert prepare_table(data_of(values), "standard", [], True, 0).strays.tolist() == [12, 13, 14]
