"""How much each dim explains, and how many of them matter."""

import itertools

from engplvm.ensemble import policy
from engplvm.ensemble.held_out import HeldOut, is_linear
from engplvm.evidence.score import CellKey
from engplvm.runtime.records import Record


def dimension_profile(scores: HeldOut, highest: int) -> list[Record]:
    """What the best cell of each dim explains of the hidden values' variance."""
    profile = []
    for dim, cells in itertools.groupby(scores.cells(), key=lambda cell: cell.dim):
        best = max(cells, key=scores.explained)
        if dim <= highest:
            explained, error = scores.explained(best), scores.gain(best).row_error
            profile.append({"dim": dim, "explained": explained, "standard_error": error})
    return profile


def main_dims(scores: HeldOut, best: CellKey) -> int:
    """The last axis up to the best dim that is not faint."""
    is_bent = _is_bent(scores, best)
    alike = scores.curved() if is_bent else scores.linear()
    levels = {cell.dim: scores.explained(cell) for cell in alike if cell.dim <= best.dim}
    if best.dim not in levels:
        return best.dim
    faint = min(policy.MAIN_SHARE, policy.MAIN_OF_AVERAGE / max(best.dim, 1))
    main, before, last = min(best.dim, 1), 0.0, 0
    for dim, level in levels.items():
        gain = (level - before) / (dim - last)
        is_curved_detail = is_bent and gain > policy.MAIN_REMAINDER * (1 - before)
        if gain > faint * levels[best.dim] or is_curved_detail:
            main = dim
        before, last = max(before, level), dim
    return main


def _is_bent(scores: HeldOut, best: CellKey) -> bool:
    """If the linear cell of its dim is nearly as good, chance picks which of the two wins."""
    curved, flat = (
        [scores.explained(cell) for cell in cells if cell.dim == best.dim]
        for cells in (scores.curved(), scores.linear())
    )
    is_alike = curved and flat and flat[0] > (1 - policy.MAIN_SHARE) * curved[0]
    return not (is_linear(best) or is_alike)
