"""The four tables of the poster on MCMC for GP models, and MCMC's predictions against EP's.

Finished entries are kept under benchmarks/out and reused; delete them to measure again.
"""

import math
import time

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.metrics import log_loss

from benchmarks import support
from benchmarks.mcmc_support import kept, run_chains, splits, training_data
from benchmarks.public_tables import available
from engplvm import jobs
from engplvm.mcmc.chain import Chain
from engplvm.mcmc.diagnostics import diagnose
from engplvm.mcmc.ep import fit_ep_at_map
from engplvm.mcmc.hyperprior import Hyperprior
from engplvm.mcmc.latents import LatentUpdate
from engplvm.mcmc.links import LINKS
from engplvm.mcmc.parameters import PARAMETER_MOVES, Ancillary, Sufficient
from engplvm.mcmc.problem import Assumptions, pose
from engplvm.mcmc.process import Process
from engplvm.mcmc.step_sizes import StepSizes
from engplvm.specs.mcmc import McmcSpec

WARMUP, DRAWS, UNRESOLVED = 5000, 20_000, 20
POSTER = Assumptions(hyperprior="poster")
TITLES = {
    1: "latents given the parameters",
    2: "SA: parameters given the latents",
    3: "AA: parameters given the whitened latents",
    4: "schemes on real tables",
}
CASES = {1: (2, 10), 2: (2, 10), 3: (2, 10), 4: ("pima", "wisconsin", "spect_train", "ionosphere")}
PUBLISHED = {  # the minimum ESS in 20,000 draws, case by case
    1: {
        "mh_v1": (22, 8),
        "mh_v2": (67, 30),
        "smmala": (457, 48),
        "elliptical_slice": (104, 50),
        "hmc_v1": (1352, 2962),
        "hmc_v2": (1566, 2995),
    },
    2: {"mh": (2124, 77), "hmc": (12556, 293), "smmala": (10241, 47)},
    3: {"mh": (512, 56), "hmc": (2666, 223), "smmala": (6877, 47)},
    4: {
        "aa": (34, 42, 99, 12),
        "asis": (35, 47, 215, 24),
        "khr": (153, 20, 101, 2),
        "sa": (5, 7, 97, 11),
        "surr": (76, 25, 84, 9),
        "default": ("-",) * 4,
    },
}


def simulated_chain(table, name, columns, rng):
    """One of tables 1 to 3, on 400 rows, from the values that made the data."""
    truth = np.random.default_rng(columns)
    inputs, hyperprior = truth.random((400, columns)), Hyperprior.poster(columns)
    process = Process(inputs, np.arange(400), None, LINKS["logistic"], hyperprior)
    prior = process.prior(np.r_[2, truth.uniform(-3, -1, columns)])
    whitened = truth.normal(size=400)
    latents = prior.factor @ whitened
    process.signs = np.where(truth.random(400) < expit(latents), 1.0, -1.0)
    steps = StepSizes()
    if table == 1:
        update = LatentUpdate(name, process, prior)
        point = update.start(latents)
    elif table == 2:
        point = Sufficient(process, prior, latents)
    else:
        point = Ancillary(process, prior, whitened)

    def step(iteration, warmup):
        nonlocal point
        steps.schedule(iteration, warmup)
        if table == 1:
            point = update(point, steps, rng)
            return point.latents
        point = steps.apply("parameters", PARAMETER_MOVES[name], point, rng)
        if table == 2:
            point = point.with_new_variance(rng)
        return point.position

    return process, step


def real_chain(name, data, rng):
    process = pose(data).process(1, POSTER)
    spec = McmcSpec(scheme=None if name == "default" else name)
    chain = Chain(process, spec.chosen_scheme(), WARMUP, rng)

    def step(_iteration, warmup):
        chain.warmup = warmup
        chain.step()
        return chain.sampler.parameters

    return process, step


