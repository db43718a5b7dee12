"""The kinds of member that answer for rows."""

from engplvm.arrays import Array
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.linear import LinearMember
from engplvm.prediction.local import LocalMember
from engplvm.prediction.projection import Latents, Opinion, in_blocks
from engplvm.prediction.sheets import SheetMember
from engplvm.prediction.units import Coded

AnyMember = CurvedMember | LinearMember  # those that give latents from scores alone
Answerer = CurvedMember | LinearMember | LocalMember | SheetMember

LINEAR, BEST, SHEET = "linear", "best", "sheet"


def opinion_of(member: Answerer, rows: Coded) -> Opinion:
    return member.project(rows) if isinstance(member, SheetMember) else member.opine(rows.scores)


def latents_of(member: AnyMember, values: Array) -> Latents:
    return in_blocks(lambda block: member.project(block).latents, values, values.shape[1])
