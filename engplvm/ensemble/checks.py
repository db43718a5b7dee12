"""What an ensemble job needs of its table, checked before any work is queued."""

import numpy as np

from engplvm.classification.checks import check_labels
from engplvm.data import TrainingData
from engplvm.ensemble.policy import LINEAR_LADDER
from engplvm.ensemble.predictors import MOST_MODELLED
from engplvm.ensemble.scans import extremes, row_digests, varying_features
from engplvm.ensemble.setting import embedded_rows
from engplvm.errors import InputError
from engplvm.gplvm.likelihoods import LIKELIHOODS
from engplvm.gplvm.sheet import mirrored_pairs
from engplvm.prediction.embedding import grown_rows
from engplvm.regression.checks import check_target
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.wording import quoted

FEWEST_ROWS = 5
_WORKER_BYTES = 1_200_000_000  # TensorFlow, and the largest matrices of any task
_COPIES_OF_THE_TABLE = 2  # as the model is made and saved
# Tasks work on a dense sample of the rows, or on draws of each embedded row.
_SAMPLED_VALUES, _BYTES_A_SAMPLED_VALUE = 30_000_000, 48
_BYTES_A_DRAWN_VALUE = 210


def check(spec: EnsembleSpec, data: TrainingData) -> None:
    _check_types(data)
    rows, columns = len(data.values), sum(kind.use == "feature" for kind in data.kinds)
    if rows >= FEWEST_ROWS:
        if not (varying := varying_features(data, extremes(data.values))).any():
            raise InputError(
                "Every feature column is constant or empty, so there is nothing to fit."
            )
        rows = np.count_nonzero(np.unique(row_digests(data.values, varying)))
    if rows < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: the table has {rows} that differ and hold values, "
            f"and at least {FEWEST_ROWS} are needed."
        )
    highest = max(spec.dims or [1])
    if highest > columns:
        raise InputError(f'"dims" asks for {highest}, more than the {columns} feature columns.')
    if highest >= rows:
        raise InputError(f'"dims" asks for {highest}, too many for {rows} distinct rows.')
    if highest == 0:
        raise InputError('"dims" needs a dim of 1 or more, to embed the table in.')
    if spec.latent_prior == "scale_free" and 0 in (spec.dims or []):
        raise InputError('The "scale_free" prior is improper, so "dims" cannot include 0.')
    _check_priors(spec, min(columns, rows - 1, LINEAR_LADDER[-1]))
    check_labels(spec, data)
    check_target(spec, data)


def _check_types(data: TrainingData) -> None:
    for name, kind in zip(data.columns, data.kinds, strict=True):
        if kind.type not in LIKELIHOODS:
            raise InputError(
                f'"column_types" gives the column {quoted(name)} the type {quoted(kind.type)}. '
                f"The types are {', '.join(LIKELIHOODS)}."
            )


def _check_priors(spec: EnsembleSpec, highest: int) -> None:
    kernel_prior, dim_prior = spec.kernel_prior or {}, spec.dim_prior or {}
    if unknown := [kernel for kernel in kernel_prior if kernel not in spec.kernels]:
        raise InputError(f'"kernel_prior" names {unknown[0]}, which is not in "kernels".')
    if not any(kernel_prior.get(kernel, 1) for kernel in spec.kernels):
        raise InputError('"kernel_prior" gives every kernel a weight of 0.')
    if not any(dim_prior.get(dim, 1) for dim in spec.dims or range(1, highest + 1) if dim):
        raise InputError('"dim_prior" gives every dim from 1 up a weight of 0.')


def estimate_memory(spec: EnsembleSpec, data: TrainingData) -> int:
    rows, columns = data.values.shape
    sampled = _BYTES_A_SAMPLED_VALUE * min(rows * columns, _SAMPLED_VALUES)
    grown = max(grown_rows(rows, columns, columns), min(rows, embedded_rows(columns)))
    draws = 2 * grown * mirrored_pairs(grown, columns)
    drawn = _BYTES_A_DRAWN_VALUE * draws * columns * (rows * columns <= MOST_MODELLED)
    copied = _COPIES_OF_THE_TABLE * data.values.nbytes
    return _WORKER_BYTES + data.values.nbytes + max(sampled, drawn, copied)
