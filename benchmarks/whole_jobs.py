"""Default jobs through each interface, against the time of one GPflow model: the oil fit.

It needs a quiet machine.
"""

import io
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsRegressor

from benchmarks import page
from benchmarks.generated import gplvm_table
from benchmarks.public_tables import available, table_path
from benchmarks.support import parser, peak_megabytes, print_table, run_peer
from engplvm import EnsembleGPLVM
from engplvm.gplvm.starts import start_latents
from tests.service.harness import BIN, Service

WORKERS = 2
SHAPES = [(200, 10, 2), (10_000, 50, 4), (100_000, 50, 4), (500, 10_000, 3)]  # and the true dim
SEED = 11


def cold_run_seconds(inputs, folder):
    """With nothing compiled yet, as on the first run after installing."""
    command = [BIN / "engplvm", "run", table_path(inputs, "oil_train"), "--label", "label"]
    command += ["--out", folder / "oil", "--workers", str(WORKERS)]
    environment, began = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}, time.time()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.time() - began


def estimator_seconds(values):
    EnsembleGPLVM(dims=[1], starts=1, iterations=5).fit(values)  # pays for the imports
    began = time.time()
    EnsembleGPLVM().fit(values)
    return time.time() - began


def unexplained(latents, truth):
    """The share of the true latents' variance that a row's neighbours in the embedding miss."""
    half, latents = len(truth) // 2, latents / latents.std(axis=0)
    regression = KNeighborsRegressor(10).fit(latents[:half], truth[:half])
    return 1 - regression.score(latents[half:][:5000], truth[half:][:5000])


def over_rest(service, table):
    """The job, its result, its embedding, and the seconds of upload, job and download."""
    times = [time.time()]
    dataset = service.upload(table.read_bytes())
    times.append(time.time())
    job = service.submit(dataset_id=dataset)
    while not service.job(job)["finished_at"]:
        time.sleep(0.2)
    result = service.result(job)
    times.append(time.time())
    rows = service.http.get(f"/v1/jobs/{job}/embedding", headers={"Accept": "text/csv"}).content
    times.append(time.time())
    latents = pd.read_csv(io.BytesIO(rows)).filter(regex=r"latent_\d").to_numpy()
    return job, result, latents, np.diff(times)


def beside_gpytorch(values, truth, latents, seconds):
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    start = start_latents(values, "pca", truth.shape[1], np.random.default_rng(0))
    peer = run_peer("bgplvm_gpytorch", values=values, start=start, seconds=seconds)
    name = f"GPyTorch, told the dim, after {seconds:.0f} CPU s ({peer['epochs']:.0f} epochs)"
    embeddings = {"Ours": latents, name: peer["latents"], "PCA, where it starts": start}
    print_table(
        [f"Embedding of {len(values):,} rows", "True latents' variance left unexplained"],
        [[name, f"{unexplained(each, truth):.1%}"] for name, each in embeddings.items()],
    )


def run(inputs, quick=False):
    jobs, pages = [], []
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), Path(name, "table.csv")
        with Service(folder, "--workers", WORKERS, ENGPLVM_WARM_START="1") as service:
            for place, (rows, columns, dim) in enumerate(
                SHAPES[:1] + SHAPES[: 1 if quick else None]
            ):
                values, truth = gplvm_table(rows, columns, dim, SEED + place)
                header = ",".join(f"y{column + 1}" for column in range(columns))
                np.savetxt(table, values, "%.5f", ",", header=header, comments="")
                job, result, latents, (upload, seconds, download) = over_rest(service, table)
                if not place:
                    continue  # it warmed the service
                assert len(latents) == rows and np.isfinite(latents).all()
                shape, found = f"{rows:,} x {columns:,}", f"{result['best']['dim']} ({dim})"
                peak = max(peak_megabytes(actor["pid"]) for actor in service.actors())
                jobs.append([f"{shape}, REST", f"{seconds:.1f}", found, peak])
                steps = [upload, download, *page.page_seconds(service, table, job)]
                pages.append([shape, *(f"{step:.1f}" for step in steps)])
                if quick or rows == max(SHAPES)[0]:
                    tallest = values, truth, latents, WORKERS * seconds
        small = estimator_seconds(gplvm_table(*SHAPES[0], SEED + 1)[0])
        jobs.append(["200 x 10, Python, one core", f"{small:.1f}", "", ""])
        if not quick and available(inputs, ["oil_train"]):
            jobs.append(
                ["Oil flow, `engplvm run`", f"{cold_run_seconds(inputs, folder):.1f}", "", ""]
            )
    print_table(["Job", "Seconds", "Dim (true)", "A worker's peak so far, MB"], jobs)
    print_table(["Seconds", "REST upload", "REST embedding", *page.STEPS], pages)
    beside_gpytorch(*tallest)


if __name__ == "__main__":
    given = parser(__doc__).parse_args()
    run(given.inputs, given.quick)
