"""The two kinds of member that new rows are projected on."""

from engplvm.arrays import Array
from engplvm.gplvm.mapping import Mapping
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.linear import LinearMember
from engplvm.prediction.projection import Latents, in_blocks
from engplvm.runtime.records import Record

AnyMember = CurvedMember | LinearMember

LINEAR, BEST = "linear", "best"  # the names of the two members that every job has


def open_member(record: Record) -> AnyMember:
    if "loadings" in record:
        return LinearMember(**record)
    return CurvedMember(Mapping(**record["mapping"]), record["anchors"], record["blur"])


def latents_of(member: AnyMember, values: Array) -> Latents:
    return in_blocks(lambda block: member.project(block).latents, values, values.shape[1])
