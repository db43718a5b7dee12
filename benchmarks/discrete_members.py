"""One member on counts or binary values against GPyTorch: CPU time to one held-out log likelihood.

Ours trains for a fixed budget. Its score on held-out rows is the target at which GPyTorch stops.
"""

import itertools
import sys
import time
from collections import defaultdict

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks import realistic
from benchmarks.peers.row_likelihood import GRID, distinct_values, mean_log_likelihood
from benchmarks.public_tables import available, table_path
from benchmarks.support import parser, print_table, run_peer
from engplvm.data import ColumnKind
from engplvm.gplvm.coding import scores_of
from engplvm.gplvm.coding_fit import fit_coding
from engplvm.gplvm.member import reused_member
from engplvm.gplvm.sheet import Sheet, refine
from engplvm.gplvm.starts import start_latents, starting_fit

DIM, INDUCING_POINTS, MEMBER_ROWS, HOLD = 2, 30, 300, 6
PEER_BATCH = 128
CELLS, GENES, LEAST_DETECTED = 1000, 60, 0.1
TRAINING_SHARE = 0.75
TIMINGS = 5  # ours is too short to time once
GENERATED = {"counts": "count", "yes_or_no": "binary"}
REAL = {"mite": "count", "kang_ifnb": "count", "spect_test": "binary"}


def split(inputs, name, seed):
    rng = np.random.default_rng(seed)
    if name in GENERATED:
        values = getattr(realistic, name)(seed)[0].to_numpy(float)
    elif name == "kang_ifnb":
        counts = sparse.csr_array(anndata.read_h5ad(table_path(inputs, name)).X)
        genes = np.flatnonzero((counts > 0).mean(axis=0) > LEAST_DETECTED)
        counts = counts[:, rng.choice(genes, GENES, replace=False)].toarray()
        values = rng.permutation(counts)[:CELLS].astype(float)
    else:
        frame = pd.read_csv(table_path(inputs, name)).drop(columns="label", errors="ignore")
        values = frame.to_numpy(float)
    training, held_out = np.split(rng.permutation(values), [int(TRAINING_SHARE * len(values))])
    varies = np.ptp(training, axis=0) > 0
    return training[:, varies], held_out[:, varies]


def train(values, column_type, options):
    """As a job does: a member on the first rows' scores, carried on under the likelihoods."""
    coding = fit_coding(values, [ColumnKind(column_type)] * values.shape[1], find_size=False)
    cells, rng = coding.cells(values), np.random.default_rng(0)
    scores = scores_of(cells[:MEMBER_ROWS], coding.owners)
    start = starting_fit(scores, start_latents(scores, "pca", DIM, rng), "rbf", INDUCING_POINTS)
    fit = reused_member(scores, start, 0).train(options.iterations, hold=HOLD).fit
    sheet = Sheet.of_member(scores, fit)
    return coding, refine(sheet, cells, INDUCING_POINTS, options.rounds, rng)


def score(coding, sheet, held_out):
    assert len(coding.owners) == held_out.shape[1], "Every column must be scored."
    possible, places = distinct_values(held_out)
    cells, moments = coding.cells(possible), zip(*sheet.mapping.predict(GRID), strict=True)
    return mean_log_likelihood(np.array([cells.tilt(*at).log_density for at in moments]), places)


def compare(values, held_out, column_type, options):
    coding, sheet = train(values, column_type, options)  # loads the loops, as an import would
    began = time.process_time()
    for _ in range(TIMINGS):
        train(values, column_type, options)
    ours, target = (time.process_time() - began) / TIMINGS, score(coding, sheet, held_out)
    start = start_latents(coding.scores(values), "pca", DIM, np.random.default_rng(0))
    given = {"values": values, "held_out": held_out, "type": column_type, "start": start}
    given |= {"inducing": starting_fit(values, start, "rbf", INDUCING_POINTS).inducing}
    given |= {"target": target, "seconds": options.cap * ours, "rates": options.rates}
    batches = [PEER_BATCH] * (len(values) > 2 * PEER_BATCH) + [len(values)]
    peer = run_peer("discrete_gpytorch", batches=batches, **given)
    ratio, more = peer["seconds"] / ours, "" if peer["score"] >= target else "over "
    cells = [f"{target:.2f}", f"{ours:.3f}", f"{peer['score']:.2f}", f"{peer['seconds']:.1f}"]
    return [*cells, f"{peer['rate']}, {peer['batch']}", f"{more}{ratio:.0f}x"], ratio


@threadpool_limits.wrap(1)
def main():
    options = parser(__doc__)
    options.add_argument("--cap", type=float, default=60, help="GPyTorch's time, over ours")
    options.add_argument("--rates", type=float, nargs="+", default=[0.1, 0.03], help="Adam's")
    options.add_argument("--iterations", type=int, default=20, help="of our member")
    options.add_argument("--rounds", type=int, default=2, help="of our sheet")
    options.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    options = options.parse_args()
    rows, ratios = [], defaultdict(list)
    names = ["counts"] if options.quick else [*GENERATED, *available(options.inputs, REAL)]
    for name, seed in itertools.product(names, options.seeds[: 1 if options.quick else None]):
        values, held_out = split(options.inputs, name, seed)
        column_type = (GENERATED | REAL)[name]
        cells, ratio = compare(values, held_out, column_type, options)
        rows.append([f"{name} ({len(values)} x {values.shape[1]})", seed, *cells])
        ratios[column_type].append(ratio)
        print(*rows[-1], file=sys.stderr)
    header = ["Table", "Seed", "Our score", "Ours, s", "GPyTorch's score", "GPyTorch, s"]
    print_table([*header, "Its best rate and batch", "Ratio"], rows)
    for column_type, of_type in ratios.items():
        print(f"The geometric mean on {column_type} tables is {gmean(of_type):.0f}x.")


if __name__ == "__main__":
    main()
