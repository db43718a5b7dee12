"""The cells tried so far, and how they rank."""

from engplvm.ensemble.findings import Cell
from engplvm.ensemble.posterior import log_priors
from engplvm.ensemble.result import posterior_fields
from engplvm.runtime.search import Status
from engplvm.specs.ensemble import EnsembleSpec

# Nats behind the leader
WORTH_A_LOOK = 70.0
CONTENDING = 25.0


class Standings:
    def __init__(self, spec: EnsembleSpec, status: Status) -> None:
        self.spec, self.status = spec, status
        self.cells: dict[tuple[str, int], Cell] = {}

    def cell(self, kernel: str, dim: int) -> Cell:
        return self.cells.setdefault((kernel, dim), Cell(kernel, dim))

    def dims(self) -> list[int]:
        return sorted({dim for _, dim in self.cells} - {0})

    def in_order(self) -> list[Cell]:
        """By dim, then kernel: never by which task ended first."""
        return sorted(self.cells.values(), key=lambda c: (c.dim, self.spec.kernels.index(c.kernel)))

    def ranked(self, dim: int | None = None) -> list[Cell]:
        """The polished cells, best first."""
        cells = [cell for cell in self.in_order() if cell.polished and dim in (None, cell.dim)]
        return sorted(cells, key=self._rating, reverse=True)

    def behind(self, cell: Cell) -> float:
        best = max(map(self._rating, self.cells.values()))
        return 0.0 if self._rating(cell) == best else best - self._rating(cell)

    def report(self) -> None:
        if self.ranked():
            fields = posterior_fields(self.spec, [c for c in self.in_order() if c.estimate])
            self.status.provisional = {name: fields[name] for name in fields if name != "cells"}
        members = sum(len(cell.members) for cell in self.cells.values())
        self.status.expected_tasks["cells"] = 2 * members + 6 * len(self.spec.kernels) + 20

    def _rating(self, cell: Cell) -> float:
        return cell.log_evidence + float(log_priors(self.spec, [cell])[0])