@np.errstate(all="ignore")
def run_entry(table, name, case, options):
    """One chain. Warm-up ends at 5,000 iterations or a fifth of the cap, whichever is first."""
    started, rng = time.process_time(), np.random.default_rng(0)
    if table == 4:
        process, step = real_chain(name, training_data(options.inputs, case), rng)
    else:
        process, step = simulated_chain(table, name, case, rng)
    draws, warmup = [], WARMUP
    while len(draws) < warmup + DRAWS and (spent := time.process_time() - started) < options.cap:
        if len(draws) < warmup:
            warmup = min(WARMUP, math.ceil((len(draws) + 1) * options.cap / 5 / spent))
            warmup = max(warmup, len(draws))
        draws.append(step(len(draws), warmup))
    seconds, after = time.process_time() - started, np.array(draws)[warmup:]
    ess, r_hat = np.array([diagnose(one[None]) for one in after.T]).T
    figures = {"ess": ess.min(), "r_hat": r_hat.max(), "cubic": process.cubic.count / len(draws)}
    return figures | {"draws": len(after), "seconds": seconds}


def print_entries(table, options):
    rows = []
    for place, case in enumerate(CASES[table]):
        if table == 4 and not available(options.inputs, [case]):
            continue
        for name, published in PUBLISHED[table].items():
            key = f"mcmc_poster_{table}_{name}_{case}_{options.cap:g}s"
            entry = kept(key, run_entry, table, name, case, options)
            ess, scaled, rate = entry["ess"], "unresolved", "unresolved"
            if ess >= UNRESOLVED:
                scaled = f"{ess * DRAWS / entry['draws']:.0f}"
                rate = f"{ess / entry['seconds']:.3g}"
            row = [case, name, published[place], scaled, f"{ess:.0f}", entry["draws"], rate]
            rows.append([*row, f"{entry['r_hat']:.2f}", f"{entry['cubic']:.2g}"])
    print(f"Table {table}, {TITLES[table]}. One chain an entry, capped at {options.cap:g} CPU s.\n")
    header = ["data" if table == 4 else "d", "sampler", "poster's ESS", "ESS in 20,000", "ESS"]
    support.print_table([*header, "draws", "ESS/s", "R-hat", "O(n³) an iteration"], rows)


def predict_both(data, test):
    problem = pose(data)
    ep, values = fit_ep_at_map(problem.process(1, POSTER)), test.values[:]
    mcmc = jobs.open_model(run_chains(data, chains=2, hyperprior="poster")).predict(values)
    return {"ep": ep.predict(problem.encoding.apply(values)), "mcmc": mcmc.probabilities[:, 1]}


def plot_against_ep(inputs):
    pairs = splits(inputs, ["spect_test", "ionosphere", "pima"])
    figure, rows = Figure(figsize=(11, 3.8), layout="constrained"), []
    for axes, (name, (data, test)) in zip(figure.subplots(1, 3), pairs.items(), strict=False):
        both = kept(f"mcmc_ep_{name}", predict_both, data, test)
        axes.plot([0, 1], [0, 1], color="grey", linewidth=1)
        axes.scatter(both["ep"], both["mcmc"], s=8, alpha=0.6)
        title = f"{name}, {len(data.values)} training rows"
        axes.set(title=title, xlabel="EP at the MAP", ylabel="MCMC", aspect="equal")
        gap = np.abs(both["ep"] - both["mcmc"])
        losses = [log_loss(test.labels, both[method]) for method in ("mcmc", "ep")]
        rows.append([title, *(f"{value:.3f}" for value in (gap.mean(), gap.max(), *losses))])
    figure.suptitle("Predictive probabilities of held-out rows")
    figure.savefig(path := support.OUT / "mcmc_against_ep.png", dpi=120)
    support.print_table(["data", "mean gap", "largest gap", "MCMC log loss", "EP log loss"], rows)
    print(f"Drew {path}")


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--cap", type=float, default=120, help="CPU seconds an entry")
    parser.add_argument("--tables", type=int, nargs="*", choices=TITLES, default=list(TITLES))
    options = parser.parse_args()
    options.cap = 1 if options.quick else options.cap
    print(f"ESS is the minimum over variables. One under {UNRESOLVED} is marked unresolved.\n")
    for table in options.tables:
        print_entries(table, options)
    plot_against_ep(options.inputs)


if __name__ == "__main__":
    main()
