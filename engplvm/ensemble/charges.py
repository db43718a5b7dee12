"""What turns the integral around one mode, at fitted hyperparameters, into a cell's evidence."""

import numpy as np

from engplvm.ensemble import policy
from engplvm.evidence.columns import level_charge
from engplvm.evidence.exact import Hyperparameters
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.polish import log_rotations


def per_axis_charge(dim: int) -> float:
    """Lengthscales along fitted axes are a whole metric, less the one shared scale."""
    return policy.PARAMETER_CHARGE * (dim * (dim + 1) / 2 - 1)


def adjustment(hyper: Hyperparameters, q: Gaussian, noise_charge: float) -> float:
    """The nats to add: the copies of the mode, less a charge for all that was fitted."""
    rows, dim = q.mean.shape
    charge = noise_charge + level_charge(hyper.level)
    charge += policy.PARAMETER_CHARGE * (2 + len(hyper.shape))
    if len(hyper.lengthscales) > 1:
        charge += per_axis_charge(dim)
    # A cell claims that all its axes matter, and one that does not has no rotations to count.
    unused = np.interp(np.linalg.eigvalsh(q.mean_covariance()), policy.FADING, (0, 1)).sum()
    dims = np.arange(dim + 1)
    rotations = np.interp(dim - unused, dims, [log_rotations(rows, used) for used in dims])
    return float(rotations - charge)
