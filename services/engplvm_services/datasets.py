"""Uploaded tables."""

import asyncio
import threading

from engplvm.runtime.records import Record
from engplvm.specs.common import CommonSpec
from engplvm.tables import ReadOptions
from engplvm_services.idempotency import check_same_request, keyed_request
from engplvm_services.predictor import Predictor
from engplvm_services.predictor.lane import Lane
from engplvm_services.store.database import Store

# Either takes a few milliseconds to read.
_SMALL_FILE_BYTES = 20_000
_SMALL_TABLE_CELLS = 5_000


class Datasets:
    def __init__(self, store: Store, predictor: Predictor) -> None:
        self._store, self._predictor = store, predictor
        self._adding = threading.Lock()

    async def add(
        self, content: bytes, options: ReadOptions, name: str | None, idempotency_key: str | None
    ) -> Record:
        reading = options.model_dump_json(exclude_defaults=True).encode()
        request = await asyncio.to_thread(keyed_request, idempotency_key, reading, content)
        if (dataset_id := self._earlier(request)) is None:
            lane = self._predictor.lane(small=len(content) <= _SMALL_FILE_BYTES)
            table, description = await lane.call("intake:read_dataset", content, options)
            dataset_id = await asyncio.to_thread(self._keep, name, table, description, request)
        return await self.describe(dataset_id)

    async def describe(self, dataset_id: str, roles: CommonSpec | None = None) -> Record:
        """How the table was read, and the roles that its columns would have in a job."""
        dataset = await asyncio.to_thread(self._store.dataset, dataset_id)
        description = dataset.pop("description")
        if roles:
            table_file = self._store.table_file(dataset_id)
            description = await self.lane(dataset).call(
                "intake:describe_dataset", table_file, roles
            )
        return {name: dataset[name] for name in ("id", "name", "created_at")} | description

    def _earlier(self, request: Record) -> str | None:
        """The dataset that this request made before, if any."""
        key = request["idempotency_key"]
        if key and (dataset := self._store.dataset_with_key(key)):
            check_same_request(dataset, request)
            return dataset["id"]
        return None

    def _keep(self, name: str | None, table: bytes, description: Record, request: Record) -> str:
        with self._adding:  # a twin may have overtaken this request
            earlier = self._earlier(request)
            return earlier or self._store.add_dataset(name, table, description, **request)

    def lane(self, dataset: Record) -> Lane:
        cells = dataset["rows"] * dataset["column_count"]
        return self._predictor.lane(small=cells <= _SMALL_TABLE_CELLS)
