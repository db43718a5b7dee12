"""Real services and Ray nodes as child processes on loopback, for tests and benchmarks."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

from engplvm_workers.processes import kill_session

PATIENCE = 240  # seconds; only a failing test waits this long
BIN = Path(sys.executable).parent

QUICK_ENSEMBLE = {"dims": [1, 2], "kernels": ["rbf"], "starts": 1, "iterations": 30}
# Enough tasks to be disturbed in mid-job.
LONGER_ENSEMBLE = {**QUICK_ENSEMBLE, "label": "side", "starts": 6, "iterations": 100}
QUICK_MCMC = {"kind": "gp_mcmc", "label": "side", "chains": 2, "warmup": 20, "draws": 20}


def curve_csv(rows=40, seed=0):
    """Four noisy functions of one variable, with an id and a class."""
    random = np.random.default_rng(seed)
    t = random.uniform(-2, 2, rows)
    values = np.c_[t, np.sin(2 * t), t**2, np.cos(t)] + random.normal(0, 0.05, (rows, 4))
    lines = [
        f"{row:03},{','.join(f'{value:.4f}' for value in values[row])},{side}"
        for row, side in enumerate(np.where(t > 0, "right", "left"))
    ]
    return "\n".join(["id,a,b,c,d,side", *lines, ""]).encode()


def wait_until(condition, what="the condition", seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.1)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def signal_all(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


def addresses_in_use(processes):
    """Every IP address that these processes listen on or talk to."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for connection in process.net_connections("inet"):
                found |= {end.ip for end in (connection.laddr, connection.raddr) if end}
    return {address.removeprefix("::ffff:") for address in found}


class Program:
    """A command that can be stopped, killed and started again. It logs to `folder`."""

    def __init__(self, folder, command, environment):
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / f"{secrets.token_hex(4)}.log"
        self.command = [str(word) for word in command]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ENGPLVM_", "RAY_"))}
        # Ray lowers its workers' priority, which starves them on a machine busy with other tests.
        self.environment = inherited | {"RAY_worker_niceness": "0"} | environment
        self.process = None
        self.working_folder = None

    def launch(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.working_folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._log_start = self.log.stat().st_size
        return self

    def logged(self, message):
        """Wait for a log entry with this message since the last launch."""

        def find():
            ended = self.process.poll() is not None
            for line in self.log.read_bytes()[self._log_start :].splitlines(keepends=True):
                if f'"message": "{message}"'.encode() in line and line.endswith(b"\n"):
                    return json.loads(line)
            assert not ended, self.log.read_text()

        return wait_until(find, f'"{message}" in {self.log}')

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def family(self):
        """It and its descendants. Only these may ever be signalled."""
        with suppress(psutil.NoSuchProcess):
            if self.running:
                root = psutil.Process(self.process.pid)
                return [root, *root.children(recursive=True)]
        return []

    def find(self, word):
        """The members of the family whose command line holds `word`."""
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                if any(word in part for part in process.cmdline()[:4]):
                    found.append(process)
        return found

    def stop(self):
        if self.running:
            self.process.terminate()
            try:
                self.process.wait(60)
            finally:
                self.kill()

    def kill(self):
        """SIGKILL to its own process only."""
        self.process.kill()
        self.process.wait()


class Service(Program):
    """`engplvm serve`, with the calls that most tests make."""

    def __init__(self, folder, *options, command=None, **environment):
        self.data_dir = folder / "data"
        command = command or ["engplvm", "serve", "--data-dir", self.data_dir, "--port", 0]
        environment = {"ENGPLVM_WARM_START": "0"} | environment
        super().__init__(folder, [BIN / command[0], *command[1:], *options], environment)
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False)

    def start(self):
        self.url = self.launch().logged("Serving")["url"]
        self.token = self.environment.get("ENGPLVM_TOKEN") or (self.data_dir / "token").read_text()
        self.http.base_url = self.url
        self.http.headers["Authorization"] = f"Bearer {self.token}"
        self.get("/healthz")
        return self

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def get(self, path, **params):
        return _body(self.http.get(path, params=params))

    def post(self, path, **request):
        return _body(self.http.post(path, **request))

    def upload(self, content):
        return self.post("/v1/datasets", content=content)["id"]

    def submit(self, **spec):
        return self.post("/v1/jobs", json=spec)["id"]

    def job(self, job_id):
        return self.get(f"/v1/jobs/{job_id}")

    def ended(self, job_id):
        return wait_until(lambda: (job := self.job(job_id))["finished_at"] and job, "the job")

    def result(self, job_id):
        job = self.ended(job_id)
        assert job["state"] == "succeeded", job
        return self.get(f"/v1/jobs/{job_id}/result")

    def under_way(self, job_id, tasks=2):
        """Wait until the job has done this many tasks, and return its status."""

        def status():
            job = self.job(job_id)
            assert not job["finished_at"], job
            return job["progress"]["done"] >= tasks and job

        return wait_until(status, f"{tasks} tasks")

    def actors(self, **matching):
        actors = self.get("/v1/cluster")["actors"]
        return [actor for actor in actors if matching.items() <= actor.items()]

    @contextmanager
    def actors_frozen(self):
        """No job advances meanwhile, once the results that are on their way have arrived."""
        pids = {actor["pid"] for actor in self.actors()}
        actors = [process for process in self.family() if process.pid in pids]
        signal_all(actors, psutil.Process.suspend)
        try:
            yield
        finally:
            signal_all(actors, psutil.Process.resume)

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


class RayNode(Program):
    def __init__(self, folder, role, environment, command=None):
        command = command or ["python", "-m", "engplvm_workers.node", role]
        super().__init__(folder, [BIN / command[0], *command[1:]], environment)

    def start(self):
        self.launch().logged("Ray node started")
        return self

    def kill(self):
        """As when its machine loses power."""
        if self.running:
            kill_session(self.process.pid)
        self.process.wait()


class RayCluster:
    """A head and worker nodes of one CPU each. A service joins it through `environment`."""

    def __init__(self, folder):
        self.folder = folder
        self.nodes = []
        self._scratch = tempfile.TemporaryDirectory(prefix="ray", dir="/tmp")  # for killed nodes
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.environment = {
            "ENGPLVM_RAY_ADDRESS": f"127.0.0.1:{port}",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_gcs_rpc_server_reconnect_timeout_s": "10",
            "TMPDIR": self._scratch.name,
        }

    def add(self, role, command=None):
        cpus = {"ENGPLVM_NODE_CPUS": "1"} if role == "worker" else {}
        self.nodes.append(RayNode(self.folder, role, self.environment | cpus, command))
        return self.nodes[-1].start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()
        self._scratch.cleanup()


def _body(response):
    assert response.is_success, response.text
    return response.json()
