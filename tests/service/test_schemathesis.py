import subprocess

from tests.service.harness import BIN


def test_generated_requests_meet_no_server_error(service, dataset, ensemble_job, tmp_path):
    # With a real job's id, requests reach the predictor and do not all end in 404.
    (tmp_path / "schemathesis.toml").write_text(
        f'[[operations]]\ninclude-tag = "results"\nparameters = {{ job_id = "{ensemble_job}" }}\n'
    )
    command = [
        *(BIN / "schemathesis", "run", f"{service.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {service.token}"),
        *("--checks", "not_a_server_error,response_schema_conformance"),
        *("--phases", "examples,fuzzing", "--max-examples", "20", "--seed", "0"),
        *("--suppress-health-check", "all", "--request-timeout", "120", "--no-color"),
        *("--exclude-method", "DELETE"),  # other tests share this service
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert service.metric('engplvm_request_seconds_count{method="POST",route="/v1/jobs",') >= 20
