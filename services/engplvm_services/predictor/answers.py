"""Questions to a finished job's model. These run in a predictor process.

Bodies are returned as lists of blocks, so that a large one is never held twice.
"""

import functools
import importlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import to_json

from engplvm.errors import InputError
from engplvm.jobs import open_model
from engplvm.matrix import Matrix
from engplvm.report import answering, outputs
from engplvm.report.outputs import Answered, Names
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.saved import SavedModel
from engplvm.tables import Layout, ReadOptions, new_rows
from engplvm_services.predictor.reading import read_table
from engplvm_services.store.files import JobFiles

_BLOCK_VALUES = 200_000

Body = list[bytes]
Reply = tuple[Body, list[str]]  # with the notes that the body has no place for


@dataclass(frozen=True)
class _Job:
    model: Any  # of the job's kind, which the caller has checked
    result: Record
    ids: list[str]
    layout: Layout


@functools.lru_cache(maxsize=8)
def open_job(files: JobFiles) -> _Job:
    outcome = records.loads(files.outcome.read_bytes())
    rows = records.loads(files.rows.read_bytes())
    layout = Layout.from_json(rows["layout"])
    return _Job(open_model(outcome), outcome["result"], rows["ids"], layout)


def import_models() -> None:
    for package in ("ensemble", "mcmc"):
        importlib.import_module(f"engplvm.{package}.model")
    pa.array([0])  # Arrow imports pandas at its first array


def rehearse(files: JobFiles) -> None:
    """A process's first prediction loads compiled code, which takes a second."""
    if not open_job.cache_info().currsize:
        values = Matrix.from_record(records.loads(files.data.read_bytes())["values"])
        open_job(files).model.predict(values[:1])


def predictions(
    files: JobFiles,
    content: bytes,
    options: ReadOptions,
    page: slice,
    fills: bool | None,
    media_type: str,
) -> Reply:
    job = open_job(files)
    new = new_rows(read_table(content, options), job.layout)
    return _reply(answering.predictions(job.model, new, page, fills), len(new.ids), media_type)


def completions(
    files: JobFiles, sent: tuple[bytes, ReadOptions] | None, count: int, seed: int, media_type: str
) -> Reply:
    """Of the table that was sent, or else of the training table."""
    job = open_job(files)
    rows = new_rows(read_table(*sent), job.layout) if sent else job.ids
    tables = answering.completions(job.model, rows, count, seed)
    if media_type != outputs.JSON:
        return _flat_reply(answering.stacked(tables), media_type)
    body = [b'{"notes":%s,"tables":[' % _json(tables[0].notes)]
    for index, table in enumerate(tables):
        body += [b",[" if index else b"[", *_json_rows(table), b"]"]
    return [*body, b"]}"], []


def embedding(files: JobFiles, page: slice, media_type: str) -> Reply:
    job = open_job(files)
    return _reply(answering.embedding(job.model, job.ids)[page], len(job.ids), media_type)


def training_rows(files: JobFiles, page: slice, fills: bool | None, media_type: str) -> Reply:
    job = open_job(files)
    answered = answering.training_rows(job.model, job.ids, page, fills)
    return _reply(answered, len(job.ids), media_type)


def decodings(files: JobFiles, latents: list[list[float]], media_type: str) -> Reply:
    model = open_job(files).model
    if len({len(point) for point in latents}) > 1:
        raise InputError("The latent points do not all have the same number of axes.")
    answering.check_fills(len(latents) * len(model.columns), "Send fewer points at a time.")
    ids = [str(point + 1) for point in range(len(latents))]
    answered = Answered(ids, model.decode(np.array(latents)), Names.of(model))
    return _reply(answered, len(ids), media_type)


def saved_model(files: JobFiles, spec: dict[str, Any]) -> Body:
    return [SavedModel(records.loads(files.outcome.read_bytes()), spec).to_bytes()]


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
) -> tuple[int, list[float], list[str]]:
    """The number of rows, each cell's log likelihood of them all, and the reader's notes."""
    job = open_job(files)
    values, ids, notes, _ = new_rows(read_table(content, options), job.layout)
    by_row = job.model.log_likelihoods(values)
    # The log cannot be amended, so one such row would spoil every later posterior.
    if (unusable := np.flatnonzero(~(np.abs(by_row) < 1e200).all(axis=1))).size:
        raise InputError(
            f'Row "{ids[unusable[0]]}" lies so far from the training rows that its likelihood '
            "is zero. Check its units. None of these rows was recorded."
        )
    return len(values), by_row.sum(axis=0).tolist(), notes


def _reply(answered: Answered, total: int, media_type: str) -> Reply:
    if media_type != outputs.JSON:
        return _flat_reply(answered.to_table(), media_type)
    start = b'{"total":%d,"notes":%s,"rows":[' % (total, _json(answered.notes))
    return [start, *_json_rows(answered), b"]}"], []


def _flat_reply(table: pa.Table, media_type: str) -> Reply:
    if media_type == outputs.ARROW:
        return [outputs.table_to_arrow(table)], []
    return [outputs.table_to_csv(table)], outputs.notes_of(table)


def _json_rows(answered: Answered) -> Iterator[bytes]:
    values = answered.answers.values
    size = _BLOCK_VALUES // (10 if values is None else 4 * values.shape[1] + 10) + 1
    for start in range(0, len(answered), size):
        rows = _json(answered[start : start + size].to_rows())[1:-1]
        yield b"," + rows if start else rows


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())
