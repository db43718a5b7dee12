"""What the search over cells holds as it runs, and what it ends with."""

import math
from dataclasses import dataclass, field

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.runtime.records import Record


@dataclass(eq=False)
class Member:
    kernel: str
    dim: int
    start: str
    copy: int = 0  # tells apart the members of one cell with one kind of start
    status: str = "failed"  # or converged, stopped (by its budget), collapsed, skipped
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
    members: list[Member] = field(default_factory=list)
    ard: Array | None = None  # its best member's lengthscales, once each axis has its own
    polished: Record | None = None
    estimate: Record | None = None  # log_evidence, standard_error, ess and estimator
    generations: list[Record] = field(default_factory=list)
    draws: Array | None = None  # [S, n, Q], of the first n prepared rows; None at dim 0
    log_weights: Array | None = None  # [S], normalised
    member: int | None = None  # its best, as an index into `Findings.members`; None at dim 0

    def ranked(self) -> list[Member]:
        """The members that have a fit, best first."""
        fitted = [member for member in self.members if member.fit]
        return sorted(fitted, key=lambda m: (-m.bound, m.start, m.copy))

    @property
    def log_evidence(self) -> float:
        return self.estimate["log_evidence"] if self.estimate else -math.inf


@dataclass(frozen=True)
class Findings:
    result: Record  # JSON
    members: list[Member]  # in the order of result["members"]; a failed one has no fit
    cells: list[Cell]  # in the order of result["cells"]
    best: int  # the member that embeds the table
