"""Machines made of Linux namespaces, each with its own network and folders, on one switch.

The switch lies in a network namespace with no route out, in which the calling program must run:
start that with `ISOLATED`.
"""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.service.harness import RayNode, Service

ISOLATED = ["unshare", "--map-root-user", "--net", "--mount"]
_SUBNET = "10.77.0"
_MOST_HOSTS = 8


def can_isolate():
    found = all(map(shutil.which, ("unshare", "nsenter", "ip")))
    return found and not subprocess.run([*ISOLATED, "true"]).returncode


def _ip(*commands, within=()):
    script = "\n".join(commands)
    subprocess.run([*within, "ip", "-batch", "-"], input=script, text=True, check=True)


def _mac(number):
    return f"02:00:00:00:00:{number:02x}"


class Host:
    def __init__(self, number, own_folders):
        self.address, self._port = f"{_SUBNET}.{number}", f"port{number}"
        mounts = "".join(f"mount -t tmpfs none {folder} && " for folder in own_folders)
        self._holder = subprocess.Popen(  # keeps the namespaces until its input closes
            ["unshare", "--net", "--mount", "sh", "-c", f"{mounts}echo && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline()
        pid = self._holder.pid
        self.enter = ["nsenter", f"--target={pid}", "--net", "--mount", f"--wd={Path.cwd()}"]
        _ip(
            f"link add {self._port} type veth peer name eth0 address {_mac(number)} netns {pid}",
            f"link set {self._port} master switch up",
        )
        _ip(
            "link set lo up",
            f"address add {self.address}/24 dev eth0",
            "link set eth0 up",
            # Fixed, or a failed look-up would tell the others that a host has been cut off.
            *(
                f"neighbour add {_SUBNET}.{other} lladdr {_mac(other)} dev eth0"
                for other in range(2, 2 + _MOST_HOSTS)
            ),
            within=self.enter,
        )

    def cut_off(self):
        """Its packets vanish, and nobody is told."""
        _ip(f"link set {self._port} nomaster")

    def reconnect(self):
        _ip(f"link set {self._port} master switch")

    def close(self):
        self._holder.communicate()


class Deployment(ExitStack):
    """A head, two workers of one CPU and the service, each on a `host` of its own."""

    def __init__(self, folder):
        super().__init__()
        if subprocess.check_output(["ip", "address", "show", "up"]):
            raise RuntimeError(f"Run this in a network of its own, under `{' '.join(ISOLATED)}`.")
        _ip(
            "link set lo up",
            f"link add switch address {_mac(1)} type bridge",
            f"address add {_SUBNET}.1/24 dev switch",
            "link set switch up",
        )
        scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir="/tmp"))
        (folder / "data").mkdir(parents=True)
        hosts = [Host(number, [scratch, folder / "data", "/dev/shm"]) for number in range(2, 6)]
        environment = {
            "ENGPLVM_RAY_ADDRESS": f"{hosts[0].address}:6379",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "ENGPLVM_TOKEN": secrets.token_hex(16),
            "TMPDIR": scratch,
        }
        self.head = RayNode(folder, "head", environment)
        one_cpu = environment | {"ENGPLVM_NODE_CPUS": "1"}
        self.workers = [RayNode(folder, "worker", one_cpu) for _ in range(2)]
        self.service = Service(folder, "--host", hosts[-1].address, **environment)
        for program, host in zip([self.head, *self.workers, self.service], hosts, strict=True):
            program.host, program.command = host, host.enter + program.command
            self.callback(host.close)
            self.callback(program.stop)

    def start(self):
        for program in (self.head, *self.workers, self.service):
            program.start()

    def revive(self):
        """Start again what has ended, as Docker or Kubernetes would."""
        for node in (self.head, *self.workers):
            if not node.running:
                node.kill()  # whatever it has left running
                node.launch()
        if not self.service.running:
            self.service.start()

    def addresses_with_cpus(self):
        nodes = self.service.get("/v1/cluster")["nodes"]
        return {node["address"] for node in nodes if node["cpus"]}
