"""Figures 1, 3 and 4 of Ajirak, Liu and Djurić, and their comparison with ARD, redrawn."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks import cases
from benchmarks.jobs import fit_ensemble
from benchmarks.support import OUT, print_table, run_peer

KERNELS = ["rbf", "matern52", "matern32", "exponential"]
DIMS = [1, 2, 3, 4]


def one_dim_from_three_starts(seed):
    rng, truth = np.random.default_rng(seed), np.linspace(0, 1, 100)
    values = cases.gp_columns(rng, truth[:, None], "rbf", 0.1, 10)
    values += 0.1 * rng.normal(size=values.shape)
    figure = Figure((9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(truth, values, linewidth=0.8)
    left.set(xlabel="true latent", ylabel="the 10 columns")
    for start in "pca", "isomap", "random":
        _, model = fit_ensemble(values, dims=[1], kernels=["rbf"], starts=[start])
        right.plot(truth, model.embedding().latent[:, 0], ".", label=f"{start} start")
    right.set(xlabel="true latent", ylabel="posterior mean")
    right.legend()
    figure.savefig(OUT / "figure_1.png", dpi=130)


def evidence_and_arriving_rows(seed):
    values = cases.manifold(cases.PAPER, seed, rows=400)
    result, model = fit_ensemble(values[:200], dims=DIMS, kernels=KERNELS)
    cells, figure = result["cells"], Figure((5, 3.5), layout="constrained")
    axes = figure.subplots()
    for kernel in KERNELS:
        evidence = [cell["log_evidence"] for cell in cells if cell["kernel"] == kernel]
        axes.plot(DIMS, evidence, "o-", label=kernel)
    axes.set(xlabel="dim (true: 3, RBF)", ylabel="log evidence", xticks=DIMS)
    axes.legend()
    figure.savefig(OUT / "figure_3.png", dpi=130)

    totals = model.log_likelihoods(values[200:]).cumsum(axis=0)
    figure = Figure((5, 3.5), layout="constrained")
    axes = figure.subplots()
    for cell, total in zip(cells, totals.T, strict=True):
        if cell["kernel"] == "rbf":
            axes.plot(total - totals[:, 0], label=f"dim {cell['dim']}")
    axes.set(xlabel="new rows seen", ylabel="cumulative log likelihood, less that of dim 1")
    axes.legend()
    figure.savefig(OUT / "figure_4.png", dpi=130)


def comparison_with_ard(seed):
    values = cases.manifold(cases.KERNEL[2], seed)
    posterior = fit_ensemble(values, dims=DIMS, kernels=KERNELS)[0]["dimension_posterior"]
    ard = run_peer("gpy_ard", values=values, dims=DIMS)
    print("The exponential kernel at dim 2:\n")
    print_table(
        ["Dim", "Our posterior", "GPy's ARD lengthscales"],
        [[dim, f"{posterior[str(dim)]:.3f}", ard[str(dim)].round(1)] for dim in DIMS],
    )


def draw_figures(seed):
    one_dim_from_three_starts(seed)
    evidence_and_arriving_rows(seed)
    comparison_with_ard(seed)
    print("Figures 1, 3 and 4 are in benchmarks/out.")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    draw_figures(seed=4000)
