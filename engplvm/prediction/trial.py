"""Training rows on which the answerers are tested, each time by an understudy that never saw them.

Rows fall into folds by their place in the shuffled table. An answerer's understudy for a fold is
that answerer rebuilt without the fold's rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.answerers import Answerer, opinion_of
from engplvm.prediction.projection import Opinion, join
from engplvm.prediction.units import Coded

FOLDS = 5

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 300, 1500, 200_000
_MASKS = 6  # between them they hide each cell of a row once
_FEWEST_REFILLED, _MOST_REFILLED, _REFILLED_CELLS = 40, 2000, 100_000


@dataclass(frozen=True)
class Tested:
    """What an answerer said. Opinions of whole rows keep only what a row's oddity needs."""

    held: Opinion  # of the trial's rows, by its understudies
    seen: Opinion  # of those, by the answerer itself
    expected: Array  # of each hidden cell, by its understudies, and
    variance: Array


@dataclass(frozen=True)
class Trial:
    rows: Array  # [n], of the table, in the order of their folds
    folds: Array  # [n]
    refilled: Array  # [R], rising: which of those have cells hidden, some more than once
    hidden: Array  # [R, C] bool

    @classmethod
    def of(cls, rows: Array, owners: Array, rng: np.random.Generator) -> "Trial":
        """From all the shuffled rows. As few folds are tried as give enough rows."""
        count = int(np.clip(_MOST_CELLS // len(owners), _FEWEST_ROWS, _MOST_ROWS))
        places = np.argsort(folds_of(len(rows)), kind="stable")[:count]
        wanted = int(np.clip(_REFILLED_CELLS // len(owners), _FEWEST_REFILLED, _MOST_REFILLED))
        turns = np.sort(rng.permutation(len(places))[:wanted])
        masks = np.arange(min(_MASKS, -(-wanted // len(turns))))
        columns, column_of = np.unique(owners, return_inverse=True)
        ranks = rng.random((len(turns), len(columns))).argsort(axis=1)[:, column_of]
        hidden = ranks[:, None] % _MASKS == masks[:, None]
        refilled, hidden = np.repeat(turns, len(masks)), hidden.reshape(-1, len(owners))
        kept = hidden.any(axis=1)
        return cls(rows[places], places % FOLDS, refilled[kept], hidden[kept])

    @property
    def tried_folds(self) -> list[int]:
        return np.unique(self.folds).tolist()

    def test(self, rows: Coded, answerer: Answerer, without: Callable[[int], Answerer]) -> Tested:
        """`rows` are the trial's own, and `without` gives the answerer's understudy for a fold."""
        held, refills = [], []
        for fold in self.tried_folds:
            understudy, own = without(fold), self.folds[self.refilled] == fold
            held.append(_brief(opinion_of(understudy, rows.take(self.folds == fold))))
            refills.append(self.refill(rows, understudy, own))
        seen = (
            held[0] if understudy is answerer and not fold else _brief(opinion_of(answerer, rows))
        )
        return Tested(join(held), seen, *np.hstack(refills))

    def refill(self, rows: Coded, answerer: Answerer, some: Array | slice) -> Array:
        """[2, cells]: the mean and variance of the hidden cells in `some` of the refilled rows."""
        if not len(hidden := self.hidden[some]):
            return np.zeros((2, 0))
        opinion = opinion_of(answerer, rows.take(self.refilled[some]).hiding(hidden))
        return np.array([opinion.expected[hidden], opinion.variance[hidden]])

    def hiding_nothing(self) -> "Trial":
        return replace(self, refilled=self.refilled[:0], hidden=self.hidden[:0])

    def refills(self, tested: Tested) -> Opinion:
        """[R, C], with 0 where nothing was hidden."""
        expected, variance = np.zeros((2, *self.hidden.shape))
        expected[self.hidden], variance[self.hidden] = tested.expected, tested.variance
        return Opinion(np.zeros(len(expected)), expected, variance)


def folds_of(rows: int) -> Array:
    return np.arange(rows) % FOLDS


def _brief(opinion: Opinion) -> Opinion:
    nothing = np.zeros((len(opinion.log_density), 0))
    brief = Opinion(opinion.log_density, nothing, nothing, misfit=opinion.misfit)
    if opinion.surprise is None:
        return brief
    return replace(brief, surprise=np.abs(opinion.surprise).max(axis=1, keepdims=True))
