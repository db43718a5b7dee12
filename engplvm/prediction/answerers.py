"""An answerer is a model that says of any row how likely it is, and what its gaps hold."""

from engplvm.arrays import Array
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.linear import LinearModel
from engplvm.prediction.local import Patchwork
from engplvm.prediction.projection import Latents, Opinion, in_blocks
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.units import Coded

Projector = CurvedMember | LinearModel  # those that give latents from scores alone
Answerer = CurvedMember | LinearModel | Patchwork | SheetModel

LINEAR, BEST, SHEET = "linear", "best", "sheet"


def opinion_of(answerer: Answerer, rows: Coded) -> Opinion:
    return (
        answerer.project(rows) if isinstance(answerer, SheetModel) else answerer.opine(rows.scores)
    )


def latents_of(answerer: Projector, values: Array) -> Latents:
    return in_blocks(lambda block: answerer.project(block).latents, values, values.shape[1])
