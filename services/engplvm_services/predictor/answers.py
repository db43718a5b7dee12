"""Questions to a finished job's model. These run in a predictor process.

Bodies are returned as lists of blocks, so that a large one is never held twice.
"""

import functools
import importlib
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic_core import to_json

from engplvm.data import RowAnswers
from engplvm.errors import InputError
from engplvm.jobs import open_model
from engplvm.report import outputs
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.tables import ReadOptions, new_rows, read_table
from engplvm.tables.options import check_size
from engplvm_services.store.files import JobFiles

_BLOCK_VALUES = 200_000

Body = list[bytes]


@dataclass(frozen=True)
class _Job:
    model: Any  # of the job's kind, which the caller has checked
    result: Record
    ids: list[str]
    layout: Record


@functools.lru_cache(maxsize=8)
def open_job(files: JobFiles) -> _Job:
    outcome = records.loads(files.outcome.read_bytes())
    return _Job(open_model(outcome), outcome["result"], **records.loads(files.rows.read_bytes()))


@functools.lru_cache(maxsize=2)
def _training_answers(files: JobFiles) -> RowAnswers:
    return open_job(files).model.training_answers()


def import_models() -> None:
    for package in ("ensemble", "mcmc"):
        importlib.import_module(f"engplvm.{package}.model")


def rehearse(files: JobFiles) -> None:
    """A process's first prediction loads compiled code, which takes a second."""
    if not open_job.cache_info().currsize:
        open_job(files).model.predict(records.loads(files.data.read_bytes())["values"][:1])


def predictions(
    files: JobFiles, content: bytes, options: ReadOptions, page: slice, csv: bool
) -> Body:
    job = open_job(files)
    values, ids = new_rows(read_table(content, options), job.layout)
    answers = job.model.predict(values[page]) if ids[page] else RowAnswers()
    return _rows_body(job, ids[page], answers, len(ids), csv)


def embedding(files: JobFiles, page: slice, csv: bool) -> Body:
    job = open_job(files)
    return _rows_body(job, job.ids[page], _cut(job.model.embedding(), page), len(job.ids), csv)


def training_rows(files: JobFiles, page: slice, csv: bool) -> Body:
    job = open_job(files)
    return _rows_body(job, job.ids[page], _cut(_training_answers(files), page), len(job.ids), csv)


def decodings(files: JobFiles, latents: list[list[float]], csv: bool) -> Body:
    job = open_job(files)
    if len({len(point) for point in latents}) > 1:
        raise InputError("The latent points do not all have the same number of axes.")
    check_size(len(latents), len(job.model.columns))
    ids = [str(point + 1) for point in range(len(latents))]
    return _rows_body(job, ids, job.model.decode(np.array(latents)), len(ids), csv)


def samples(files: JobFiles, kernel: str | None, dim: int | None) -> Body:
    job = open_job(files)
    drawn = job.model.samples(kernel, dim)
    return [_json(drawn | {"ids": [job.ids[row] for row in drawn["rows"]]})]


def member_arrays(files: JobFiles, index: int) -> Body:
    file = io.BytesIO()
    np.savez(file, **open_job(files).model.member_arrays(index))
    return [file.getvalue()]


def draws(files: JobFiles) -> Body:
    return [bytes(open_job(files).model.draws_netcdf())]


def log_likelihoods(
    files: JobFiles, content: bytes, options: ReadOptions
) -> tuple[int, list[float]]:
    """The number of rows, and each cell's log likelihood of them all."""
    job = open_job(files)
    values, ids = new_rows(read_table(content, options), job.layout)
    by_row = job.model.log_likelihoods(values)
    # The log cannot be amended, so one such row would spoil every later posterior.
    if (unusable := np.flatnonzero(~(np.abs(by_row) < 1e200).all(axis=1))).size:
        raise InputError(
            f'Row "{ids[unusable[0]]}" lies so far from the training rows that its likelihood '
            "is zero. Check its units. None of these rows was recorded."
        )
    return len(values), by_row.sum(axis=0).tolist()


def _rows_body(job: _Job, ids: list[str], answers: RowAnswers, total: int, csv: bool) -> Body:
    names = (job.model.columns, job.model.classes)
    if csv:
        return [outputs.to_csv(ids, answers, *names)]
    width = 1 if answers.values is None else answers.values.shape[1]
    size = _BLOCK_VALUES // (width + 10) + 1
    body = [b'{"total":%d,"rows":[' % total]
    for start in range(0, len(ids), size):
        block = slice(start, start + size)
        rows = _json(outputs.to_rows(ids[block], _cut(answers, block), *names))[1:-1]
        body.append(b"," + rows if start else rows)
    return [*body, b"]}"]


def _cut(answers: RowAnswers, rows: slice) -> RowAnswers:
    given = {name: field for name, field in vars(answers).items() if field is not None}
    return RowAnswers(**{name: field[rows] for name, field in given.items()})


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())
