"""A cold `engplvm run` on 100 x 8, beside another checkout of engplvm, such as an earlier release.

Wall time means something only on a quiet machine. Each side first runs once, to write its bytecode.
This one is then timed with Numba's cache empty, as after installing, and again with it filled.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.replay import curved_table
from benchmarks.support import ROOT, print_table


def cold_run(checkout, folder, spec, **settings):
    """Wall seconds, and the CPU seconds of all its processes."""
    paths = [checkout, *(checkout / part for part in ("workers", "services", "api"))]
    (folder / "spec.json").write_text(spec)
    command = "-m engplvm_api.cli run table.csv --spec spec.json --out out --overwrite --workers 2"
    environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an install holds its bytecode
    began, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [sys.executable, *command.split()],
        cwd=folder,
        env=environment,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout's folder")
    parser.add_argument("--spec", default="{}", help="as JSON")
    options = parser.parse_args()
    data, figures = curved_table(100, 8), {}
    with tempfile.TemporaryDirectory() as folder:
        header = ",".join(data.columns)
        np.savetxt(
            Path(folder, "table.csv"), data.values[:], "%.5f", ",", header=header, comments=""
        )
        other, cache = options.other.absolute(), {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        for checkout in other, ROOT:
            cold_run(checkout, Path(folder), '{"dims": [1], "kernels": ["rbf"], "starts": 1}')
        figures["Other"] = cold_run(other, Path(folder), options.spec)
        for name in "This, first job after installing", "This, any later job":
            figures[name] = cold_run(ROOT, Path(folder), options.spec, **cache)
    rows = [
        [name, *(f"{value:.2f}" for value in [*pair, *np.divide(pair, figures["Other"])])]
        for name, pair in figures.items()
    ]
    print_table(["Checkout", "Wall seconds", "CPU seconds", "Wall ratio", "CPU ratio"], rows)


if __name__ == "__main__":
    main()
