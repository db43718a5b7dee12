"""Stores that earlier versions wrote still open, and still answer as they did."""

import json
import shutil

import pytest
from fastapi.testclient import TestClient

from engplvm_api.app import create_app
from engplvm_services.service import Service
from engplvm_services.settings import Settings
from tests.service.frozen_store import ARCHIVES
from tests.service.harness import QUICK_ENSEMBLE


@pytest.mark.parametrize("archive", sorted(ARCHIVES.glob("format_*")), ids=lambda path: path.stem)
def test_a_frozen_store(archive, tmp_path, request):
    shutil.unpack_archive(archive, tmp_path)
    answers = json.loads((tmp_path / "answers.json").read_text())
    service = Service(tmp_path, Settings(), workers=None, ray_address=None)  # never started: no Ray
    request.addfinalizer(service.predictor.stop)
    request.addfinalizer(service.store.close)
    http = TestClient(create_app(service, "token"), headers={"Authorization": "Bearer token"})

    for job, then in answers["jobs"].items():
        assert http.get(f"/v1/jobs/{job}/result").json() == then["result"]
        assert http.get(f"/v1/jobs/{job}").json()["answer"]["summary"] == then["result"]["summary"]
        assert http.get(f"/v1/jobs/{job}/views").is_success
        now = http.post(f"/v1/jobs/{job}/predictions", content=answers["new_rows"]).json()
        for row, old in zip(now["rows"], then["predictions"]["rows"], strict=True):
            assert row["probabilities"] == pytest.approx(old["probabilities"], abs=0.01)
    assert http.get(f"/v1/jobs/{answers['observed']}/observations").json()["rows"] == 3
    spec = {"dataset_id": answers["dataset"], **QUICK_ENSEMBLE}
    assert http.post("/v1/jobs", json=spec).status_code == 202
    assert http.post("/v1/jobs", json={"extends": answers["observed"]}).status_code == 202
