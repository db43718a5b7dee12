"""What every way of scoring cells offers the posterior."""

from typing import NamedTuple, Protocol


class CellKey(NamedTuple):
    kernel: str
    dim: int


class Score(Protocol):
    def log_odds(self, rival: CellKey, holder: CellKey) -> float:
        """That the rival describes the table better than the simpler holder. 0 if it cannot say.

        The scores' odds are multiplied, so each counts only what the others cannot see.
        """
