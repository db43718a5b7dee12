"""Each feature of a default job through each interface, on two small tables and a large one.

A figure is the CPU seconds of every process that takes part, the service's and the browser's too.
The large table is fitted once, by the service, and the other interfaces open that model.
"""

import itertools
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks import page, realistic
from benchmarks.generated import gplvm_table
from benchmarks.support import parser, print_table
from engplvm import Client, EnsembleGPLVM
from engplvm.tables import as_table, describe
from tests.service.harness import BIN, Service, wait_until

WORKERS = 2
LARGE_ROWS = 10_000
INTERFACES = ["REST", "Client", "Command line", "Estimator", "Page"]
CSV = {"Accept": "text/csv"}


def family_seconds():
    """CPU seconds of this process and all below it, alive or ended."""
    seconds, root = 0, psutil.Process()
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


class Stopwatch:
    def __init__(self):
        self.figures = defaultdict(dict)

    @contextmanager
    def __call__(self, feature, interface):
        began = family_seconds()
        yield
        self.figures[feature][interface] = family_seconds() - began

    def rows(self):
        for feature, seconds in self.figures.items():
            yield [feature, *(f"{seconds[i]:.2f}" if i in seconds else "" for i in INTERFACES)]


def tables(seed):
    """Each has a tenth more rows than are trained on."""
    yield "numbers", pd.DataFrame(gplvm_table(220, 10, 2, seed)[0].round(5))
    yield "mixed types", realistic.mixed(seed)[0]
    yield "numbers", pd.DataFrame(gplvm_table(22_000, 50, 4, seed)[0].round(5))


def write_tables(folder, frame, rows):
    """The first rows as the table, and the others as new rows with gaps: one, and all of them."""
    frame = frame.set_axis([f"y{column + 1}" for column in range(frame.shape[1])], axis=1)
    new = frame[rows:].mask(np.random.default_rng(0).random(frame[rows:].shape) < 0.1)
    for name, part in {"table": frame[:rows], "one": new[:1], "new": new}.items():
        part.to_csv(folder / f"{name}.csv", index=False)


def fit_while_polling(service, dataset):
    """The job, and a row of figures on how the service answered while it ran."""
    waits, provisional = {"/healthz": [], "job": []}, None
    began, planning = time.perf_counter(), service.metric("engplvm_aggregator_cpu_seconds_total")
    job = service.submit(dataset_id=dataset)
    status = service.job(job)
    while not status["finished_at"]:
        time.sleep(0.1)
        for name, path in [("/healthz", "/healthz"), ("job", f"/v1/jobs/{job}")]:
            asked = time.perf_counter()
            status = service.get(path)
            waits[name].append(1000 * (time.perf_counter() - asked))
        if not provisional and "embedding" in (status["provisional"] or {}):
            provisional = time.perf_counter() - began
    seconds = time.perf_counter() - began
    planning = service.metric("engplvm_aggregator_cpu_seconds_total") - planning
    spreads = [
        ", ".join(f"{x:.0f}" for x in np.percentile(w, [50, 99, 100])) for w in waits.values()
    ]
    return job, [f"{seconds:.1f}", f"{provisional / seconds:.0%}", f"{planning:.2f}", *spreads]


def over_rest(timed, service, folder):
    def send(route, name):
        content = (folder / f"{name}.csv").read_bytes()
        service.http.post(f"{path}/{route}", content=content, headers=CSV).raise_for_status()

    with timed("Read the table", "REST"):
        dataset = service.upload((folder / "table.csv").read_bytes())
    with timed("Fit", "REST"):
        job, meanwhile = fit_while_polling(service, dataset)
    path = f"/v1/jobs/{job}"
    send("predictions", "one")  # the service opens the model
    with timed("Embedding", "REST"):
        service.http.get(f"{path}/embedding", headers=CSV).raise_for_status()
    with timed("Figures", "REST"):
        service.http.get(f"{path}/report").raise_for_status()
    with timed("Predict one row", "REST"):
        send("predictions", "one")
    with timed("Predict new rows", "REST"):
        send("predictions", "new")
    with timed("Complete new rows", "REST"):
        send("completions", "new")
    return job, meanwhile


def with_client(timed, service, job_id, folder):
    with Client(service.url, service.token) as client:
        job = client.job(job_id)
        with timed("Read the table", "Client"):
            client.upload(folder / "table.csv")
        with timed("Embedding", "Client"):
            job.embedding()
        with timed("Predict one row", "Client"):
            job.predict(folder / "one.csv")
        with timed("Predict new rows", "Client"):
            job.predict(folder / "new.csv")
        with timed("Complete new rows", "Client"):
            job.draw_completions(folder / "new.csv")
        (folder / "model.engplvm").write_bytes(job.download("model"))


def on_the_command_line(timed, folder, *, fit):
    commands = {
        "Read the table": "columns table.csv",
        "Predict one row": "predict model.engplvm one.csv",
        "Predict new rows": "predict model.engplvm new.csv",
        "Complete new rows": "complete model.engplvm new.csv",
    } | ({"Fit": f"run table.csv --out out --overwrite --workers {WORKERS}"} if fit else {})
    for feature, words in commands.items():
        with timed(feature, "Command line"):
            command = [BIN / "engplvm", *words.split()]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def with_estimator(timed, folder, *, fit):
    table, one, new = (pd.read_csv(folder / f"{name}.csv") for name in ("table", "one", "new"))
    with timed("Read the table", "Estimator"):
        describe(as_table(table))
    if fit:
        EnsembleGPLVM(dims=[1], starts=1, iterations=5).fit(table)  # pays for the imports
        with timed("Fit", "Estimator"):
            EnsembleGPLVM().fit(table)
    model = EnsembleGPLVM.load(folder / "model.engplvm")
    model.answers_frame(one)
    with timed("Predict one row", "Estimator"):
        model.answers_frame(one)
    with timed("Predict new rows", "Estimator"):
        model.answers_frame(new)
    with timed("Complete new rows", "Estimator"):
        model.draw_completions(new)


def run(quick=False, seed=31):
    jobs = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Service(folder, "--workers", WORKERS, ENGPLVM_WARM_START="1") as service:
            wait_until(lambda: len(service.actors(state="idle")) == WORKERS)
            for kind, frame in itertools.islice(tables(seed), 1 if quick else None):
                rows = len(frame) * 10 // 11
                timed, title = Stopwatch(), f"{rows:,} x {frame.shape[1]}, {kind}"
                write_tables(folder, frame, rows)
                job, meanwhile = over_rest(timed, service, folder)
                jobs.append([title, *meanwhile])
                with_client(timed, service, job, folder)
                on_the_command_line(timed, folder, fit=rows < LARGE_ROWS)
                with_estimator(timed, folder, fit=rows < LARGE_ROWS)
                page.go_through(timed, service, job, folder)
                print_table([title, *INTERFACES], timed.rows())
    waits = [f"{what}: median, p99 and longest, ms" for what in ("`/healthz`", "A poll")]
    print_table(["Job", "Wall s", "Provisional at", "The plan's CPU s", *waits], jobs)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seed", type=int, default=31, help="of the tables")
    options = options.parse_args()
    run(options.quick, options.seed)
