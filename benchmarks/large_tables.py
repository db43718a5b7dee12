"""Whole jobs on very long, wide and sparse tables, and a pseudotime for cells of unknown stage.

    python -m benchmarks.large_tables [sparse] [long] [shorter] [wide] [stages]

A job runs in this process, on one thread. Give one table a run, so that its peak memory is its own.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import spearmanr

from benchmarks.public_tables import table_path
from benchmarks.support import parser, peak_megabytes, print_table
from engplvm import EnsembleGPLVM, jobs
from engplvm.specs import parse_spec
from engplvm.tables import as_table, training_rows

DIM, WAVES, BLOCK_VALUES = 3, 100, 2_000_000


def signals(rng, rows, columns):
    """Blocks of rows, whose columns are smooth functions of the latents with variance near 1."""
    slopes, phases = rng.normal(size=(DIM, WAVES)) / 2, rng.uniform(0, 2 * np.pi, WAVES)
    weights = (rng.normal(size=(WAVES, columns)) * 2 / WAVES**0.5).astype(np.float32)
    size = BLOCK_VALUES // max(columns, WAVES)
    for first in range(0, rows, size):
        latents = rng.normal(size=(min(size, rows - first), DIM))
        yield np.cos(latents @ slopes + phases, dtype=np.float32) @ weights


def measurements(rng, rows, columns):
    return np.vstack([s + 0.2 * rng.normal(size=s.shape) for s in signals(rng, rows, columns)])


def counts(rng, rows, columns):
    """Poisson counts, of which about 5% are above 0."""
    levels, blocks = rng.normal(-4.3, 1.5, columns).astype(np.float32), []
    for signal in signals(rng, rows, columns):
        # The time that is left after a first event, if there is one.
        left = np.exp(levels + 0.7 * signal) - rng.standard_exponential(signal.shape, np.float32)
        blocks.append(sparse.csr_array(left > 0, dtype=float))
        blocks[-1].data += rng.poisson(left[left > 0])
    return sparse.vstack(blocks, format="csr")


TABLES = {
    "sparse": (counts, 50_000, 20_000),
    "long": (measurements, 1_000_000, 50),
    "shorter": (measurements, 100_000, 50),
    "wide": (measurements, 60, 50_000),
}


def whole_job(name, shrink):
    make, rows, columns = TABLES[name]
    spec, rows = parse_spec({}), max(rows // shrink, 60)
    values = make(np.random.default_rng(0), rows, columns // shrink if columns > 50 else columns)
    data = training_rows(as_table(values), spec, guess_roles=False)[0]
    shape = "{:,} x {:,}".format(*values.shape)
    if sparse.issparse(values):
        shape += f", {values.nnz / np.prod(values.shape):.1%} stored"
    del values
    Path("/proc/self/clear_refs").write_text("5")  # the peak is counted from here
    started = time.process_time()
    jobs.check_job(spec, data)
    outcome = jobs.run_here(spec, data, {}, workers=1, shown=False, monitor=None)
    seconds, peak, result = time.process_time() - started, peak_megabytes("self"), outcome["result"]
    dim, latent = result["best"]["dim"], jobs.open_model(outcome).embedding().latent
    return [
        shape,
        f"{dim} at {result['dimension_posterior'][str(dim)]:.2f} ({DIM})",
        f"{np.isfinite(latent).all(axis=1).sum():,}",
        round(seconds),
        peak,
        jobs.estimate_memory(spec, data) // 10**6,
    ]


def hidden_stages(inputs, seed):
    """The stage is the number of cells in the embryo, which doubles from one to the next."""
    cells = pd.read_csv(table_path(inputs, "guo_qpcr"), dtype={"label": str})
    stage = np.log2(cells.pop("label").str.split().str[0].astype(int))
    hidden = np.random.default_rng(seed).permutation(len(cells)) < len(cells) // 5
    model = EnsembleGPLVM(time="stage", random_state=seed)
    found = model.fit(cells.assign(stage=stage.mask(hidden))).model_.embedding()
    errors = ((found.pseudotime - stage) / found.pseudotime_sd)[hidden]
    agreement = spearmanr(found.pseudotime[hidden], stage[hidden]).statistic
    return [seed, model.dim_, f"{agreement:.3f}", f"{np.mean(abs(errors) < 1.96):.2f}"]


def main():
    options = parser(__doc__)
    options.add_argument("names", nargs="+", choices=[*TABLES, "stages"])
    options.add_argument("--seeds", type=int, default=1, help="for the stages")
    given = options.parse_args()
    if names := [name for name in given.names if name in TABLES]:
        header = ["Table", "Dim (true)", "Rows embedded", "CPU s", "Peak MB", "Estimate MB"]
        print_table(header, [whole_job(name, 50 if given.quick else 1) for name in names])
    if "stages" in given.names:
        header = ["Seed", "Dim", "Rank correlation", "Stages within 1.96 sds"]
        print_table(header, [hidden_stages(given.inputs, seed) for seed in range(given.seeds)])


if __name__ == "__main__":
    main()
