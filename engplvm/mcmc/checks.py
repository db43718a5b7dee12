"""What a `gp_mcmc` job refuses, before any work is queued."""

import numpy as np

from engplvm.data import TrainingData
from engplvm.errors import InputError
from engplvm.mcmc.costs import stored_values
from engplvm.mcmc.encoding import Encoding, fit_encoding, varying_columns
from engplvm.mcmc.problem import pose, usable_rows
from engplvm.specs.mcmc import McmcSpec

MAX_ROWS = 2000
MAX_COLUMNS = 200
MAX_CLASSES = 20
MAX_STORED_VALUES = 100_000_000


def check(spec: McmcSpec, data: TrainingData) -> None:
    if data.labels is None:
        raise InputError('A "gp_mcmc" job needs a "label": name the column that holds the class.')
    rows = usable_rows(data)
    _check_classes([data.classes[index] for index in np.unique(data.labels[rows])])
    if len(rows) > MAX_ROWS:
        raise InputError(
            f'The table has {len(rows):,} labelled rows, and "gp_mcmc" takes at most '
            f'{MAX_ROWS:,}, as its cost is cubic. Use a sample of the rows or an "ensemble" job.'
        )
    columns = len(varying_columns(data, rows))
    if not columns:
        raise InputError("No column varies among the labelled rows, so there is nothing to learn.")
    if columns > MAX_COLUMNS:
        raise InputError(
            f'The table has {columns:,} columns that vary, and "gp_mcmc" takes at most '
            f'{MAX_COLUMNS}. List some under "ignore", or use an "ensemble" job.'
        )
    _check_levels(data, fit_encoding(data, rows))
    stored = stored_values(spec, pose(data))
    if stored > MAX_STORED_VALUES:
        raise InputError(
            f"These chains would store {stored:,} numbers, and the limit is "
            f'{MAX_STORED_VALUES:,}. Lower "chains", "warmup" or "draws".'
        )


def _check_classes(classes: list[str]) -> None:
    if not classes:
        raise InputError("No row has both a label and a value.")
    if len(classes) == 1:
        raise InputError(
            f'The label has one class, "{classes[0]}". A classifier needs two or more.'
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f'The label has {len(classes):,} classes, and "gp_mcmc" takes at most {MAX_CLASSES}. '
            'Check that "label" names a column of classes, not of measurements.'
        )


def _check_levels(data: TrainingData, encoding: Encoding) -> None:
    if len(encoding.sources) > MAX_COLUMNS:
        levels = np.bincount(encoding.sources)
        widest = data.columns[levels.argmax()]
        raise InputError(
            f"With one for each level of a categorical column, the table has {levels.sum():,} "
            f'columns, and "gp_mcmc" takes at most {MAX_COLUMNS}. "{widest}" has {levels.max():,} '
            'levels. List it under "ignore", or use an "ensemble" job.'
        )


def estimate_memory(spec: McmcSpec, data: TrainingData) -> int:
    """Bytes a worker, for data that passed `check`."""
    problem = pose(data)
    rows, columns = problem.inputs.shape
    matrices = 16 + (2 * columns if spec.parameter_operator == "smmala" else 0)
    summary = 2 * stored_values(spec, problem)
    return 8 * max(matrices * rows**2, summary) + 3 * data.values.nbytes
