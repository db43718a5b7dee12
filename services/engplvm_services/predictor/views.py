"""What the web page and the report draw of a finished job. These run in a predictor process."""

import functools

from pydantic_core import to_json

from engplvm.arrays import Array
from engplvm.report.column_views import ColumnViews, courses_of
from engplvm.report.views import RowViews, views
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.tables import Table
from engplvm_services.predictor.answers import open_job
from engplvm_services.store.files import JobFiles, StoredFile


@functools.lru_cache(maxsize=8)
def overview(files: JobFiles) -> bytes:
    return _json(_views(files))


def standalone(files: JobFiles, table_file: StoredFile) -> bytes:
    return _json(_views(files, _table(table_file)))


def column(files: JobFiles, table_file: StoredFile, name: str) -> bytes:
    job, embedding = open_job(files), _rows(files).embedding()
    return _json(
        ColumnViews(job.model, _table(table_file), job.result["layout"], embedding).of(name)
    )


def course(files: JobFiles, name: str) -> bytes:
    return _json(courses_of(open_job(files).model, _rows(files).embedding()).of(name))


def row(files: JobFiles, row_id: str) -> bytes:
    return _json(_rows(files).named(row_id))


def _views(files: JobFiles, table: Table | None = None) -> Record:
    job = open_job(files)
    return views(job.model, job.result, job.ids, _labels(files), job.model.classes, table)


@functools.lru_cache(maxsize=2)
def _rows(files: JobFiles) -> RowViews:
    job = open_job(files)
    return RowViews(job.model, job.ids, _labels(files))


def _labels(files: JobFiles) -> Array | None:
    return records.loads(files.data.read_bytes())["labels"]


def _table(table_file: StoredFile) -> Table:
    return Table.from_bytes(table_file.read_bytes())


def _json(view: Record) -> bytes:
    return to_json(view, inf_nan_mode="null")
