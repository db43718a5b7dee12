"""The answers for rows, from the predictor and the supervisor together."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.ensemble.supervised import Supervisor
from engplvm.matrix import Matrix
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.linear import LinearModel
from engplvm.prediction.predictor import Predictor
from engplvm.prediction.projection import Projection, in_blocks
from engplvm.supervision.views import COLUMNS, SHAPES, STRONGEST

_NUMBERS_A_ROW = 250  # at the least
_FEWEST_ROWS = 250  # in a block: a wide table's columns are coded one at a time


def answer(
    predictor: Predictor, supervisor: Supervisor, values: Array | Matrix, fills: bool
) -> RowAnswers:
    def for_block(block: Array) -> RowAnswers:
        judged = predictor.judge(block)
        answers, scores = judged.answers, judged.rows.scores
        if fills:
            answers = merged(answers, predictor.fill(block, judged))
        projections = {}
        for name in heard_by(supervisor):
            member, known = predictor.answerers[name], judged.opinions.get(name)
            assert isinstance(member, CurvedMember | LinearModel)
            projections[name] = known if isinstance(known, Projection) else member.project(scores)
        return supervisor.add_answers(answers, block, scores, projections)

    return in_blocks(for_block, values, block_width(values))


def heard_by(supervisor: Supervisor) -> set[str]:
    """The members whose latents it needs."""
    names: set[str] = set()
    for part in supervisor.committee, supervisor.panel:
        if part:
            names |= {voter.member for voter in part.voters}
        if part and part.familiarity:
            names.add(part.familiarity.reference.member)
    return names - {COLUMNS, SHAPES, STRONGEST}


def block_width(values: Array | Matrix) -> int:
    """The numbers a row by which `in_blocks` should cut these rows."""
    columns = values.shape[1]
    return int(np.clip(columns, _NUMBERS_A_ROW, max(500_000 // _FEWEST_ROWS, columns // 10)))


def merged(answers: RowAnswers, more: RowAnswers) -> RowAnswers:
    return replace(answers, **{name: part for name, part in vars(more).items() if part is not None})
