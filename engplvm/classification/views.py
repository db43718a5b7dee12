"""How a member's axes are stretched and turned before a classifier sees them."""

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.members import AnyMember

_FAINT = 0.1  # of a column's variance: an axis weaker than this is not whitened in full


def view_of(member: AnyMember, kind: str) -> Array:
    """[Q, Q], after which the latents have a total variance of about 1.

    "plain" stretches each axis by its effect on the columns, so unused axes vanish. A linear
    member can also be "whitened", which brings out faint axes, or whitened and "turned".
    """
    if isinstance(member, CurvedMember):
        wanted, variance = member.effects().sum(axis=1), member.anchors.var(axis=0)
        return np.diag(np.sqrt(wanted / (wanted @ variance + 1e-100)))
    wanted, variance = np.sum(member.loadings**2, axis=1), member.mean_variance()
    if kind != "plain":
        strength = wanted * len(member.noise) / (wanted.sum() + 1e-100)
        wanted = strength / (strength + _FAINT)
    view = np.diag(np.sqrt(wanted / (wanted.sum() * variance + 1e-100)))
    return view @ _varimax(member.loadings) if kind == "turned" else view


def _varimax(loadings: Array) -> Array:
    """The turn after which each axis drives few columns. A linear kernel is blind to turns."""
    directions = loadings.T / (np.linalg.norm(loadings, axis=1) + 1e-100)
    turn = np.eye(len(loadings))
    for _ in range(30):
        turned = directions @ turn
        left, _, right = np.linalg.svd(directions.T @ (turned**3 - turned * np.mean(turned**2, 0)))
        turn = left @ right
    return turn
