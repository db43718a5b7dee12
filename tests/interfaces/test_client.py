"""The client, and the commands built on it, against a real service."""

import io
import json
import re
import socket
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

from engplvm import Client, EnsembleGPLVM, EnsembleGPLVMClassifier, InputError, ReadingNote, plots
from engplvm.client import Conflict, JobFailed, NotFound, ServiceError, Unauthorized, Unavailable
from tests.interfaces.mixed import QUICK, patients
from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv

FRAME = pd.read_csv(io.BytesIO(curve_csv()), dtype={"id": str}, index_col="id")
FRAME["side"] = FRAME["side"].map({"left": "10", "right": "9"})  # text and numbers sort apart
VALUES = FRAME.drop(columns="side")
ENDLESS = QUICK_MCMC | {"chains": 1, "draws": 20_000}


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url, service.token) as connected:
        yield connected


@pytest.fixture(scope="module")
def job(client):
    return client.submit(FRAME, label="side", seed=3, **QUICK_ENSEMBLE).wait()


def test_the_estimators_give_the_services_answer(client, job):
    classifier = EnsembleGPLVMClassifier(random_state=3, **QUICK_ENSEMBLE).fit(
        VALUES, FRAME["side"]
    )
    assert classifier.result_["cells"] == job.result()["cells"]
    np.testing.assert_allclose(
        classifier.predict_proba(VALUES),
        job.predict(FRAME)[[f"probability_{name}" for name in classifier.classes_]],
        rtol=1e-6,
    )
    unlabelled = client.submit(VALUES.to_numpy(), **QUICK_ENSEMBLE).wait()
    np.testing.assert_allclose(
        EnsembleGPLVM(**QUICK_ENSEMBLE).fit(VALUES).embedding_,
        unlabelled.embedding().filter(regex=r"latent_\d"),
        rtol=1e-6,
    )


def test_answers_are_data_frames_with_the_tables_own_index(job):
    assert job.embedding().index.equals(FRAME.index)
    assert job.rows()["value_a"].equals(FRAME["a"])
    assert job.cells()["probability"].sum() == pytest.approx(1)
    some = FRAME.reset_index(drop=True).iloc[4:8:2].assign(b=np.nan)
    answers = job.predict(some)
    assert answers.index.tolist() == ["4", "6"] and (answers["sd_b"] > 0).all()
    latents = job.embedding().filter(regex=r"latent_\d")
    assert np.corrcoef(job.decode(latents)["value_a"], FRAME["a"])[0, 1] > 0.9
    samples = job.samples()
    assert len(samples["draws"]) == len(samples["log_weights"])
    assert job.observe(FRAME[:3])["rows"] == 3


def test_every_view_is_drawn(client, job, tmp_path):
    chains = client.submit(FRAME, **QUICK_MCMC).wait()
    for view in plots.VIEWS:
        figure = (chains if view == "traces" else job).plot(view)
        figure.savefig(tmp_path / f"{view}.svg")
        assert all(axes.has_data() for axes in figure.axes)
    with pytest.raises(InputError, match="posterior"):
        job.plot("traces")


def test_a_downloaded_model_gives_the_services_answers(job, tmp_path):
    (tmp_path / "model").write_bytes(job.download("model"))
    loaded = EnsembleGPLVMClassifier.load(tmp_path / "model")
    assert loaded.random_state == 3
    pd.testing.assert_frame_equal(loaded.answers_frame(FRAME), job.predict(FRAME))


def test_notes_come_with_every_form_of_answer(service, job):
    with pytest.warns(ReadingNote) as caught:
        notes = job.predict(VALUES.to_numpy()[:, ::-1]).attrs["notes"]
    assert notes == [str(warning.message) for warning in caught]
    assert {warning.filename for warning in caught} == {__file__}
    assert "by position" in notes[0] and "do not fit" in notes[-1]

    path, rows = f"/v1/jobs/{job.id}/predictions", VALUES.to_numpy()[:, ::-1].tolist()
    assert service.post(path, json=rows)["notes"] == notes
    csv = service.http.post(path, json=rows, headers={"Accept": "text/csv"})
    assert json.loads(csv.headers["Engplvm-Notes"]) == notes


def test_a_mixed_table_is_filled_and_completed(service, client):
    frame, _ = patients(60)
    job = client.submit(frame, **QUICK).wait()
    assert set(job.rows()["value_site"]) == {"north", "east", "south"}
    assert "value_site" not in job.rows(fills=False) and "sd_age" not in job.predict(
        frame, fills=False
    )

    first, second = job.draw_completions(count=2)
    assert first.index.equals(frame.index) and first.notna().all(axis=None)
    assert (first["age"] != second["age"]).equals(frame["age"].isna())
    pd.testing.assert_frame_equal(job.draw_completions(frame, 2)[0], first)
    tables = service.get(f"/v1/jobs/{job.id}/completions", count=2)["tables"]
    assert [row["values"]["site"] for row in tables[1]] == second["site"].tolist()


