"""A data folder whose files are damaged or lost, or whose disk is full."""

import json
import random
import shutil
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from engplvm_api import cli
from engplvm_api.app import create_app
from engplvm_services.service import Service
from engplvm_services.settings import Settings
from engplvm_services.store.checking import check_store
from engplvm_services.store.database import Store
from tests.service.frozen_store import ARCHIVES

DESCRIPTION = {"rows": 1, "columns": []}
DELETE_ON_A_FULL_DISK = """
import contextlib, pathlib, sys
from engplvm_services.store.database import Store

root = pathlib.Path(sys.argv[1])

def fill():
    with contextlib.suppress(OSError), (root / "filler").open("ab", buffering=0) as filler:
        for _ in range(10_000):
            filler.write(bytes(4096))

store = Store(root / "data")
datasets = [store.add_dataset(None, b"table", {"rows": 1, "columns": []}) for _ in range(3)]
fill()
store.delete_dataset(datasets[0])
fill()
store.delete_dataset(datasets[1])
store.close()
fill()
store = Store(root / "data")
store.delete_dataset(datasets[2])
assert store.datasets(0, 10) == ([], 0)
"""


@pytest.fixture
def folder(tmp_path):
    """The released version's store, upgraded."""
    shutil.unpack_archive(ARCHIVES / "format_1.zip", tmp_path / "data")
    (tmp_path / "data/answers.json").rename(tmp_path / "answers.json")
    (tmp_path / "data/token").write_text("token")
    Store(tmp_path / "data").close()
    return tmp_path / "data"


@pytest.fixture
def stored(folder):
    return json.loads((folder.parent / "answers.json").read_text())


@pytest.fixture
def serve(request):
    def start(folder):
        service = Service(folder, Settings(), workers=None, ray_address=None)  # with no Ray
        request.addfinalizer(service.predictor.stop)
        request.addfinalizer(service.store.close)
        return TestClient(create_app(service, "token"), headers={"Authorization": "Bearer token"})

    return start


def engplvm(*words):
    return CliRunner().invoke(cli.app, [str(word) for word in words], catch_exceptions=False)


def flip(path, bit):
    content = bytearray(path.read_bytes())
    content[bit // 8] ^= 1 << bit % 8
    path.write_bytes(content)


@pytest.mark.parametrize("upgraded", [True, False])
def test_one_flipped_bit_in_any_file_is_found_and_named(folder, upgraded):
    if not upgraded:
        shutil.unpack_archive(ARCHIVES / "format_2.zip", folder := folder.with_name("current"))
        (folder / "answers.json").unlink()
        Store(folder).close()
    assert engplvm("check", "--data-dir", folder).exit_code == 0
    chance = random.Random(0)
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    assert len(files) > 60
    for path in files:
        if path.name not in ("lock", "reserve"):  # these hold nothing
            bit = chance.randrange(8 * path.stat().st_size)
            flip(path, bit)
            named = {str(damage.path) for damage in check_store(folder).damage}
            assert named == {str(path).removesuffix(".crc32")}
            flip(path, bit)
    (path := next(folder.glob("jobs/*/outcome"))).unlink()
    ran = engplvm("check", "--data-dir", folder)
    assert ran.exit_code == 1 and str(path) in ran.output


@pytest.mark.parametrize(
    ("file", "method", "route"),
    [
        ("result.json", "GET", "result"),
        ("result.json", "POST", "observations"),
        ("outcome", "POST", "predictions"),
        ("rows", "GET", "embedding"),
    ],
)
def test_a_damaged_file_is_named_and_never_used(folder, stored, serve, file, method, route):
    http, job = serve(folder), stored["observed"]
    flip(folder / "jobs" / job / file, 4000)
    response = http.request(method, f"/v1/jobs/{job}/{route}", content=stored["new_rows"])
    assert response.status_code == 500 and f"{job}/{file} is damaged" in response.json()["detail"]
    flip(folder / "jobs" / job / file, 4000)
    assert http.get(f"/v1/jobs/{job}/observations").json()["rows"] == 3


def test_a_changed_row_is_refused_and_can_be_deleted(folder, stored, serve):
    database, job = folder / "engplvm.sqlite", stored["observed"]
    database.write_bytes(database.read_bytes().replace(b'"iterations": 30', b'"iterations": 31'))
    http = serve(folder)
    http.app.state.service._aggregator.cancel = lambda job_id: None  # it is not running
    assert job in http.get(f"/v1/jobs/{job}").json()["detail"]
    assert job in engplvm("check", "--data-dir", folder).output
    assert http.delete(f"/v1/jobs/{job}").status_code == 204
    assert http.get("/v1/jobs").json()["total"] == 1


def test_what_the_database_has_lost_is_set_aside_and_comes_back(tmp_path, caplog):
    store = Store(tmp_path / "first")
    store.close()
    store = Store(tmp_path / "first")
    dataset = store.add_dataset("table.csv", b"table", DESCRIPTION)
    fields = {"dataset_id": dataset, "spec": {"seed": 3}, "data_digest": "", "request_digest": ""}
    queued, finished = (store.add_job(b"data", b"rows", **fields) for _ in range(2))
    store.disk.write(store.job_files(finished).outcome, b"outcome")
    store.disk.write(store.job_files(finished).result, b'{"summary": "Two dims."}')
    crashed = shutil.copytree(tmp_path / "first", tmp_path / "crashed")
    store.close()
    (crashed / "engplvm.sqlite-wal").write_bytes(b"")

    store = Store(crashed)
    assert store.jobs(0, 10) == ([], 0)
    assert sum("--restore" in message for message in caplog.messages) == 3
    store.close()
    assert finished in engplvm("check", "--data-dir", crashed).output
    assert engplvm("check", "--restore", "--data-dir", crashed).output.count("Restored") == 3

    store = Store(crashed)
    assert store.table_file(dataset).read_bytes() == b"table"
    assert store.active_jobs() == [queued] and store.job(queued)["spec"] == {"seed": 3}
    assert store.job(finished)["answer"]["summary"] == "Two dims."
    store.close()


def test_a_backup_of_a_running_service_answers_as_it_does(folder, stored, serve, tmp_path):
    http, job = serve(folder), stored["observed"]
    http.patch(f"/v1/jobs/{job}", json={"name": "only in the log so far"})
    assert engplvm("backup", tmp_path / "copy", "--data-dir", folder).exit_code == 0
    restored = serve(tmp_path / "copy")
    for path in ("/v1/jobs", "/v1/datasets", f"/v1/jobs/{job}/result"):
        assert restored.get(path).json() == http.get(path).json()
    assert restored.get(f"/v1/jobs/{job}").json()["name"] == "only in the log so far"


def test_a_disk_that_another_program_has_filled_still_deletes(tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("This user cannot mount a small file system")
    script = 'mount -t tmpfs -o size=20m none "$2" && exec "$0" -c "$1" "$2"'
    command = ["sh", "-c", script, sys.executable, DELETE_ON_A_FULL_DISK, tmp_path]
    subprocess.run([*own_mounts, *command], check=True)
