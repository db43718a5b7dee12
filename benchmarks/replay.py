"""How far one job would spread over a cluster: its tasks are timed, then replayed on many workers.

The job runs once, here, and each task's result and CPU time are recorded. A replay drives the real
search again with those results on a simulated clock, so a task waits for exactly the tasks that it
depends on. The aggregator is one thread: its measured time and a cost for each message are charged.
An argument that many tasks share passes through it once, and each worker pays to fetch it.
"""

import argparse
import heapq
import json
import time
from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from benchmarks.jobs import as_data, run_job
from benchmarks.large_tables import DIM, as_rows, measurements
from benchmarks.support import print_table
from engplvm import jobs
from engplvm.runtime.tasks import Failure, execute
from engplvm.specs import parse_spec

SECONDS_A_TASK = 0.003  # in the aggregator or the driver, as benchmarks.service measures
BYTES_A_SECOND = 200e6  # of arguments and results through them


@dataclass(frozen=True)
class Recorded:
    label: str
    seconds: float
    size: int  # of its arguments and its result
    result: bytes | Failure
    parcels: dict[str, int]  # the sizes of its shared arguments, by their digests


def record(start_search, data):
    """Each task of the job, by its key."""
    search, recorded = start_search(), {}
    while tasks := search.ask():
        for task in tasks:
            began = time.process_time()
            result = execute(task, data)
            seconds = time.process_time() - began
            size = len(task.arguments) + (len(result) if isinstance(result, bytes) else 0)
            parcels = {parcel.digest: len(parcel.content) for parcel in task.parcels.values()}
            recorded[task.key] = Recorded(task.label, seconds, size, result, parcels)
            search.tell(task.key, result)
    return recorded


def replay(start_search, recorded, workers):
    """The job's seconds, and the chain of tasks, each freed by the one before, that ended it."""
    search, clock, uses = start_search(), 0.0, Counter()
    ready = deque((task.key, ()) for task in search.ask())
    running = []  # (end, key, chain)
    while search.outcome is None:
        while ready and len(running) < workers:
            key, chain = ready.popleft()
            task = recorded[key]
            sent = sum(size for digest, size in task.parcels.items() if not uses[digest])
            fetched = sum(size for digest, size in task.parcels.items() if uses[digest] < workers)
            uses.update(task.parcels.keys())
            clock += SECONDS_A_TASK + (task.size + sent) / BYTES_A_SECOND
            end = clock + fetched / BYTES_A_SECOND + task.seconds
            heapq.heappush(running, (end, key, (*chain, key)))
        end, key, chain = heapq.heappop(running)
        began = time.process_time()
        search.tell(key, recorded[key].result)
        ready.extend((task.key, chain) for task in search.ask())
        clock = max(clock, end) + time.process_time() - began
    return clock, [recorded[key] for key in chain]


def curved_table(rows, columns):
    random = np.random.default_rng(0)
    signal = np.sin(random.normal(size=(rows, 3)) @ random.normal(0, 0.6, size=(3, columns)))
    return as_data(signal + random.normal(0, 0.1, signal.shape))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1, help="of the table")
    parser.add_argument("--spec", type=json.loads, default={}, help="as JSON")
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 8, 32, 1000])
    options = parser.parse_args()
    random, spec = np.random.default_rng(options.seed), parse_spec(options.spec)
    data = as_rows(measurements(random, random.normal(size=(options.rows, DIM)), options.columns))
    run_job(curved_table(60, 5), dims=[1, 2], iterations=20)  # imports and compiled code

    def start_search():
        return jobs.start_search(spec, data)

    recorded = record(start_search, data)
    replays = {count: replay(start_search, recorded, count) for count in [1, *options.workers]}
    alone = replays[1][0]
    rows = [[count, f"{took:.1f}", f"{alone / took:.2f}"] for count, (took, _) in replays.items()]
    megabytes = sum(task.size for task in recorded.values()) / 1e6
    print(f"{len(recorded)} tasks, whose arguments and results come to {megabytes:,.0f} MB\n")
    print_table(["Workers", "Seconds", "Speed-up"], rows)
    chain = replays[max(replays)][1]
    steps = [[task.label, f"{task.seconds:.2f}"] for task in chain]
    rest = replays[max(replays)][0] - sum(task.seconds for task in chain)
    print_table(
        ["The longest chain", "Seconds"], [*steps, ["planning and messages", f"{rest:.2f}"]]
    )


if __name__ == "__main__":
    main()
