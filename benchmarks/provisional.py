"""How far into a default job its first provisional dim and embedding come, on one core."""

import time

from benchmarks import realistic, support
from engplvm import EnsembleGPLVM


def measure(kind):
    table, _ = kind(0)
    told = []
    start = time.process_time()
    model = EnsembleGPLVM().fit(
        table, monitor=lambda so_far: told.append((time.process_time(), so_far))
    )
    whole = time.process_time() - start
    when, first = next((when - start, so_far) for when, so_far in told if "embedding" in so_far)
    shape = "{:,} x {:,}".format(*table.shape)
    figures = f"{when:.2f}", f"{whole:.1f}", f"{when / whole:.1%}"
    return [kind.__name__, shape, *figures, first["best"]["dim"], model.dim_]


def main():
    quick = support.parser(__doc__).parse_args().quick
    EnsembleGPLVM(dims=[1], kernels=["rbf"], iterations=5).fit(
        realistic.skewed(0)[0][:40]
    )  # imports
    kinds = [realistic.skewed, realistic.mixed, realistic.counts]
    header = ["Table", "Size", "First answer, s", "Job, s", "Share", "First dim", "Final dim"]
    support.print_table(header, map(measure, kinds[:1] if quick else kinds))


if __name__ == "__main__":
    main()
