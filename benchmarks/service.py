"""The service: scaling, polling, memory, the aggregator's cost and a row's latency.

It needs a quiet machine with two cores or more.
"""

import argparse
import asyncio
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.support import print_table
from tests.service.harness import QUICK_ENSEMBLE, Service, curve_csv, wait_until

CLIENTS = 50
POLL_SECONDS = 0.25
GRID = {"dims": [1, 2, 3], "kernels": ["rbf", "matern32"], "starts": 8, "label": "side"}


def start(folder, workers):
    # As users run it: warm, and with Ray's workers at low priority.
    return Service(folder, "--workers", workers, ENGPLVM_WARM_START="1", RAY_worker_niceness="15")


def timed_job(service, workers, rows):
    """Seconds, tasks and the aggregator's CPU seconds for a grid, on workers that have run one."""
    wait_until(lambda: len(service.actors(state="idle")) == workers)
    dataset = service.upload(curve_csv(rows))
    warming = {**GRID, "starts": 2, "iterations": 20}
    service.result(service.submit(dataset_id=dataset, seed=1, **warming))
    cpu = service.metric("engplvm_aggregator_cpu_seconds_total")
    driver = service.find("engplvm_workers.driver")[0]
    driver_cpu = sum(driver.cpu_times()[:2])
    began = time.perf_counter()
    job = service.submit(dataset_id=dataset, **GRID)
    tasks = service.ended(job)["progress"]["done"]
    seconds = time.perf_counter() - began
    return {
        "seconds": seconds,
        "tasks": tasks,
        "aggregator": (service.metric("engplvm_aggregator_cpu_seconds_total") - cpu) / tasks,
        "driver": (sum(driver.cpu_times()[:2]) - driver_cpu) / tasks,
        "result": service.result(job),
        "job": job,
    }


async def poll(service, job, seconds, delay):
    """One client's latencies, and its errors. Plain sockets leave the CPU to the service."""
    url = service.http.base_url
    reader, writer = await asyncio.open_connection(url.host, url.port)
    request = (
        f"GET /v1/jobs/{job} HTTP/1.1\r\nHost: {url.host}\r\n"
        f"Authorization: Bearer {service.token}\r\n\r\n"
    )
    latencies, errors = [], 0
    await asyncio.sleep(delay)
    for _ in range(round(seconds / POLL_SECONDS)):
        began = time.perf_counter()
        writer.write(request.encode())
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
        latencies.append(time.perf_counter() - began)
        errors += json.loads(body).get("state") != "running"
        await asyncio.sleep(POLL_SECONDS - latencies[-1])
    writer.close()
    return latencies, errors


async def poll_together(service, job, seconds):
    delays = np.random.default_rng(0).uniform(0, POLL_SECONDS, CLIENTS)
    clients = await asyncio.gather(*(poll(service, job, seconds, delay) for delay in delays))
    return np.concatenate([times for times, _ in clients]), sum(errors for _, errors in clients)


def during_training(service, finished_job, seconds):
    dataset = service.upload(curve_csv(2000))
    job = service.submit(dataset_id=dataset, **{**GRID, "starts": 200})
    wait_until(lambda: len(service.actors(state="busy")) == 2)
    polls, errors = asyncio.run(poll_together(service, job, seconds))
    predictions = []
    for seed in range(100):
        row = curve_csv(1, seed)
        began = time.perf_counter()
        service.post(f"/v1/jobs/{finished_job}/predictions", content=row)
        predictions.append(time.perf_counter() - began)
    began = time.perf_counter()
    service.post(f"/v1/jobs/{job}/cancel")
    wait_until(lambda: not service.actors(state="busy"))
    return [
        (f"{CLIENTS} clients polling: requests, errors", f"{len(polls)}, {errors}"),
        ("Their median and p99, ms", milliseconds(np.median(polls), np.percentile(polls, 99))),
        ("One row's prediction during training, median ms", milliseconds(np.median(predictions))),
        ("From cancelling to free workers, s", f"{time.perf_counter() - began:.1f}"),
    ]


def memory_growth(service, jobs):
    """Over small jobs, each on a table of its own and asked for a prediction."""
    sizes = {}
    for count in range(1, jobs + 1):
        dataset = service.upload(curve_csv(seed=count))
        job = service.submit(dataset_id=dataset, label="side", **QUICK_ENSEMBLE)
        service.result(job)
        service.post(f"/v1/jobs/{job}/predictions", content=curve_csv(1))
        if count in (jobs // 10, jobs):
            sizes[count] = {p.pid: p.memory_full_info().pss / 1e6 for p in service.family()}
    early, late = sizes.values()
    before, after = sum(early.values()), sum(late.values())
    worst = max(late[pid] / early[pid] for pid in early if pid in late)
    return [
        (
            f"Memory of all processes after job {jobs // 10} and {jobs}, MB",
            f"{before:.0f}, {after:.0f}",
        ),
        ("Its growth, and the most of any process", f"{after / before - 1:.1%}, {worst - 1:.1%}"),
    ]


def milliseconds(*seconds):
    return ", ".join(f"{1000 * value:.1f}" for value in seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short run, to check the set-up")
    parser.add_argument("--only", choices=["speed", "memory"])
    options = parser.parse_args()
    rows, figures = 40 if options.quick else 300, []
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "memory":
            with start(Path(folder), 1) as service:
                one = timed_job(service, 1, rows)
        with start(Path(folder), 2) as service:
            if options.only != "memory":
                two = timed_job(service, 2, rows)
                assert one["result"] == two["result"]
                cost = max(two["aggregator"], two["driver"])
                figures += [
                    (
                        f"{two['tasks']} tasks on 1 and 2 workers, s",
                        f"{one['seconds']:.1f}, {two['seconds']:.1f}",
                    ),
                    ("Speed-up", f"{one['seconds'] / two['seconds']:.2f}"),
                    (
                        "CPU a task in the aggregator and the driver, ms",
                        milliseconds(two["aggregator"], two["driver"]),
                    ),
                    ("Tasks a second that the slower of them allows", f"{1 / cost:.0f}"),
                    ("Mean task length that keeps 1,000 workers busy, s", f"{1000 * cost:.1f}"),
                    *during_training(service, two["job"], 3 if options.quick else 20),
                ]
            if options.only != "speed":
                figures += memory_growth(service, 10 if options.quick else 200)
    print_table(["Measure", "Value"], figures)


if __name__ == "__main__":
    main()
