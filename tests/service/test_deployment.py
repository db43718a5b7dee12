"""What the service promises to a proxy, to a machine with GPUs and to Kubernetes."""

import asyncio
import subprocess
import sys
from pathlib import Path

import yaml
from uvicorn.protocols.http.auto import AutoHTTPProtocol
from uvicorn.server import ServerState

from engplvm_api.serve import http_config
from engplvm_workers.environment import ray_environment

CADDY_IDLE_SECONDS = 120
FIRST_MEMBER = """
import os, sys
from engplvm_workers.actor import Worker

class Watch:
    def find_spec(name, *_):
        if name == "tensorflow":
            os._exit(os.environ["CUDA_VISIBLE_DEVICES"] != "-1")

os.environ["CUDA_VISIBLE_DEVICES"] = "0"
Worker()
assert "tensorflow" not in sys.modules
sys.meta_path.insert(0, Watch)
import engplvm.gplvm.member
sys.exit("TensorFlow was never imported.")
"""
MANIFESTS = {
    manifest["kind"]: manifest
    for path in Path(__file__).parents[2].glob("deploy/kubernetes/*.yaml")
    for manifest in yaml.safe_load_all(path.read_text())
}


def test_an_idle_connection_outlasts_that_of_a_proxy():
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    async def seconds_until_it_is_closed():
        config, state, loop = http_config(app), ServerState(), asyncio.get_running_loop()
        server = await loop.create_server(lambda: AutoHTTPProtocol(config, state, {}), "127.0.0.1")
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n")
        await reader.readuntil(b"\r\n\r\n")
        [connection] = state.connections
        seconds = connection.timeout_keep_alive_task.when() - loop.time()
        writer.close()
        server.close()
        return seconds

    assert asyncio.run(seconds_until_it_is_closed()) > CADDY_IDLE_SECONDS


def test_kuberay_runs_ray_as_the_service_would(tmp_path):
    cluster = MANIFESTS["RayCluster"]["spec"]
    [workers] = cluster["workerGroupSpecs"]
    assert workers["template"]["spec"]["restartPolicy"] == "Never"
    assert workers["rayStartParams"]["num-gpus"] == "0"
    own = ray_environment({}, tmp_path, "head:6379")
    for group in (cluster["headGroupSpec"], workers):
        [container] = group["template"]["spec"]["containers"]
        given = {entry["name"]: entry.get("value") for entry in container["env"]}
        shared = [name for name in own if name.startswith(("RAY_USAGE", "RAY_health", "RAY_AUTH"))]
        assert len(shared) == 5 and all(given[name] == own[name] for name in shared)


def test_the_manifests_name_each_other():
    cluster, pod = MANIFESTS["RayCluster"], MANIFESTS["StatefulSet"]["spec"]["template"]
    head = cluster["spec"]["headGroupSpec"]["template"]
    [api], [ray] = pod["spec"]["containers"], head["spec"]["containers"]
    address = f"{cluster['metadata']['name']}-head-svc:{ray['ports'][0]['containerPort']}"
    assert {"name": "ENGPLVM_RAY_ADDRESS", "value": address} in api["env"]
    assert next(entry for entry in ray["env"] if entry["name"] == "RAY_AUTH_TOKEN") in api["env"]
    assert MANIFESTS["Service"]["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    guarded = MANIFESTS["NetworkPolicy"]["spec"]["podSelector"]["matchLabels"]
    for template in (pod, head, cluster["spec"]["workerGroupSpecs"][0]["template"]):
        assert guarded.items() <= template["metadata"]["labels"].items()


def test_an_actor_hides_the_gpus_and_imports_tensorflow_only_for_a_member():
    subprocess.run([sys.executable, "-c", FIRST_MEMBER], check=True)
