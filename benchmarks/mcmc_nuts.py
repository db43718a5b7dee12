"""The default `gp_mcmc` job against NumPyro's NUTS, on one core, by CPU time.

Finished runs are kept under benchmarks/out and reused; delete them to measure again.
"""

import time

import numpy as np

from benchmarks import support
from benchmarks.mcmc_support import kept, run_chains, splits, training_data
from engplvm.mcmc.diagnostics import MAX_R_HAT, MIN_ESS, diagnose, load_arviz
from engplvm.mcmc.problem import Assumptions, pose

NUTS_WARMUP = 300
SEED = 41  # of the splits and of both samplers


def run_nuts(data, seconds):
    problem = pose(data)
    scales = np.exp(problem.process(1, Assumptions()).hyperprior.centres[1:])
    given = {"inputs": problem.inputs, "signs": problem.signs(1), "scales": scales}
    return support.run_peer("nuts", **given, warmup=NUTS_WARMUP, seconds=seconds, seed=SEED)


def run_default(data):
    run_chains(data, chains=1, warmup=2, draws=10)  # loads the compiled loops and ArviZ
    started = time.process_time()
    draws = run_chains(data, seed=SEED)["model"]["draws"]["parameters"][:, 0]
    return {"draws": draws, "seconds": time.process_time() - started}


def measure(draws, seconds):
    """For draws [chains, S, parameters]. A run that has not converged has no rate."""
    each = np.moveaxis(draws, -1, 0)
    ess, r_hat = np.array([diagnose(one) for one in each]).T
    errors = np.array([np.squeeze(load_arviz().mcse(one)) for one in each])
    rate = ess.min() / seconds
    cells = [f"{seconds:.0f}", each[0].size, f"{ess.min():.0f}", f"{rate:.3g}"]
    cells += [f"{r_hat.max():.3f}", f"{each[0].mean():.2f} ± {each[0].std():.2f}"]
    rate = rate if ess.min() >= MIN_ESS and r_hat.max() < MAX_R_HAT else np.nan
    return cells, rate, each.mean(axis=(1, 2)), errors


def main():
    options = support.parser(__doc__)
    options.add_argument("--seconds", type=int, default=60, help="NUTS's CPU time on each table")
    options = options.parse_args()
    tables = {"spect_train": training_data(options.inputs, "spect_train")}
    others = splits(options.inputs, [] if options.quick else ["ionosphere", "pima"], SEED)
    tables |= {f"{name}_{len(data.values)}": data for name, (data, _) in others.items()}
    runs, comparisons = [], []
    for name, data in tables.items():
        nuts = kept(f"nuts_scaled_{name}_{options.seconds}s", run_nuts, data, options.seconds)
        ours = kept(f"mcmc_scaled_{name}", run_default, data)
        their_cells, their_rate, their_means, their_errors = measure(
            nuts["draws"][None], nuts["seconds"]
        )
        cells, rate, means, errors = measure(ours["draws"], ours["seconds"])
        runs += [[name, "default", *cells], [name, "NUTS", *their_cells]]
        scores = (means - their_means) / np.hypot(errors, their_errors)
        agreement = [f"{np.sqrt(np.mean(scores**2)):.2f}", f"{np.abs(scores).max():.2f}"]
        ratio = "not converged" if np.isnan(rate / their_rate) else f"{rate / their_rate:.1f}"
        comparisons.append([name, ratio, len(scores), *agreement])

    header = ["table", "sampler", "CPU s", "draws", "min ESS", "min ESS/s", "max R-hat", "log σ"]
    support.print_table(header, runs)
    print("z is the gap between two posterior means, over its Monte Carlo standard error.\n")
    header = ["table", "ESS/s over NUTS's", "parameters", "rms z", "largest z"]
    support.print_table(header, comparisons)


if __name__ == "__main__":
    main()
