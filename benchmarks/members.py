"""One member against GPflow and GPy: CPU time on one thread, from one start to one bound."""

import json
import sys
import time

import numpy as np
import pandas as pd
from sklearn import datasets
from threadpoolctl import threadpool_limits

from benchmarks.generated import gplvm_table
from benchmarks.support import OUT, load_table, parser, print_table, run_peer
from engplvm.gplvm.bound import bound_and_gradient, observe
from engplvm.gplvm.fit import PARAMETERS
from engplvm.gplvm.member import Member
from engplvm.gplvm.starts import start_latents, starting_fit
from engplvm.scaling import fit_scaling

DEVELOPED_ON = {  # dim, inducing points
    "generated_200": (4, 30),
    "ionosphere": (8, 30),
    "guo_qpcr": (5, 30),
    "pima": (5, 30),
    "oil_train": (10, 50),
    "generated_5000": (5, 40),
}
UNSEEN = {
    "generated_300": (6, 40),
    "digits": (8, 40),
    "breast_cancer": (6, 30),
    "raisin": (4, 30),
    "red_wine": (6, 40),
}
TABLES = DEVELOPED_ON | UNSEEN
BUDGETS = np.unique(np.geomspace(20, 2000, 28).astype(int)).tolist()
OIL_FIT = OUT / "oil_fit.json"


def table_named(inputs, name):
    found = inputs / "data" / "as_found"
    tables = {
        "generated_200": lambda: gplvm_table(200, 10, 3, seed=7)[0],
        "generated_5000": lambda: gplvm_table(5000, 10, 3, seed=7)[0],
        "generated_300": lambda: gplvm_table(300, 20, 4, seed=8)[0],
        "digits": lambda: datasets.load_digits().data[:500],
        "breast_cancer": lambda: datasets.load_breast_cancer().data,
        "raisin": lambda: pd.read_excel(found / "Raisin_Dataset.xlsx", engine="calamine").iloc[
            :, :-1
        ],
        "red_wine": lambda: pd.read_csv(found / "winequality-red.csv", sep=";").iloc[:, :-1],
    }
    return np.asarray(tables[name](), float) if name in tables else load_table(inputs, name)[0]


def table_and_start(inputs, name):
    (dim, inducing_points), values = TABLES[name], table_named(inputs, name)
    values = fit_scaling(values, "none" if name == "oil_train" else "standard").apply(values)
    latents = start_latents(values, "pca", dim, np.random.default_rng(0))
    return values, starting_fit(values, latents, "rbf", inducing_points, per_axis=True)


def stock_bound(values, fit):
    from benchmarks.peers.bgplvm_gpflow import stock_model

    return float(stock_model(values, fit).elbo())


def peer_fits(name, values, start, iterations, resume):
    given = {part: getattr(start, part) for part in PARAMETERS}
    fits = {}
    for peer, options in {"gpflow": {"python": sys.executable}, "gpy": {}}.items():
        saved = OUT / f"members_{name}_{peer}_{iterations}.npz"
        if not (resume and saved.exists()):
            fit = run_peer(
                f"bgplvm_{peer}", values=values, iterations=iterations, **given, **options
            )
            np.savez(saved, **fit)
        fits[peer] = dict(np.load(saved))
        fits[peer]["bound"] = stock_bound(values, fits[peer])
    return fits


def seconds_to(values, start, target):
    """Of the shortest budget whose fit, trained from the start, reaches the target."""
    for budget in BUDGETS:
        began = time.process_time()
        trained = Member(values, start).train(budget)
        seconds = time.process_time() - began
        if trained.bound > target - 1 and stock_bound(values, vars(trained.fit)) >= target:
            return seconds
        if trained.iterations < budget / 2:
            break
    return np.inf


def step_seconds(values, start):
    observed, seconds = observe(values, start), []
    for _ in range(15):
        began = time.process_time()
        bound_and_gradient(observed, start, None)
        seconds.append(time.process_time() - began)
    return np.median(seconds)


@threadpool_limits.wrap(1)
def run(inputs, quick=False, resume=False, names=TABLES):
    rows, ratios = [], {}
    for name in ["oil_train"] if quick else names:
        values, start = table_and_start(inputs, name)
        iterations = 50 if quick else 2000 if len(values) <= 2000 else 500
        peers = peer_fits(name, values, start, iterations, resume)
        if name == "oil_train":
            OIL_FIT.write_text(json.dumps(float(peers["gpflow"]["seconds"])))
        Member(values, start).train(3)  # loads the compiled loops, as an import would
        sound = [fit for fit in peers.values() if np.isfinite(fit["bound"])]
        faster = min(sound, key=lambda fit: fit["seconds"])
        better = max(sound, key=lambda fit: fit["bound"])
        ours = seconds_to(values, start, faster["bound"])
        to_better = ours if better is faster else seconds_to(values, start, better["bound"])
        step = min(fit["step"] for fit in peers.values()) / step_seconds(values, start)
        ratios[name] = faster["seconds"] / ours
        rows.append(
            [
                f"{name} ({len(values)}, {values.shape[1]}, {start.dim}, {len(start.inducing)})",
                *(f"{fit['bound']:.0f} in {fit['seconds']:.1f} s" for fit in peers.values()),
                f"{ours:.2f} s",
                f"{ratios[name]:.0f}x",
                f"{better['seconds'] / to_better:.0f}x",
                f"{step:.1f}x",
            ]
        )
        print(*rows[-1], file=sys.stderr)
    header = ["Table (N, D, Q, M)", "GPflow", "GPy", "Ours, to the faster's bound", "Sooner"]
    print_table([*header, "Sooner to the better's", "One gradient"], rows)
    for title, group in {"Developed on": DEVELOPED_ON, "Unseen": UNSEEN, "All": TABLES}.items():
        if found := [ratios[name] for name in group if name in ratios]:
            print(f"{title}: a geometric mean of {np.prod(found) ** (1 / len(found)):.0f}x")


def main():
    options = parser(__doc__)
    options.add_argument("--resume", action="store_true", help="keep the peers' earlier fits")
    options.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    given = options.parse_args()
    run(given.inputs, given.quick, given.resume, given.tables)


if __name__ == "__main__":
    main()
