"""How far into a default job its first provisional dim and embedding come, on one core."""

import itertools
import time

import numpy as np

from benchmarks import realistic, support
from benchmarks.large_tables import DIM, measurements
from engplvm import EnsembleGPLVM

SHAPES = (20_000, 50), (100_000, 50), (200, 5000)


def tables(seed):
    """Each with its name and its true dim."""
    for kind in realistic.skewed, realistic.mixed, realistic.counts, realistic.likert:
        yield kind.__name__, *kind(seed)
    for rows, columns in SHAPES:
        rng = np.random.default_rng(seed)
        yield "curved", measurements(rng, rng.normal(size=(rows, DIM)), columns), DIM


def measure(name, table, true):
    told = []
    start = time.process_time()
    model = EnsembleGPLVM().fit(
        table, monitor=lambda so_far: told.append((time.process_time(), so_far))
    )
    whole = time.process_time() - start
    when, first = next((when - start, so_far) for when, so_far in told if "embedding" in so_far)
    shape = "{:,} x {:,}".format(*table.shape)
    figures = f"{when:.2f}", f"{whole:.1f}", f"{when / whole:.1%}"
    return [name, shape, *figures, first["best"]["dim"], model.dim_, true]


def main():
    options = support.parser(__doc__)
    options.add_argument("--seed", type=int, default=1, help="of the tables")
    given = options.parse_args()
    warm_up = EnsembleGPLVM(dims=[1], kernels=["rbf"], iterations=5)
    warm_up.fit(realistic.skewed(0)[0][:40])  # imports
    chosen = itertools.islice(tables(given.seed), 1 if given.quick else None)
    header = ["Table", "Size", "First answer, s", "Job, s", "Share"]
    support.print_table([*header, "First dim", "Final", "True"], itertools.starmap(measure, chosen))


if __name__ == "__main__":
    main()
