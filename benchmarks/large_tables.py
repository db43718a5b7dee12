"""Whole jobs on very long, wide and sparse tables.

    python -m benchmarks.large_tables [sparse] [long] [shorter] [wide] [umap] [fills]

Give one table a run, so that its peak memory is its own. Its job runs in this process, on one
thread. `umap` times the job on `shorter` with each number of `--workers`, and UMAP with the last.
"""

import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from benchmarks import mixed_tables, realistic
from benchmarks.support import parser, peak_megabytes, print_table, run_peer
from engplvm import jobs
from engplvm.specs import parse_spec
from engplvm.tables import as_table, training_rows

DIM, WAVES, BLOCK_VALUES = 3, 100, 2_000_000
SPEC, NEW_ROWS = parse_spec({}), 3000
FILLED_ROWS = [1000, 10_000, 100_000]


def signals(rng, latents, columns):
    """Blocks of rows, whose columns are smooth functions of the latents with variance near 1."""
    slopes, phases = rng.normal(size=(DIM, WAVES)) / 2, rng.uniform(0, 2 * np.pi, WAVES)
    weights = (rng.normal(size=(WAVES, columns)) * 2 / WAVES**0.5).astype(np.float32)
    size = BLOCK_VALUES // max(columns, WAVES)
    for first in range(0, len(latents), size):
        yield np.cos(latents[first : first + size] @ slopes + phases, dtype=np.float32) @ weights


def measurements(rng, latents, columns):
    return np.vstack([s + 0.2 * rng.normal(size=s.shape) for s in signals(rng, latents, columns)])


def counts(rng, latents, columns):
    """Poisson counts, of which about 5% are above 0."""
    levels, blocks = rng.normal(-4.3, 1.5, columns).astype(np.float32), []
    for signal in signals(rng, latents, columns):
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


def table(name, seed, shrink):
    """The values and the true latents."""
    (make, rows, columns), rng = TABLES[name], np.random.default_rng(seed)
    latents = rng.normal(size=(max(rows // shrink, 60), DIM))
    return make(rng, latents, columns // shrink if columns > 50 else columns), latents


def as_rows(values):
    return training_rows(as_table(values), SPEC, guess_roles=False)[0]


def default_job(data, workers=1):
    jobs.check_job(SPEC, data)
    return jobs.run_here(SPEC, data, {}, workers=workers, shown=False, monitor=None)


def recovered(found, true):
    """The share of the true latents' variance that a linear map, and near rows, give from these."""
    half = len(true) // 2
    models = LinearRegression(), KNeighborsRegressor(min(15, half // 6))
    fitted = (model.fit(found[:half], true[:half]) for model in models)
    return [f"{model.score(found[half:], true[half:]):.3f}" for model in fitted]


def whole_job(name, seed, shrink):
    values, true = table(name, seed, shrink)
    data, shape = as_rows(values), "{:,} x {:,}".format(*values.shape)
    if sparse.issparse(values):
        shape += f", {values.nnz / np.prod(values.shape):.1%} stored"
    del values
    Path("/proc/self/clear_refs").write_text("5")  # the peak is counted from here
    started = time.process_time()
    outcome = default_job(data)
    seconds, peak, result = time.process_time() - started, peak_megabytes("self"), outcome["result"]
    dim, latent = result["best"]["dim"], jobs.open_model(outcome).embedding().latent
    return [
        shape,
        f"{dim} at {result['dimension_posterior'][str(dim)]:.2f} ({DIM})",
        recovered(latent, true)[1],
        round(seconds),
        peak,
        jobs.estimate_memory(SPEC, data) // 10**6,
    ]


def beside_umap(seed, shrink, counts):
    values, true = table("shorter", seed, shrink)
    for workers in counts:
        default_job(as_rows(values[:60, :5]), workers)  # imports, as for UMAP
        started = time.perf_counter()
        outcome = default_job(as_rows(values), workers)
        seconds, latent = time.perf_counter() - started, jobs.open_model(outcome).embedding().latent
        yield ["engplvm", workers, f"{seconds:.1f}", *recovered(latent, true)]
    umap = run_peer("umap_embedding", values=values, dim=DIM, cores=counts[-1])
    seconds = f"{umap['wall']:.1f}, with {umap['cpu']:.0f} of CPU"
    yield ["UMAP", counts[-1], seconds, *recovered(umap["latent"], true)]


def fills(seed, shrink, counts):
    """The errors on new rows with a fifth of their cells hidden, as the training rows grow."""
    for name, shape, sd in ("tangled", (2, 15, 0.35), 0.15), ("long_and_curved", (6, 30), 0.2):
        rng = np.random.default_rng(seed)
        signal = realistic.curved(rng, NEW_ROWS + FILLED_ROWS[-1] // shrink, *shape)
        new, rest = np.split(realistic.noisy(rng, signal, sd), [NEW_ROWS])
        given = mixed_tables.hide(new, seed)
        for rows in (count for count in counts if count <= len(rest)):
            outcome = default_job(as_rows(rest[:rows]))
            found = jobs.open_model(outcome).predict(given).values
            both = found, KNNImputer().fit(rest[:rows]).transform(given)
            ours, peer = (np.sqrt(np.mean((each - new)[np.isnan(given)] ** 2)) for each in both)
            dim = f"{outcome['result']['best']['dim']} ({shape[0]})"
            yield [name, f"{rows:,}", dim, f"{ours:.3f}", f"{peer:.3f}", f"{ours / peer:.2f}"]


def main():
    options = parser(__doc__)
    options.add_argument("names", nargs="+", choices=[*TABLES, "umap", "fills"])
    options.add_argument("--seed", type=int, default=1, help="of the tables")
    options.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="for umap")
    options.add_argument("--rows", type=int, nargs="+", default=FILLED_ROWS, help="for fills")
    given = options.parse_args()
    seed, shrink = given.seed, 50 if given.quick else 1
    if names := [name for name in given.names if name in TABLES]:
        header = ["Table", "Dim (true)", "Latents recovered", "CPU s", "Peak MB", "Estimate MB"]
        print_table(header, [whole_job(name, seed, shrink) for name in names])
    if "umap" in given.names:
        header = ["Method", "Cores", "Seconds", "Recovered linearly", "Recovered by near rows"]
        print_table(header, list(beside_umap(seed, shrink, given.workers)))
    if "fills" in given.names:
        header = ["Table", "Rows", "Dim (true)", "engplvm", "KNNImputer", "Ratio"]
        print_table(header, list(fills(seed, shrink, given.rows)))


if __name__ == "__main__":
    main()
