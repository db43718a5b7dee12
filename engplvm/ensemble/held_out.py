"""The score of cells by the hidden values that they predict, pooled over the repeats."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble import policy
from engplvm.evidence.score import CellKey
from engplvm.gplvm.kernels import kernel_named

_LEAST_ERROR = 1e-6  # differences below this are rounding


class Gain(NamedTuple):
    """In the share of the hidden values' variance that is explained."""

    mean: float
    row_error: float  # from which rows were tested
    repeat_error: float  # from how far the repeats differ

    @property
    def error(self) -> float:
        return max(self.row_error, self.repeat_error, _LEAST_ERROR)


def is_linear(cell: CellKey) -> bool:
    """Dim 0 is too, whichever kernel names it."""
    return not cell.dim or kernel_named(cell.kernel).is_linear


class HeldOut:
    def __init__(self, rows: int, columns: int) -> None:
        self.rows, self.columns = rows, columns
        self.by_repeat: dict[CellKey, dict[int, Array]] = defaultdict(dict)
        self._gains: dict[tuple[CellKey, CellKey | None], Gain] = {}
        self._reference: CellKey | None = None

    def add(self, cell: CellKey, repeat: int, explained: Array) -> None:
        self.by_repeat[cell][repeat] = explained
        self._gains = {pair: gain for pair, gain in self._gains.items() if cell not in pair}
        self._reference = None

    def forget_curved(self) -> None:
        for cell in self.curved():
            del self.by_repeat[cell]
        self._gains, self._reference = {}, None

    def cells(self) -> list[CellKey]:
        return sorted(self.by_repeat, key=lambda cell: (cell.dim, cell.kernel))

    def linear(self) -> list[CellKey]:
        return [cell for cell in self.cells() if is_linear(cell)]

    def curved(self) -> list[CellKey]:
        return [cell for cell in self.cells() if not is_linear(cell)]

    def gain(self, cell: CellKey, over: CellKey | None = None) -> Gain:
        """On the rows that both were tested on. Dim 0, or none, explains nothing."""
        if (cell, over) not in self._gains:
            self._gains[cell, over] = self._gain(cell, over)
        return self._gains[cell, over]

    def explained(self, cell: CellKey) -> float:
        """Cells are tested on different numbers of rows, so all are measured from one."""
        if not self.by_repeat:
            return 0.0
        if not self._reference:
            self._reference = max(self.cells(), key=lambda c: (is_linear(c), self.gain(c).mean))
        if cell not in self.by_repeat:
            return 0.0
        return min(self.gain(self._reference).mean + self.gain(cell, self._reference).mean, 1.0)

    def standing(self, rival: CellKey, holder: CellKey) -> float:
        """By how many standard errors the rival gains more than room alone would give it."""
        gain, level = self.gain(rival, holder), max(self.gain(rival).mean, policy.LEAST_LEVEL)
        if is_linear(rival) and is_linear(holder):
            return (gain.mean - policy.LINEAR_TOLERANCE * level) / gain.error
        return (gain.mean - policy.CURVED_TOLERANCE * min(level, 2 * (1 - level))) / gain.error

    def log_odds(self, rival: CellKey, holder: CellKey) -> float:
        """No gain does not rule an axis out, since a short table cannot teach a faint one."""
        if not all(cell in self.by_repeat or not cell.dim for cell in (rival, holder)):
            return 0.0
        level = max(self.gain(holder).mean, 0)
        # About the least gain that so many values can teach, beside what a typical axis gains.
        spare = max(self.columns - holder.dim - 1, 1)
        faintest = (1.01 - level) * math.sqrt(self.columns / self.rows) / spare
        unlearnable = faintest / max(level, policy.LEAST_LEVEL)
        # Where the repeats differ, a failed search may hide an axis as strong as the last one.
        below = CellKey(holder.kernel, holder.dim - 1)
        if rival.dim == holder.dim + 1 and below in self.by_repeat:
            scatter = self.gain(rival, holder).repeat_error
            unlearnable += scatter / max(self.gain(holder, below).mean, 4 * scatter, _LEAST_ERROR)
        bar = policy.LINEAR_BAR if is_linear(rival) and not is_linear(holder) else policy.BAR
        shown = policy.STEEPNESS * (self.standing(rival, holder) - bar)
        return math.log(math.exp(max(min(shown, 50), -50)) + unlearnable * bool(holder.dim))

    def _gain(self, cell: CellKey, over: CellKey | None) -> Gain:
        ours, theirs = self.by_repeat.get(cell, {}), self.by_repeat.get(over, {}) if over else {}
        differences = []
        for repeat, explained in sorted(ours.items()):
            if not over or not over.dim:
                differences.append(explained)
            elif repeat in theirs:
                rows = min(len(explained), len(theirs[repeat]))
                differences.append(explained[:rows] - theirs[repeat][:rows])
        if not differences:
            return Gain(0.0, 0.0, 0.0)
        each, means = np.concatenate(differences), [part.mean() for part in differences]
        row_error = each.std() / np.sqrt(min(len(each), self.rows))
        return Gain(
            *map(float, (each.mean(), row_error, np.std(means) / max(len(means) - 1, 1) ** 0.5))
        )
