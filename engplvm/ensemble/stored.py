"""What is kept of a finished ensemble."""

from dataclasses import dataclass

from engplvm.arrays import Array
from engplvm.data import ColumnKind, RowAnswers
from engplvm.ensemble.supervised import Supervisor
from engplvm.gplvm.fit import Fit
from engplvm.matrix import Matrix
from engplvm.prediction.predictor import Predictor

MODEL_FORMAT = 2


@dataclass(frozen=True)
class StoredMember:
    kernel: str
    dim: int
    start: str
    weight: float
    rows: Array | None  # the table's rows that the fit holds
    fit: Fit | None


@dataclass(frozen=True)
class StoredCell:
    kernel: str
    dim: int
    probability: float
    member: int | None
    draws: Array | None  # [S, n, Q], of the first n scored rows
    log_weights: Array | None


@dataclass(frozen=True)
class Stored:
    classes: list[str]
    kinds: list[ColumnKind]
    values: Matrix
    predictor: Predictor
    supervisor: Supervisor
    training: RowAnswers  # for every row, but without the fills, which are worked out on request
    members: list[StoredMember]
    best: int
    cells: list[StoredCell]
    scored_rows: Array  # those that the members of all cells were fitted to
    searched: Array  # the columns that they were fitted to
    format: int = MODEL_FORMAT


def cell_fits(cells: list[StoredCell], members: list[StoredMember]) -> list[Fit | None]:
    """None at dim 0. A cell with no member borrows the nearest one, lest it be taken for noise."""
    fits = [(cell, members[cell.member].fit) for cell in cells if cell.member is not None]

    def nearest(cell: StoredCell) -> Fit | None:
        ranks = [(abs(own.dim - cell.dim), own.kernel != cell.kernel) for own, _ in fits]
        return fits[ranks.index(min(ranks))][1] if cell.dim and fits else None

    return [nearest(cell) for cell in cells]
