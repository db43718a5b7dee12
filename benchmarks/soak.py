"""Kill actors, nodes, the head and the service at random, and check that nothing is lost.

It starts its own cluster on loopback, restarts what dies as Docker would, and signals only
processes that it started. It exits with 1 if a dataset or job is lost or a result differs.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.support import print_table
from tests.service.harness import (
    QUICK_ENSEMBLE,
    QUICK_MCMC,
    RayCluster,
    Service,
    curve_csv,
    wait_until,
)

VICTIMS = {"actor": 26, "node": 10, "service": 6, "driver": 4, "head": 4}  # in 50 kills
MAX_KILLS_A_TASK = 2
SPECS = [
    {**QUICK_MCMC, "chains": 6, "draws": 100},
    {**QUICK_MCMC, "chains": 6, "draws": 100, "scheme": "aa", "seed": 1},
    {**QUICK_ENSEMBLE, "label": "side", "starts": 3},
]
TURNS = [0, 1, 0, 2, 0, 1, 0, 1]  # few ensembles, as each new actor imports TensorFlow for them
TABLE = curve_csv(100)


class Soak:
    def __init__(self, service, cluster, seed):
        self.service, self.cluster = service, cluster
        self.chance = random.Random(seed)
        self.expected = [service.result(self.submit(spec)[1]) for spec in SPECS]
        self.accepted = []  # (dataset, job, index into SPECS)
        self.kills = Counter()
        self.task_kills = Counter()

    def submit(self, spec):
        dataset = self.service.upload(TABLE)
        return dataset, self.service.submit(dataset_id=dataset, **spec)

    def revive(self):
        for node in self.cluster.nodes:
            if not node.running:
                node.launch()
        if not self.service.running:
            self.service.start()

    def keep_busy(self):
        """Restart what has died, and keep two jobs in the queue."""
        self.revive()
        status = self.service.get("/v1/cluster")
        if status["queue"]["jobs"] < 2:
            index = TURNS[len(self.accepted) % len(TURNS)]
            self.accepted.append((*self.submit(SPECS[index]), index))
        return status

    def pause(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.keep_busy()
            time.sleep(0.25)

    def strike(self, victim):
        """Whether it killed. Actors are frozen first, to know which tasks the kill will hit."""
        self.pause(self.chance.uniform(0, 2))
        pids = {actor["pid"] for actor in self.keep_busy()["actors"]}
        actors = {p.pid: (p, n) for n in self.cluster.nodes for p in n.family() if p.pid in pids}
        if not actors:
            return False
        processes = [process for process, _ in actors.values()]
        signal_all(processes, psutil.Process.suspend)
        try:
            time.sleep(1.2)  # the cluster's state is refreshed twice a second
            busy = [actor for actor in self.service.actors(state="busy") if actor["pid"] in actors]
            if busy and victim in ("actor", "node"):
                busy = [self.chance.choice(busy)]
            tasks = [(actor["job_id"], actor["task_key"]) for actor in busy]
            if not busy or any(self.task_kills[task] >= MAX_KILLS_A_TASK for task in tasks):
                return False
            self.kill(victim, *actors[busy[0]["pid"]])
            self.task_kills.update(tasks)
            self.kills[victim] += 1
            return True
        finally:
            signal_all(processes, psutil.Process.resume)

    def kill(self, victim, actor, node):
        if victim == "actor":
            actor.kill()
        elif victim == "driver":
            self.service.find("engplvm_workers.driver")[0].kill()
        else:
            {"node": node, "head": self.cluster.nodes[0], "service": self.service}[victim].kill()

    def run(self, kills):
        victims = [name for name, share in VICTIMS.items() for _ in range(-(-share * kills // 50))]
        self.chance.shuffle(victims)
        for count, victim in enumerate(victims, 1):
            wait_until(lambda victim=victim: self.strike(victim), "a task to hit", 900)
            print(f"{count}/{len(victims)} {victim}", file=sys.stderr, flush=True)

    def faults(self):
        found = []
        for dataset, job, index in list(self.accepted):
            paths = [f"/v1/datasets/{dataset}", f"/v1/jobs/{job}"]
            if lost := [path for path in paths if self.service.http.get(path).is_error]:
                found += [f"{path} is lost" for path in lost]
                continue
            wait_until(lambda job=job: self.service.job(job)["finished_at"] or self.revive())
            if self.service.http.get(f"/v1/jobs/{job}/result").json() != self.expected[index]:
                found.append(f"job {job} differs: {self.service.job(job)}")
        return found


def signal_all(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one kill of each kind or so")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="engplvm-soak-"))
    print(f"Logs and the store are in {folder}", file=sys.stderr)
    with RayCluster(folder) as cluster:
        for role in ("head", "worker", "worker"):
            cluster.add(role)
        with Service(folder, **cluster.environment) as service:
            soak = Soak(service, cluster, options.seed)
            soak.run(3 if options.quick else options.kills)
            soak.revive()
            faults = soak.faults()
    print_table(["Victim", "SIGKILLs"], [*soak.kills.most_common(), ("all", soak.kills.total())])
    print(f"Most kills to one task: {max(soak.task_kills.values())}")
    print(f"Datasets and jobs accepted: {len(soak.accepted)} of each; faults: {len(faults)}")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
