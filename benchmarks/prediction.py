"""Predict oil_test over REST, beside GPy's `infer_newX` with one model. Needs a quiet machine."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import support
from benchmarks.jobs import NARROW_SEARCH
from benchmarks.public_tables import table_path
from tests.service.harness import Service


def timed(service, job, table):
    started = time.perf_counter()
    rows = service.post(f"/v1/jobs/{job}/predictions", content=table)["rows"]
    return time.perf_counter() - started, rows


def one_at_a_time(service, job, table, count):
    header, *lines = table.splitlines()
    answers = [timed(service, job, header + b"\n" + line) for line in lines[:count]]
    return np.median([seconds for seconds, _ in answers]), [rows[0] for _, rows in answers]


def numbers(rows):
    return np.array([[*r["probabilities"].values(), *r["latent"], r["log_density"]] for r in rows])


def main():
    options = support.parser(__doc__).parse_args()
    train, _ = support.load_table(options.inputs, "oil_train")
    new, truth = support.load_table(options.inputs, "oil_test")
    table = table_path(options.inputs, "oil_test").read_bytes()
    spec, count = (NARROW_SEARCH, 10) if options.quick else ({}, 100)
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), "--workers", 2) as service:
        dataset = service.upload(table_path(options.inputs, "oil_train").read_bytes())
        job = service.submit(dataset_id=dataset, label="label", **spec)
        service.result(job)
        first, rows = timed(service, job, table)
        warm = np.median([timed(service, job, table)[0] for _ in range(5)])
        idle, alone = one_at_a_time(service, job, table, count)
        training = service.submit(dataset_id=dataset, seed=1)
        service.under_way(training)
        busy, _ = one_at_a_time(service, job, table, count)
        assert service.job(training)["state"] == "running"
    centre, iterations = train.mean(axis=0), 5 if options.quick else 500
    gpy = support.run_peer(
        "gpy_new_rows",
        train=train - centre,
        new=(new - centre)[: 20 if options.quick else None],
        iterations=iterations,
    )["seconds"]
    apart = np.abs(numbers(alone) - numbers(rows[:count])).max()
    support.print_table(
        ["Measure", "Figure"],
        [
            ["Accuracy on oil_test", f"{np.mean(truth == [row['label'] for row in rows]):.1%}"],
            ["1000 rows, first request", f"{first:.2f} s"],
            ["1000 rows, warm", f"{warm:.2f} s"],
            ["GPy's infer_newX", f"{gpy:.1f} s, {gpy / warm:.0f} times as long"],
            ["One row, median", f"{1000 * idle:.0f} ms"],
            ["One row during training, median", f"{1000 * busy:.0f} ms"],
            ["Largest change in a row's answer when sent alone", f"{apart:.0e}"],
        ],
    )


if __name__ == "__main__":
    main()
