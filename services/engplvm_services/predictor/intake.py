"""Reading and checking what users send. These run in a predictor process."""

import hashlib

from engplvm import jobs
from engplvm.errors import InputError
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.specs import Spec
from engplvm.specs.common import CommonSpec
from engplvm.tables import ReadOptions, Table, describe, training_rows
from engplvm_services.predictor.reading import read_table
from engplvm_services.settings import MEGABYTE, Settings
from engplvm_services.store.files import StoredFile


def read_dataset(content: bytes, options: ReadOptions) -> tuple[bytes, Record]:
    table = read_table(content, options)
    return table.to_bytes(), describe(table)


def describe_dataset(table_file: StoredFile, roles: CommonSpec) -> Record:
    return describe(Table.from_bytes(table_file.read_bytes()), roles)


def prepare_job(table_file: StoredFile, spec: Spec, settings: Settings) -> Record:
    """What the store keeps for a job that has passed every check."""
    data, ids, layout = training_rows(Table.from_bytes(table_file.read_bytes()), spec)
    jobs.check_job(spec, data)
    megabytes = jobs.estimate_memory(spec, data) / MEGABYTE
    if megabytes > settings.max_worker_memory_mb:
        raise InputError(
            f"This job would need about {megabytes:,.0f} MB a worker, and the limit is "
            f"{settings.max_worker_memory_mb:,.0f} MB. Use fewer rows, columns, dims or "
            "inducing points, or raise ENGPLVM_MAX_WORKER_MEMORY_MB."
        )
    packed = records.dumps(vars(data))
    return {
        "data": packed,
        "data_digest": hashlib.sha256(packed).hexdigest(),
        "rows": records.dumps({"ids": ids, "layout": layout.to_json()}),
    }
