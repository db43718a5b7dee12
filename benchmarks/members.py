"""One member against GPflow and GPy: CPU time on one thread, from one start to one bound.

Ours trains for a fixed budget. The bound that it reaches is the target at which the peers stop.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import datasets
from threadpoolctl import threadpool_limits

from benchmarks.generated import gplvm_table
from benchmarks.peers import bgplvm_gpflow
from benchmarks.public_tables import MissingTable, table_path
from benchmarks.support import load_table, parser, print_table, run_peer
from engplvm.gplvm.fit import PARAMETERS
from engplvm.gplvm.member import Member
from engplvm.gplvm.member.framework import tf
from engplvm.gplvm.starts import start_latents, starting_fit
from engplvm.scaling import fit_scaling

OUR_ITERATIONS, PEER_ITERATIONS = 200, 2000
TABLES = {  # dim, inducing points
    "generated_200": (4, 30),
    "ionosphere": (8, 30),
    "guo_qpcr": (5, 30),
    "pima": (5, 30),
    "oil_train": (10, 50),
    "generated_5000": (5, 40),
    "generated_300": (6, 40),
    "digits": (8, 40),
    "breast_cancer": (6, 30),
    "raisin": (4, 30),
    "red_wine": (6, 40),
}


def table_named(inputs, name):
    def raisin():
        return pd.read_excel(table_path(inputs, "Raisin_Dataset"), engine="calamine").iloc[:, :-1]

    def red_wine():
        return pd.read_csv(table_path(inputs, "winequality-red"), sep=";").iloc[:, :-1]

    tables = {
        "generated_200": lambda: gplvm_table(200, 10, 3, seed=7)[0],
        "generated_5000": lambda: gplvm_table(5000, 10, 3, seed=7)[0],
        "generated_300": lambda: gplvm_table(300, 20, 4, seed=8)[0],
        "digits": lambda: datasets.load_digits().data[:500],
        "breast_cancer": lambda: datasets.load_breast_cancer().data,
        "raisin": raisin,
        "red_wine": red_wine,
    }
    return np.asarray(tables[name](), float) if name in tables else load_table(inputs, name)[0]


def compare(name, values, iterations):
    """A row of the table, and the faster peer's time over ours."""
    values = fit_scaling(values, "none" if name == "oil_train" else "standard").apply(values)
    dim, inducing_points = TABLES[name]
    latents = start_latents(values, "pca", dim, np.random.default_rng(0))
    start = starting_fit(values, latents, "rbf", inducing_points, per_axis=True)
    Member(values, start).train(20)  # loads the compiled loops, as an import would
    member, began = Member(values, start), time.process_time()
    fit = member.train(iterations).fit
    ours = time.process_time() - began
    target = float(bgplvm_gpflow.stock_model(values, fit).elbo())

    given = {part: getattr(start, part) for part in PARAMETERS}
    gpy = run_peer("bgplvm_gpy", values=values, target=target, iterations=PEER_ITERATIONS, **given)
    gpflow = bgplvm_gpflow.train_to(values, start, target, PEER_ITERATIONS, gpy["seconds"])
    # A peer that stops short counts as if it had arrived then, unless the other one did arrive.
    arrived = [peer for peer in (gpy, gpflow) if peer["bound"] >= target]
    ratio = min(peer["seconds"] for peer in arrived or [gpy]) / ours

    def describe(peer):
        short = "" if peer["bound"] >= target else f", {target - peer['bound']:.1f} short"
        return f"{peer['seconds']:.1f}{short}"

    shape = f"{name} ({len(values)}, {values.shape[1]}, {dim}, {inducing_points})"
    cells = [f"{target:.0f}", f"{ours:.2f}", describe(gpy), describe(gpflow)]
    return [shape, *cells, f"{ratio:.0f}x" if arrived else f"over {ratio:.0f}x"], ratio


@threadpool_limits.wrap(1)
def run(inputs, quick=False, names=TABLES, iterations=OUR_ITERATIONS):
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    found = []
    for name in ["generated_200"] if quick else names:
        try:
            found.append(compare(name, table_named(inputs, name), 20 if quick else iterations))
            print(*found[-1][0], file=sys.stderr)
        except MissingTable as missing:
            print(f"Left out. {missing}", file=sys.stderr)
    rows, ratios = zip(*found, strict=True)
    print_table(["Table (N, D, Q, M)", "Target", "Ours, s", "GPy, s", "GPflow, s", "Ratio"], rows)
    print(f"The geometric mean is {gmean(ratios):.0f}x.")


def main():
    options = parser(__doc__)
    options.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options.add_argument("--iterations", type=int, default=OUR_ITERATIONS, help="our budget")
    given = options.parse_args()
    run(given.inputs, given.quick, given.tables, given.iterations)


if __name__ == "__main__":
    main()
