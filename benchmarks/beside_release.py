"""The CPU time of default jobs on real tables, beside that of an earlier checkout.

Both get the same CSV file, on one thread, in a process that has already run a small job.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.real_tables import at_hand, features
from benchmarks.support import ONE_THREAD, ROOT, parser, print_table

TABLES = ["holzinger", "horse_colic", "titanic", "concrete", "mite", "wine", "pima", "bfi"]
TABLES += ["german_credit", "breast_cancer"]
TIMER = """
import sys, time, tempfile
from engplvm_api.cli import app

def run(table, *options):
    with tempfile.TemporaryDirectory() as out:
        began = time.process_time()
        app(["run", table, "--out", out, "--workers", "1", *options], standalone_mode=False)
        return time.process_time() - began

run(sys.argv[2], "--spec", sys.argv[1])
for table in sys.argv[2:]:
    print("seconds", run(table), flush=True)
"""


def seconds(checkout, files, folder):
    paths = os.pathsep.join(str(checkout / part) for part in ("", "workers", "services", "api"))
    (folder / "brief.json").write_text('{"iterations": 20}')
    command = [sys.executable, "-c", TIMER, folder / "brief.json", *files]
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": paths}
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def run(inputs, earlier, names):
    with tempfile.TemporaryDirectory() as name:
        folder, names = Path(name), at_hand(inputs, names)
        files = [folder / f"{name}.csv" for name in names]
        for file in files:
            features(inputs, file.stem).to_csv(file, index=False)
        sides = [seconds(checkout, files, folder) for checkout in (earlier.resolve(), ROOT)]
        before, now = (
            [
                float(line.split()[1])
                for line in side.communicate()[0].splitlines()
                if line[:8] == "seconds "
            ]
            for side in sides
        )
    rows = [
        [n, f"{a:.1f}", f"{b:.1f}", f"{b / a:.2f}"]
        for n, a, b in zip(names, before, now, strict=True)
    ]
    rows.append(
        ["Geometric mean", "", "", f"{np.exp(np.mean(np.log(np.divide(now, before)))):.2f}"]
    )
    print_table(["Table", "Earlier, CPU s", "Now, CPU s", "Ratio"], rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("earlier", type=Path, help="a checkout of the version to compare with")
    given = options.parse_args()
    run(given.inputs, given.earlier, TABLES[: 1 if given.quick else None])
