"""What the search over cells holds as it runs, and what it ends with."""

import math
from dataclasses import dataclass, field
from typing import Literal

from engplvm.arrays import Array
from engplvm.ensemble.evidence_tasks import Pilot
from engplvm.evidence.score import CellKey
from engplvm.evidence.weights import Estimate
from engplvm.gplvm.fit import Fit
from engplvm.runtime.records import Record

MemberStatus = Literal["converged", "stopped", "collapsed", "failed", "skipped"]
Estimator = Literal["exact", "brief", "pilot", "annealed", "bridged", "importance"]


@dataclass(eq=False)
class MemberState:
    """What the search knows of one fit in a cell, from one start."""

    kernel: str
    dim: int
    start: str  # its name in the result
    copy: int = 0  # tells apart the members of one cell with one kind of start
    held: bool = False  # its noise stays as it started
    status: MemberStatus = "failed"
    message: str | None = None
    fit: Fit | None = None
    rows: Array | None = None  # the table's rows that the fit holds, in its order
    bound: float = -math.inf
    iterations: int = 0
    share: float = 0.0  # of its cell's last generation of samples
    weight: float = 0.0  # that share of the cell's probability


@dataclass(eq=False)
class Cell:
    kernel: str
    dim: int
    members: list[MemberState] = field(default_factory=list)
    polished: MemberState | None = None  # the member from which the evidence is measured
    pilot: Pilot | None = None  # its polish, and the first measure
    estimate: Estimate | None = None
    estimator: Estimator | None = None
    generations: list[Estimate] = field(default_factory=list)
    draws: Array | None = None  # [S, n, Q], of the first n prepared rows
    log_weights: Array | None = None  # [S], normalised
    member: int | None = None  # its best, as an index into `Findings.members`; None at dim 0

    @property
    def key(self) -> CellKey:
        return CellKey(self.kernel, self.dim)

    def ranked(self) -> list[MemberState]:
        """The members that have a fit, best first."""
        fitted = [member for member in self.members if member.fit]
        return sorted(fitted, key=lambda m: (-m.bound, m.start, m.copy))

    @property
    def best(self) -> MemberState | None:
        return self.polished or next(iter(self.ranked()), None)

    @property
    def log_evidence(self) -> float:
        return self.estimate.log_evidence if self.estimate else -math.inf


class Cells:
    """The cells that have been tried."""

    def __init__(self, kernels: list[str]) -> None:
        self.kernels, self._cells = kernels, dict[CellKey, Cell]()

    def __getitem__(self, key: CellKey) -> Cell:
        return self._cells.setdefault(key, Cell(*key))

    def at(self, dim: int | None = None) -> list[Cell]:
        """By dim, then kernel: never by which task ended first."""
        cells = [cell for cell in self._cells.values() if dim in (None, cell.dim)]
        return sorted(cells, key=lambda cell: (cell.dim, self.kernels.index(cell.kernel)))

    def by_evidence(self, dim: int) -> list[Cell]:
        return sorted((c for c in self.at(dim) if c.estimate), key=lambda c: -c.log_evidence)


@dataclass(frozen=True)
class Findings:
    result: Record  # JSON
    members: list[MemberState]  # in the order of result["members"]; a failed one has no fit
    cells: list[Cell]  # in the order of result["cells"]
    best: int  # the member that embeds the table
