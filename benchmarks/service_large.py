"""Uploads and downloads of large tables, and how long they keep other clients waiting.

Jobs train on the first rows only, so this measures the service and not the fit.
"""

import argparse
import io
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.support import peak_megabytes, print_table
from tests.service.harness import QUICK_ENSEMBLE, Service

TRAINING_ROWS = 60


def table_lines(rows, columns):
    random = np.random.default_rng(0)
    values = np.sin(random.normal(size=(rows, 2)) @ random.normal(size=(2, columns)))
    text = io.BytesIO()
    header = ",".join(f"x{column}" for column in range(columns))
    noisy = values + random.normal(0, 0.05, values.shape)
    np.savetxt(text, noisy, "%.6f", ",", header=header, comments="")
    return text.getvalue().splitlines(keepends=True)


def while_others_ask(service, job, row, request):
    """The request's seconds and size, and the waits of a poll and of one row meanwhile."""
    polls, predictions = [], []
    with ThreadPoolExecutor(1) as thread:
        began = time.perf_counter()
        response = thread.submit(service.http.post, **request)
        while not response.done():
            times = [time.perf_counter()]
            service.job(job)
            times.append(time.perf_counter())
            service.post(f"/v1/jobs/{job}/predictions", content=row)
            polls.append(times[1] - times[0])
            predictions.append(time.perf_counter() - times[1])
            time.sleep(0.05)
        seconds = time.perf_counter() - began
    megabytes = (
        max(len(request["content"]), len(response.result().raise_for_status().content)) / 1e6
    )
    waits = [
        f"{1000 * np.median(each):.0f}, {1000 * max(each):.0f}" for each in (polls, predictions)
    ]
    return [f"{megabytes:.0f}", f"{seconds:.1f}", *waits]


def measure(service, rows, columns):
    lines = table_lines(rows, columns)
    dataset = service.upload(b"".join(lines[: 1 + TRAINING_ROWS]))
    job = service.submit(dataset_id=dataset, **QUICK_ENSEMBLE)
    service.result(job)
    row, table, predictions = b"".join(lines[:2]), b"".join(lines), f"/v1/jobs/{job}/predictions"
    service.post(predictions, content=row)
    for name, request in {
        "upload": {"url": "/v1/datasets"},
        "predict, CSV": {"url": predictions, "headers": {"Accept": "text/csv"}},
        "predict, JSON": {"url": predictions},
    }.items():
        figures = while_others_ask(service, job, row, {**request, "content": table})
        yield [f"{rows:,} x {columns:,}", name, *figures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short run, to check the set-up")
    shapes = [(2000, 50)] if parser.parse_args().quick else [(100_000, 50), (500, 10_000)]
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), "--workers", 1) as service:
        figures = [line for shape in shapes for line in measure(service, *shape)]
        http, predictors = service.family()[0], service.find("predictor.process")
        peaks = peak_megabytes(http.pid), max(peak_megabytes(each.pid) for each in predictors)
    waits = [f"{what} meanwhile: median and longest, ms" for what in ("A poll", "One row")]
    print_table(["Table", "Request", "MB", "Seconds", *waits], figures)
    print("Peak memory: {} MB in the HTTP process, {} MB in a predictor".format(*peaks))


if __name__ == "__main__":
    main()
