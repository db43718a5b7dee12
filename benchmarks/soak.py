"""Kill and cut off the parts of a cluster at random, and check that nothing is lost or changed.

A head, two workers and the service each run on a host made of namespaces, with no route out. What
dies is restarted, as Docker would. It exits with 1 if anything is lost, damaged or different.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.support import print_table
from tests.service.harness import BIN, QUICK_ENSEMBLE, QUICK_MCMC, curve_csv, signal_all, wait_until
from tests.service.hosts import ISOLATED, Deployment

BLOWS = {  # in 200
    "kill an actor": 60,
    "kill a node": 6,
    "kill the driver": 2,
    "kill the service": 2,
    "kill the head": 1,
    "cut a worker off briefly": 90,
    "cut the service or the head off briefly": 36,
    "cut a worker off until it is given up": 2,
    "cut the head off until it is given up": 1,
}
MAX_BLOWS_A_TASK = 2  # at its third death, a task is rightly given up
SPECS = [
    {**QUICK_MCMC, "chains": 8, "draws": 60},
    {**QUICK_ENSEMBLE, "kind": "ensemble", "label": "side"},
]
TABLE = curve_csv(60)


class Soak:
    def __init__(self, deployment, seed):
        self.deployment, self.service = deployment, deployment.service
        self.chance = random.Random(seed)
        self.accepted = []  # (dataset, job, index into SPECS)
        self.blows = Counter()  # by the blow and the kind of job that it hit
        self.hurt = set()  # the jobs that a blow has hit
        jobs = [self.submit(index)[1] for index in range(len(SPECS))]
        self.undisturbed = [self.service.result(job) for job in jobs]
        self.task_blows = Counter()

    def submit(self, index):
        dataset = self.service.upload(TABLE)
        return dataset, self.service.submit(dataset_id=dataset, **SPECS[index]), index

    def wait_for(self, job):
        wait_until(lambda: self.deployment.revive() or self.service.job(job)["finished_at"])
        return self.service.http.get(f"/v1/jobs/{job}/result")

    def keep_busy(self):
        """Restart what has died, and keep a job of each kind in the queue."""
        self.deployment.revive()
        latest = {index: job for _, job, index in self.accepted}
        for index in range(len(SPECS)):
            if index not in latest or self.service.job(latest[index])["finished_at"]:
                self.accepted.append(self.submit(index))

    def may_hit(self, actor, blow):
        return "briefly" in blow or self.task_blows[task_of(actor)] < MAX_BLOWS_A_TASK

    def strike(self, blow):
        """Whether it struck. Actors are frozen first, to know which tasks the blow will hit."""
        time.sleep(self.chance.uniform(0, 0.2))
        self.keep_busy()
        listed = self.service.actors()
        if not any(actor["state"] == "busy" and self.may_hit(actor, blow) for actor in listed):
            return False
        pids, workers = {actor["pid"] for actor in listed}, self.deployment.workers
        actors = {p.pid: (p, node) for node in workers for p in node.family() if p.pid in pids}
        processes = [process for process, _ in actors.values()]
        signal_all(processes, psutil.Process.suspend)
        try:
            time.sleep(0.7)  # the cluster's state is refreshed twice a second
            busy = [actor for actor in self.service.actors(state="busy") if actor["pid"] in actors]
            if any(word in blow for word in ("actor", "node", "worker")):
                busy = [actor for actor in busy if self.may_hit(actor, blow)]
                busy = self.chance.sample(busy, min(1, len(busy)))
            if not busy or not all(self.may_hit(actor, blow) for actor in busy):
                return False
            actor, node = actors[busy[0]["pid"]]
            if blow.startswith("kill"):
                self.kill(blow, actor, node)
            else:
                self.cut(blow, actor, node)
            if "briefly" not in blow:  # that ends no task
                self.task_blows.update(map(task_of, busy))
            kinds = {job: SPECS[index]["kind"] for _, job, index in self.accepted}
            self.blows[blow, kinds[busy[0]["job_id"]]] += 1
            self.hurt.update(actor["job_id"] for actor in busy)
            return True
        finally:
            signal_all(processes, psutil.Process.resume)

    def kill(self, blow, actor, node):
        victims = {"actor": actor, "node": node, "head": self.deployment.head}
        if blow.endswith("driver"):
            self.service.find("engplvm_workers.driver")[0].kill()
        else:
            victims.get(blow.split()[-1], self.service).kill()

    def cut(self, blow, actor, node):
        """The actor works on, so its result is sent into the cut."""
        if "service" in blow:
            host = self.chance.choice([self.service, self.deployment.head]).host
        else:
            host = (node if "worker" in blow else self.deployment.head).host
        host.cut_off()
        try:
            signal_all([actor], psutil.Process.resume)
            if "briefly" in blow:
                time.sleep(self.chance.uniform(0.2, 2))
            else:
                began, cpus = time.monotonic(), self.deployment.addresses_with_cpus
                wait_until(lambda: node.host.address not in cpus(), "the cut to be noticed")
                print(f"Noticed after {time.monotonic() - began:.0f} s: {blow}", flush=True)
        finally:
            host.reconnect()

    def run(self, count, minutes):
        blows = [name for name, share in BLOWS.items() for _ in range(-(-share * count // 200))]
        self.chance.shuffle(blows)
        deadline = time.monotonic() + 60 * minutes
        for done, blow in enumerate(blows, 1):
            if time.monotonic() > deadline:
                break
            wait_until(lambda blow=blow: self.strike(blow), "a task to hit", 900)
            print(f"{time.strftime('%X')} {done}/{len(blows)} {blow}", file=sys.stderr, flush=True)

    def faults(self):
        found = []
        self.deployment.revive()
        for dataset, job, index in self.accepted:
            paths = [f"/v1/datasets/{dataset}", f"/v1/jobs/{job}"]
            if lost := [path for path in paths if self.service.http.get(path).is_error]:
                found += [f"{path} is lost" for path in lost]
                continue
            if self.wait_for(job).json() != self.undisturbed[index]:
                found.append(f"job {job} differs: {self.service.job(job)}")
        check = [BIN / "engplvm", "check", "--data-dir", self.service.data_dir]
        if subprocess.run([*self.service.host.enter, *check]).returncode:
            found.append("the store is damaged")
        return found


def task_of(actor):
    return actor["job_id"], actor["task_key"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one blow of each kind")
    parser.add_argument("--blows", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=120, help="after which no blow falls")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        again = [sys.executable, "-m", "benchmarks.soak", "--isolated", *sys.argv[1:]]
        os.execvp(ISOLATED[0], [*ISOLATED, *again])
    folder = Path(tempfile.mkdtemp(prefix="engplvm-soak-"))
    print(f"The logs are in {folder}", file=sys.stderr)
    with Deployment(folder) as deployment:
        deployment.start()
        soak = Soak(deployment, options.seed)
        soak.run(1 if options.quick else options.blows, options.minutes)
        faults = soak.faults()
    kinds = [spec["kind"] for spec in SPECS]
    rows = [[blow, *(soak.blows[blow, kind] for kind in kinds)] for blow in BLOWS]
    totals = [sum(soak.blows[blow, kind] for blow in BLOWS) for kind in kinds]
    print_table(["Blow", *kinds], [*rows, ["all", *totals]])
    print(f"Most blows to one task: {max(soak.task_blows.values(), default=0)}")
    print(f"Jobs accepted: {len(soak.accepted)}; hit: {len(soak.hurt)}; faults: {len(faults)}")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
