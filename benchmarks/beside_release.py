"""Default jobs beside those of an earlier checkout: their CPU time, and the dim that they find.

Both get the same CSV file, on one thread, in a process that has already run a small job.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import cases, realistic
from benchmarks.real_tables import at_hand, features, labels
from benchmarks.support import ONE_THREAD, ROOT, parser, print_table

REAL = ["mite", "wine", "holzinger", "horse_colic", "titanic", "concrete", "tecator", "bfi"]
AWKWARD = ["helix_0.05", "s_curve_0.05", "linear", "uneven_noise", "junk_columns", "pure_noise"]
SEED = 8000
TIMER = """
import json, sys, time, tempfile
from engplvm_api.cli import app

def run(table, *options):
    with tempfile.TemporaryDirectory() as out:
        began = time.process_time()
        app(["run", table, "--out", out, "--workers", "1", *options], standalone_mode=False)
        return time.process_time() - began, json.load(open(f"{out}/result.json"))["best"]["dim"]

run(sys.argv[2], "--spec", sys.argv[1])
json.dump([run(table) for table in sys.argv[2:]], open("found.json", "w"))
"""


def real_tables(inputs):
    """A table with classes keeps them, so that its job also trains a classifier."""
    for name in at_hand(inputs, REAL):
        table, classes = features(inputs, name), labels(inputs, name)
        yield name, table if classes is None else table.assign(label=classes)


def gaussian_tables():
    for case in cases.DIMENSION:
        name = f"dim_{case.dim}_in_{case.columns}"
        yield name, realistic.frame(cases.manifold(case, SEED))
    for name in AWKWARD:
        yield name, realistic.frame(cases.awkward(SEED)[name][0])


def jobs_of(checkout, files, folder):
    """The CPU seconds and the dim of each file's job."""
    paths = os.pathsep.join(str(checkout / part) for part in ("", "workers", "services", "api"))
    (folder / "brief.json").write_text('{"iterations": 20}')
    command = [sys.executable, "-c", TIMER, folder / "brief.json", *files]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": paths}
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    return json.loads((folder / "found.json").read_text())


def compare(earlier, tables):
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{name}.csv") for name in tables]
        for file, table in zip(files, tables.values(), strict=True):
            table.to_csv(file, index=False)
        now, before = (jobs_of(checkout, files, Path(scratch)) for checkout in (ROOT, earlier))
    ratios = np.array(now)[:, 0] / np.array(before)[:, 0]
    rows = [
        [name, "{} x {}".format(*table.shape), f"{a[0]:.1f}", f"{b[0]:.1f}", f"{r:.2f}", a[1], b[1]]
        for (name, table), a, b, r in zip(tables.items(), before, now, ratios, strict=True)
    ]
    rows.append(["Geometric mean", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.2f}", "", ""])
    times = "Earlier, CPU s", "Now, CPU s", "Ratio"
    print_table(["Table", "Size", *times, "Earlier dim", "Dim now"], rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("earlier", type=Path, help="a checkout of the version to compare with")
    options.add_argument("--gaussian", action="store_true", help="use generated Gaussian tables")
    given = options.parse_args()
    chosen = list(gaussian_tables() if given.gaussian else real_tables(given.inputs))
    compare(given.earlier.resolve(), dict(chosen[: 1 if given.quick else None]))
