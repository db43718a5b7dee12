"""Which rows teach, and which are held out to score what was learnt."""

import hashlib
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.matrix import Matrix

FOLDS = 5

_VALIDATED_ROWS = 1500
_TRAINING_ROWS = 50_000
_TRAINING_VALUES = 200_000_000  # each voter reads them once
_ROWS_A_RARE_CLASS = 10
_COARSE = 5  # rows to each distinct one, past which equal rows are chance and not copies


@dataclass(frozen=True)
class Labelled:
    """Rows that have a label or a target, in random order. The first of them are validated."""

    rows: Array
    folds: Array  # [validated rows]
    # Places in `rows` that can teach every fold, if they outnumber the other folds' rows.
    teachers: Array | None

    @property
    def validated(self) -> Array:
        return self.rows[: len(self.folds)]


def choose_labelled(values: Matrix, known: Array, classes: Array, seed: int) -> Labelled:
    """From the rows where `known` [N] is true. Copies of a row share its fold.

    `classes` [N] has no part in the folds. It moves a few rows of each class to the front of those
    that are not validated, so that a learner that takes only some rows still meets them all.
    """
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(known & values.has_values()))
    validated, rest = np.split(rows, [_VALIDATED_ROWS])
    early = np.zeros(len(rest), bool)
    for label in np.unique(classes[rest]):
        early[np.flatnonzero(classes[rest] == label)[:_ROWS_A_RARE_CLASS]] = True
    most = min(_TRAINING_ROWS, max(5000, _TRAINING_VALUES // values.shape[1]))
    rows = np.r_[validated, rest[early], rest[~early]][:most]

    groups = _groups_of_copies(values, rows)
    own = groups[: len(validated)]
    if own.max() + 1 < max(FOLDS, len(own) / _COARSE):
        groups = np.arange(len(rows))
    folds = groups[: len(validated)] % FOLDS
    teachers = np.flatnonzero(groups > groups[: len(validated)].max())
    enough = len(teachers) >= _VALIDATED_ROWS * (FOLDS - 1) / FOLDS
    return Labelled(rows, folds, teachers if enough else None)


def _groups_of_copies(values: Matrix, rows: Array) -> Array:
    """[rows], numbered in order of first appearance."""
    groups: dict[bytes, int] = {}
    digests = (
        hashlib.sha1(row).digest()
        for block in np.array_split(rows, 1 + len(rows) // 200)
        for row in np.ascontiguousarray(np.nan_to_num(values[block], nan=np.inf) + 0)
    )
    return np.array([groups.setdefault(digest, len(groups)) for digest in digests])
