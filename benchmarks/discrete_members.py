"""One member on counts or binary values against GPyTorch: CPU time to one held-out log likelihood.

Ours trains for a fixed budget. Its score on held-out rows is the target at which GPyTorch stops.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks import realistic
from benchmarks.peers.row_likelihood import GRID, distinct_values, mean_log_likelihood
from benchmarks.public_tables import available, table_path
from benchmarks.support import parser, print_table, run_peer
from engplvm.data import ColumnKind
from engplvm.gplvm.coding_fit import fit_coding
from engplvm.gplvm.member import reused_member
from engplvm.gplvm.sheet import Sheet, refine
from engplvm.gplvm.starts import start_latents, starting_fit

DIM, INDUCING_POINTS, MEMBER_ROWS, ITERATIONS, HOLD, ROUNDS = 2, 30, 300, 60, 12, 4
TRAINING_SHARE = 0.75
GENERATED = {"counts": "count", "yes_or_no": "binary"}
REAL = {"mite": "count", "spect_test": "binary"}


def split(inputs, name):
    if name in GENERATED:
        frame = getattr(realistic, name)(seed=11)[0]
    else:
        frame = pd.read_csv(table_path(inputs, name)).drop(columns="label", errors="ignore")
    values = np.random.default_rng(0).permutation(frame.to_numpy(float))
    return np.split(values, [int(TRAINING_SHARE * len(values))])


def train(values, column_type):
    """As a job does: a member on the first rows' scores, carried on under the likelihoods."""
    coding = fit_coding(values, [ColumnKind(column_type)] * values.shape[1], find_size=False)
    scores, rng = coding.scores(values[:MEMBER_ROWS]), np.random.default_rng(0)
    start = starting_fit(scores, start_latents(scores, "pca", DIM, rng), "rbf", INDUCING_POINTS)
    fit = reused_member(scores, start, 0).train(ITERATIONS, hold=HOLD).fit
    sheet = Sheet.of_member(scores, fit)
    return coding, refine(sheet, coding.cells(values), INDUCING_POINTS, ROUNDS, rng)


def score(coding, sheet, held_out):
    assert len(coding.owners) == held_out.shape[1], "Every column must be scored."
    possible, places = distinct_values(held_out)
    cells, moments = coding.cells(possible), zip(*sheet.mapping.predict(GRID), strict=True)
    return mean_log_likelihood(np.array([cells.tilt(*at).log_density for at in moments]), places)


def compare(values, held_out, column_type, options):
    train(values, column_type)  # loads the compiled loops, as an import would
    began = time.process_time()
    coding, sheet = train(values, column_type)
    ours, target = time.process_time() - began, score(coding, sheet, held_out)
    start = start_latents(coding.scores(values), "pca", DIM, np.random.default_rng(0))
    given = {"values": values, "held_out": held_out, "type": column_type, "start": start}
    given |= {"inducing": starting_fit(values, start, "rbf", INDUCING_POINTS).inducing}
    given |= {"target": target, "seconds": options.cap * ours}
    runs = {rate: run_peer("discrete_gpytorch", rate=rate, **given) for rate in options.rates}
    rate = min(runs, key=lambda r: (max(target - runs[r]["score"], 0), runs[r]["seconds"]))
    peer = runs[rate]
    ratio, more = peer["seconds"] / ours, "" if peer["score"] >= target else "over "
    cells = [f"{target:.2f}", f"{ours:.2f}", f"{peer['score']:.2f}", f"{peer['seconds']:.1f}"]
    return [*cells, rate, f"{more}{ratio:.0f}x"], ratio


@threadpool_limits.wrap(1)
def main():
    options = parser(__doc__)
    options.add_argument("--cap", type=float, default=100, help="GPyTorch's time, over ours")
    options.add_argument("--rates", type=float, nargs="+", default=[0.03, 0.1], help="Adam's")
    options = options.parse_args()
    rows, ratios = [], []
    for name in ["counts"] if options.quick else [*GENERATED, *available(options.inputs, REAL)]:
        (values, held_out), column_type = split(options.inputs, name), (GENERATED | REAL)[name]
        cells, ratio = compare(values, held_out, column_type, options)
        rows.append([f"{name} ({len(values)} x {values.shape[1]})", column_type, *cells])
        ratios.append(ratio)
        print(*rows[-1], file=sys.stderr)
    header = ["Table", "Type", "Our score", "Ours, s", "GPyTorch's score", "GPyTorch, s"]
    print_table([*header, "Its best rate", "Ratio"], rows)
    print(f"The geometric mean is {gmean(ratios):.0f}x.")


if __name__ == "__main__":
    main()