def test_a_submission_can_be_retried(client):
    stored = len(client.datasets())
    first, again = (
        client.submit(FRAME, idempotency_key="é", name="A", **ENDLESS) for _ in range(2)
    )
    first.cancel()
    assert (again.id, again.status()["name"]) == (first.id, "A")
    with pytest.raises(InputError, match="different request"):
        client.submit(FRAME, idempotency_key="é", **QUICK_ENSEMBLE)
    with pytest.raises(InputError, match="nope"):
        client.submit(FRAME, label="nope")
    assert len(client.datasets()) == stored + 1


def test_a_job_is_extended_and_renamed(job):
    child = job.extend(starts=2).wait()
    child.rename("More starts")
    status = child.status()
    assert (status["name"], status["parent_id"]) == ("More starts", job.id)


def test_an_upload_says_how_it_was_read(client):
    frame = pd.DataFrame({0: [1.5, 2.5], "mixed": [1, "32 TE"], "when": pd.Timestamp("2024")})
    dataset = client.upload(frame.set_axis(pd.Index([1990, 2001], name="year")))
    roles = client.dataset(dataset.id).columns["role"]
    assert roles[["0", "when", "year"]].tolist() == ["feature", "ignored", "id"]
    assert dataset.id in client.datasets()["id"].tolist()
    client.delete_dataset(dataset)
    with pytest.raises(NotFound):
        client.dataset(dataset.id)


def test_errors_are_typed(service, client):
    for token in ("wrong", "pässwört"):
        with pytest.raises(Unauthorized):
            Client(service.url, token).jobs()
    with pytest.raises(InputError, match="line end"):
        Client(service.url, "two\nlines")
    with socket.socket() as deaf, pytest.raises(Unavailable, match="engplvm serve"):
        deaf.bind(("127.0.0.1", 0))
        Client(f"http://127.0.0.1:{deaf.getsockname()[1]}", "any").jobs()
    job = client.submit(FRAME, **ENDLESS)
    with pytest.raises(TimeoutError):
        job.wait(timeout=0)
    job.cancel()
    with pytest.raises(JobFailed, match="cancelled"):
        job.wait()
    with pytest.raises(Conflict):
        job.result()


def test_no_error_of_httpx_escapes(monkeypatch):
    def login_page(transport, request):
        return httpx.Response(200, html="Log in first")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", login_page)
    with pytest.raises(ServiceError, match="text/html"):
        Client("http://service.invalid", "any").cluster()
    for proxy in ("socks5://proxy.invalid", "socks4://proxy.invalid"):
        monkeypatch.setenv("all_proxy", proxy)
        with pytest.raises(ServiceError):
            Client("http://service.invalid", "any").cluster()


def test_the_local_token_is_sent_to_no_other_host(tmp_path, monkeypatch):
    def echo_token(transport, request):
        return httpx.Response(200, json={"token": request.headers.get("Authorization")})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", echo_token)
    monkeypatch.delenv("ENGPLVM_TOKEN", raising=False)
    (tmp_path / "token").write_text("secret")
    assert Client("http://localhost:1", data_dir=tmp_path).cluster()["token"] == "Bearer secret"
    assert Client("http://service.invalid", data_dir=tmp_path).cluster()["token"] is None


def test_commands_for_a_service(service, cli, monkeypatch):
    monkeypatch.setenv("ENGPLVM_URL", service.url)
    monkeypatch.setenv("ENGPLVM_DATA_DIR", str(service.data_dir))
    monkeypatch.delenv("ENGPLVM_TOKEN", raising=False)
    Path("rows.csv").write_bytes(curve_csv())
    Path("quick.json").write_text(json.dumps(QUICK_ENSEMBLE))
    Path("endless.json").write_text(json.dumps(ENDLESS))

    job = cli("submit", "rows.csv", "--label", "side", "--spec", "quick.json", "--wait")[1].strip()
    assert re.match(r"succeeded: (\d+) of \1 tasks", cli("status", job)[1])
    assert job in cli("status")[1]
    output = cli("result", job, "--out", "out")[1]
    assert json.loads(Path("out/result.json").read_text())["summary"] in output
    assert len(pd.read_csv("out/embedding.csv")) == 40
    assert "<html" in Path("out/report.html").read_text()
    predictions = pd.read_csv(io.StringIO(cli("predict", job, "rows.csv")[1]))
    assert (predictions["label"] == pd.read_csv("rows.csv")["side"]).mean() > 0.9
    # The service sums on one thread and this process on several, so the last digits may differ.
    from_file = pd.read_csv(io.StringIO(cli("predict", "out/model.engplvm", "rows.csv")[1]))
    pd.testing.assert_frame_equal(from_file, predictions, rtol=1e-6, atol=1e-6)

    endless = cli("submit", "rows.csv", "--spec", "endless.json")[1].strip()
    assert cli("cancel", endless)[:2] == (0, "cancelled\n")
    code, _, error = cli("result", endless, "--wait")
    assert (code, "cancelled" in error) == (1, True)
    assert cli("submit", "rows.csv", "--label", "nope")[0] == 2
