"""Reading a table and writing answers, beside pandas, in CPU seconds."""

import argparse
import io
import time

import numpy as np
import pandas as pd

from benchmarks.support import print_table
from engplvm.data import RowAnswers
from engplvm.report.outputs import Answered, Names
from engplvm.specs.common import CommonSpec
from engplvm.tables import read_table, training_rows


def timed(work, *arguments, **options):
    started = time.process_time()
    return work(*arguments, **options), time.process_time() - started


def compare(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(6)
    frame = pd.DataFrame(values).add_prefix("y")
    text, their_writing = timed(frame.to_csv, index=False)
    content = text.encode()
    _, their_reading = timed(pd.read_csv, io.BytesIO(content))
    (data, ids, _), reading = timed(lambda: training_rows(read_table(content), CommonSpec()))
    assert np.array_equal(data.values[:], values)
    _, writing = timed(Answered(ids, RowAnswers(values=values), Names.of(data)).to_csv)
    figures = [reading, their_reading, reading / their_reading]
    figures += [writing, their_writing, writing / their_writing]
    return [f"{rows:,} x {columns:,}", *(f"{figure:.2f}" for figure in figures)]


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--quick", action="store_true", help="a short run, to check the set-up")
    quick = options.parse_args().quick
    compare(10, 2)  # pays for lazy imports
    sizes = [(5000, 50)] if quick else [(100_000, 50), (500, 10_000)]
    print_table(
        ["table", "read", "pandas", "ratio", "write", "pandas", "ratio"],
        [compare(*size) for size in sizes],
    )


if __name__ == "__main__":
    main()
