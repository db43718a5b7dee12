"""Two chains of the default `gp_mcmc` job against NumPyro's NUTS, on one core, by CPU time.

Finished runs are kept under benchmarks/out and reused; delete them to measure again.
"""

import time

import numpy as np

from benchmarks import support
from benchmarks.mcmc_support import kept, run_chains, training_data
from engplvm.mcmc.diagnostics import arviz, diagnose
from engplvm.mcmc.problem import pose
from engplvm.mcmc.process import make_process

# NUTS's warm-up iterations and CPU seconds. On pima, 10 minutes do not see it through even 100
# iterations of its usual warm-up, so there it gets a good start and a cap on its trajectories.
NUTS = {"spect_train": (300, 30), "ionosphere": (300, 420), "pima": (15, 540)}


def run_nuts(data, warmup, seconds):
    problem = pose(data)
    given = {"inputs": problem.inputs, "signs": problem.signs(1)}
    if warmup < 100:
        given["start"] = make_process(**given, likelihood="logistic").typical_parameters()
    return support.run_peer("nuts", **given, warmup=warmup, seconds=seconds, seed=0)


def run_default(data):
    started = time.process_time()
    draws = run_chains(data, chains=2)["model"]["draws"]["parameters"][:, 0]
    return {"draws": draws, "seconds": time.process_time() - started}


def measure(draws, seconds):
    """For draws [chains, S, parameters]."""
    each = np.moveaxis(draws, -1, 0)
    ess, r_hat = np.array([diagnose(one) for one in each]).T
    errors = np.array([np.squeeze(arviz.mcse(one)) for one in each])
    rate = ess.min() / seconds
    cells = [f"{seconds:.0f}", each[0].size, f"{ess.min():.0f}", f"{rate:.3g}"]
    cells += [f"{r_hat.max():.3f}", f"{each[0].mean():.2f} ± {each[0].std():.2f}"]
    return cells, rate, each.mean(axis=(1, 2)), errors


def main():
    options = support.parser(__doc__).parse_args()
    runs, comparisons = [], []
    for name in ["spect_train"] if options.quick else NUTS:
        data, (warmup, seconds) = training_data(options.inputs, name), NUTS[name]
        nuts = kept(f"nuts_{name}_{seconds}s", run_nuts, data, warmup, seconds)
        ours = kept(f"mcmc_default_{name}", run_default, data)
        their_cells, their_rate, their_means, their_errors = measure(
            nuts["draws"][None], nuts["seconds"]
        )
        cells, rate, means, errors = measure(ours["draws"], ours["seconds"])
        runs += [[name, "default", *cells], [name, "NUTS", *their_cells]]
        scores = (means - their_means) / np.hypot(errors, their_errors)
        agreement = [f"{np.sqrt(np.mean(scores**2)):.2f}", f"{np.abs(scores).max():.2f}"]
        comparisons.append([name, f"{rate / their_rate:.1f}", len(scores), *agreement])

    header = ["table", "sampler", "CPU s", "draws", "min ESS", "min ESS/s", "max R-hat", "log σ"]
    support.print_table(header, runs)
    print("z is the gap between two posterior means, over its Monte Carlo standard error.\n")
    header = ["table", "ESS/s over NUTS's", "parameters", "rms z", "largest z"]
    support.print_table(header, comparisons)


if __name__ == "__main__":
    main()
