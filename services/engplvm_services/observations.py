"""Rows that arrive after a job has ended: a log beside its result, which stays as it was."""

import asyncio
import json
import threading

import numpy as np

from engplvm.ensemble.sequential import running_posterior
from engplvm.runtime.records import Record
from engplvm.tables import ReadOptions
from engplvm_services.idempotency import check_same_request, keyed_request
from engplvm_services.jobs import Jobs
from engplvm_services.predictor import Predictor
from engplvm_services.store.database import Store
from engplvm_services.store.files import JobFiles


class Observations:
    def __init__(self, store: Store, jobs: Jobs, predictor: Predictor) -> None:
        self._store, self._jobs, self._predictor = store, jobs, predictor
        self._appending = threading.Lock()

    async def add(
        self, job_id: str, content: bytes, options: ReadOptions, idempotency_key: str | None
    ) -> Record:
        """The posterior just after these rows, which a repeated key counts only once."""
        files = self._jobs.finished_files(job_id, "ensemble")
        lane = self._predictor.lane_for_rows(content, self._store.job(job_id))
        rows, log_likelihoods, notes = await lane.call(
            "answers:log_likelihoods", files, content, options
        )

        def record() -> Record:
            request = keyed_request(idempotency_key, options.model_dump_json().encode(), content)
            with self._appending:
                return self._append(job_id, files, rows, log_likelihoods, request)

        return await asyncio.to_thread(record) | {"notes": notes}

    def log(self, job_id: str, offset: int, limit: int) -> Record:
        files = self._jobs.finished_files(job_id, "ensemble")
        with self._appending:
            batches, total = self._store.observations(job_id, offset, limit)
            last = self._store.last_observation(job_id)
        return _posterior(files, last) | {"batches": batches, "total": total}

    def _append(
        self, job_id: str, files: JobFiles, rows: int, log_likelihoods: list[float], request: Record
    ) -> Record:
        key = request["idempotency_key"]
        if key and (earlier := self._store.last_observation(job_id, idempotency_key=key)):
            check_same_request(earlier, request)
            return _posterior(files, earlier)
        last = self._store.last_observation(job_id) or {
            "index": -1,
            "rows": 0,
            "log_likelihoods": 0,
        }
        batch = {
            "index": last["index"] + 1,
            "rows": last["rows"] + rows,
            "log_likelihoods": np.add(last["log_likelihoods"], log_likelihoods).tolist(),
        }
        posterior = _posterior(files, batch)  # first: a request that fails must record nothing
        self._store.add_observation(job_id, **batch, **request)
        return posterior


def _posterior(files: JobFiles, batch: Record | None) -> Record:
    result = json.loads(files.result.read_bytes())
    totals = np.array(batch["log_likelihoods"]) if batch else np.zeros(len(result["cells"]))
    return {"rows": batch["rows"] if batch else 0, **running_posterior(result, totals)}
