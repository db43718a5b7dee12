"""Members for tasks. Building a GPflow model costs more than a small fit, so some are kept."""

from collections import OrderedDict

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import PARAMETERS, Fit
from engplvm.gplvm.member.framework import gpflow
from engplvm.gplvm.member.model import Member
from engplvm.gplvm.priors import STANDARD, LatentPrior

_SPARE_MEMBERS = 128
# Kept members outlive any GPflow configuration of the program around a job, so they take none.
_DEFAULTS = gpflow.config.Config(
    float=np.float64,
    positive_bijector="softplus",
    positive_minimum=0.0,
    likelihood_positive_minimum=1e-6,
)

_spare: OrderedDict[tuple, Member] = OrderedDict()


def reused_member(values: Array, start: Fit, seed: int, prior: LatentPrior = STANDARD) -> Member:
    """A member at `start`, good until the next call."""
    if _spare:
        next(reversed(_spare.values())).data = None  # or each would hold on to a table
    shapes = start.kernel, *(getattr(start, name).shape for name in PARAMETERS)
    if shapes not in _spare:
        with gpflow.config.as_context(_DEFAULTS):
            _spare[shapes] = Member(values, start)
    _spare.move_to_end(shapes)
    if len(_spare) > _SPARE_MEMBERS:
        _spare.popitem(last=False)
    member = _spare[shapes]
    member.data, member.seed = values, seed
    member.X_prior_mean, member.X_prior_var = prior.moments(*start.mean.shape)
    member.assign(start)
    return member
