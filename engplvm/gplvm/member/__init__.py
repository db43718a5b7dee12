"""A member as a GPflow model. The only package that imports TensorFlow."""

from engplvm.gplvm.member.model import Member
from engplvm.gplvm.member.reuse import reused_member

__all__ = ["Member", "reused_member"]
