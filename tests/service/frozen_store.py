"""Freeze a store of the current format: `python -m tests.service.frozen_store`.

Run it once for each new format, and keep the earlier archives.
"""

import json
import shutil
import tempfile
from pathlib import Path

from engplvm_services.store.schema import FORMAT_VERSION
from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, Service, curve_csv

ARCHIVES = Path(__file__).parent / "frozen"


def freeze():
    with tempfile.TemporaryDirectory() as folder:
        with Service(Path(folder), "--workers", 1, ENGPLVM_TOKEN="unsaved") as service:
            dataset = service.upload(curve_csv(24))
            new_rows = curve_csv(3, seed=1).decode()
            jobs = {}
            for spec in ({**QUICK_ENSEMBLE, "label": "side"}, QUICK_MCMC):
                job = service.submit(dataset_id=dataset, **spec)
                jobs[job] = {
                    "result": service.result(job),
                    "predictions": service.post(f"/v1/jobs/{job}/predictions", content=new_rows),
                }
            observed = next(iter(jobs))
            service.post(f"/v1/jobs/{observed}/observations", content=new_rows)
        answers = {"dataset": dataset, "new_rows": new_rows, "jobs": jobs, "observed": observed}
        (service.data_dir / "reserve").unlink()
        (service.data_dir / "answers.json").write_text(json.dumps(answers))
        shutil.make_archive(str(ARCHIVES / f"format_{FORMAT_VERSION}"), "zip", service.data_dir)


if __name__ == "__main__":
    freeze()
