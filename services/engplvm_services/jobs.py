"""Submitting jobs, watching them and ending them."""

import asyncio
import json
import logging
import threading
import time

from engplvm.errors import InputError
from engplvm.runtime.records import Record
from engplvm.specs import Spec, parse_spec
from engplvm.specs.ensemble import EnsembleSpec
from engplvm_services.aggregator import Aggregator
from engplvm_services.datasets import Datasets
from engplvm_services.errors import Conflict, Damaged, QueueFull
from engplvm_services.extending import check_same_data, extended_spec
from engplvm_services.idempotency import check_same_request, keyed_request
from engplvm_services.settings import Settings
from engplvm_services.store.database import ACTIVE_STATES, Store, job_name
from engplvm_services.store.files import JobFiles

logger = logging.getLogger(__name__)

_CLIMBED_DIMS = 10  # what a job with no `dims` is taken to try


class Jobs:
    def __init__(
        self, store: Store, aggregator: Aggregator, datasets: Datasets, settings: Settings
    ) -> None:
        self._store, self._aggregator = store, aggregator
        self._datasets, self._settings = datasets, settings
        self._accepting = threading.Lock()

    async def submit(self, spec: Spec, name: str | None, idempotency_key: str | None) -> Record:
        """Nothing is queued unless every check passes."""
        fields = json.dumps(spec.model_dump(mode="json", exclude_unset=True), sort_keys=True)
        request = keyed_request(idempotency_key, fields.encode()) | {"name": name}
        if earlier := self._earlier_job_or_room(request):
            return self.status(earlier)
        parent = None
        if spec.kind == "ensemble" and spec.extends is not None:
            parent = self._parent(spec.extends)
            spec = await asyncio.to_thread(self._extended, spec, parent)
        _check_grid(spec, self._settings.max_grid_members)
        dataset = await asyncio.to_thread(self._dataset, spec)
        prepared = await self._datasets.lane(dataset).call(
            "intake:prepare_job", self._store.table_file(dataset["id"]), spec, self._settings
        )
        if parent and parent["data_digest"] != prepared["data_digest"]:
            check_same_data(spec, parse_spec(parent["spec"]))
        return self.status(await asyncio.to_thread(self._accept, spec, prepared, request))

    def status(self, job_id: str) -> Record:
        live = self._aggregator.live_fields(job_id)
        job = self._store.job(job_id)
        return _status(job, live)

    def page(self, offset: int, limit: int, state: str | None) -> tuple[list[Record], int]:
        rows, total = self._store.jobs(offset, limit, state)
        return [_status(row, self._aggregator.live_fields(row["id"])) for row in rows], total

    def finished_files(self, job_id: str, kind: str | None = None) -> JobFiles:
        """The files of a job that has succeeded, and is of this kind if one is given."""
        job = self.status(job_id)
        if kind and job["kind"] != kind:
            raise Conflict(f'Only a job of kind "{kind}" has that, and this is "{job["kind"]}".')
        if job["state"] in ACTIVE_STATES:
            raise Conflict(f"The job is still {job['state']}. Ask again when it has succeeded.")
        if job["state"] != "succeeded":
            raise Conflict(f"The job has no result. {job['error'] or 'It was cancelled.'}")
        return self._store.job_files(job_id)

    def cancel(self, job_id: str) -> Record:
        if self.status(job_id)["state"] in ACTIVE_STATES:
            self._aggregator.cancel(job_id)
        job = self.status(job_id)
        if job["state"] != "cancelled":
            raise Conflict(f"The job has already {job['state']}.")
        return job

    def rename(self, job_id: str, name: str) -> Record:
        self._store.rename_job(self._store.job(job_id)["id"], name)
        return self.status(job_id)

    def delete(self, job_id: str) -> None:
        try:
            if (state := self.status(job_id)["state"]) in ACTIVE_STATES:
                raise Conflict(f"The job is still {state}. Cancel it first.")
        except Damaged:  # deleting it is the way out
            self._aggregator.cancel(job_id)
        self._store.delete_job(job_id)

    def _earlier_job_or_room(self, request: Record) -> str | None:
        """The job that this request made before, if any. Otherwise the queue must have room."""
        key = request["idempotency_key"]
        if key and (job := self._store.job_with_key(key)):
            check_same_request(job, request)
            return job["id"]
        if len(self._store.active_jobs()) >= self._settings.max_queued_jobs:
            raise QueueFull(
                f"{self._settings.max_queued_jobs} jobs are queued or running, which is the "
                "limit. Wait for one to end, or cancel one."
            )
        return None

    def _parent(self, job_id: str) -> Record:
        parent = self.status(job_id)
        if parent["state"] in ACTIVE_STATES:
            raise Conflict(f"The job to extend is still {parent['state']}. Wait for it to end.")
        return parent

    def _extended(self, spec: EnsembleSpec, parent: Record) -> Spec:
        result = {}
        if parent["state"] == "succeeded":
            result = json.loads(self._store.job_files(parent["id"]).result.read_bytes())
        return extended_spec(spec, parse_spec(parent["spec"]), result)

    def _dataset(self, spec: Spec) -> Record:
        if spec.dataset_id is None:
            raise InputError("dataset_id: Field required. Upload a table to /v1/datasets first.")
        return self._store.dataset(spec.dataset_id)

    def _accept(self, spec: Spec, prepared: Record, request: Record) -> str:
        with self._accepting:
            if earlier := self._earlier_job_or_room(request):  # a twin overtook this request
                return earlier
            fields = spec.model_dump(mode="json")
            job_id = self._store.add_job(
                dataset_id=spec.dataset_id, spec=fields, **prepared, **request
            )
        self._aggregator.submit(job_id)
        logger.info("Job accepted", extra={"job": job_id, "kind": spec.kind})
        return job_id


def _check_grid(spec: Spec, limit: int) -> None:
    if spec.kind != "ensemble":
        return
    dims = len(set(spec.dims)) if spec.dims else _CLIMBED_DIMS
    members = dims * (spec.members or len(set(spec.kernels)) * len(spec.start_kinds()))
    if members > limit:
        raise InputError(
            f"The grid has {members:,} members, and the limit is {limit:,}. "
            "Ask for fewer kernels, dims or starts, or raise ENGPLVM_MAX_GRID_MEMBERS."
        )


def _status(job: Record, live: Record) -> Record:
    if job["state"] in ACTIVE_STATES:
        job |= live
    seconds_left = round((job.get("ends_at") or 0) - time.time(), 1)
    return job | {
        "name": job_name(job),
        "kind": job["spec"]["kind"],
        "progress": {"done": job["done"], "total": job["total"]},
        "seconds_left": seconds_left if seconds_left > 0 else None,  # an overdue estimate was wrong
        "seed": job["spec"].get("seed", 0),
        "parent_id": job["spec"].get("extends"),
        "partial": bool(job["answer"] and job["answer"]["partial"]),
    }
