"""Tables at the limits of size, from a file's bytes to a job's data, beside the usual reader.

Each reading runs in a process of its own, so that its peak memory can be told.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy import sparse

from benchmarks.support import print_table
from engplvm.specs.common import CommonSpec
from engplvm.tables import read_table, training_rows

PEERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "npz": sparse.load_npz}


def write_files(folder, rows):
    random = np.random.default_rng(0)
    table = pa.table({f"y{column}": random.normal(size=rows).round(4) for column in range(100)})
    pyarrow.csv.write_csv(table, folder / "table.csv")
    pyarrow.parquet.write_table(table, folder / "table.parquet")
    # Each row stores one count in every run of ten columns.
    cells, stored = rows // 20, 2000
    places = random.integers(0, 10, (cells, stored), np.int32)
    places += np.arange(0, 10 * stored, 10, np.int32)
    counts = random.integers(1, 1 + 2 + places % 17, dtype=np.int32)
    matrix = sparse.csr_array((counts.ravel(), places.ravel(), stored * np.arange(cells + 1)))
    sparse.save_npz(folder / "table.npz", matrix, compressed=False)


def ours(path):
    return training_rows(read_table(path.read_bytes()), CommonSpec())[0].values


def measured(read, path):
    started = time.process_time()
    shape = read(path).shape
    seconds = time.process_time() - started
    return shape, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--quick", action="store_true", help="a twentieth of the rows")
    rows = 50_000 if options.parse_args().quick else 1_000_000
    lines = []
    pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        pool.apply(write_files, (Path(folder), rows))
        for kind, peer in PEERS.items():
            path = Path(folder, f"table.{kind}")
            shape, seconds, peak = pool.apply(measured, (ours, path))
            _, their_seconds, their_peak = pool.apply(measured, (peer, path))
            figures = [path.stat().st_size / 2**30, seconds, their_seconds, peak, their_peak]
            lines.append([kind, "{:,} x {:,}".format(*shape), *(f"{x:.1f}" for x in figures)])
    print_table(["file", "table", "GB", "CPU s", "peer's", "peak GB", "peer's"], lines)


if __name__ == "__main__":
    main()
