"""How well each training row is predicted from all the others, without running the chains again.

At one draw of the parameters θ, EP's cavity gives p(yₙ | other labels, θ). The draws have seen yₙ
too, which weights of 1 / p(yₙ | other labels, θ) undo.
"""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.mcmc import ep
from engplvm.mcmc.draws import Draws, evenly
from engplvm.mcmc.problem import Assumptions, Problem, pose

_MOST_DRAWS = 48
_DRAWS_A_FIT = 20  # so that the fits cost a few percent of what the chains did
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Score:
    accuracy: float
    log_loss: float

    @classmethod
    def of(cls, probabilities: Array, labels: Array) -> "Score":
        right = probabilities[np.arange(len(labels)), labels]
        accuracy = np.mean(probabilities.argmax(axis=1) == labels)
        return cls(float(accuracy), float(-np.log(right).mean()))


def scored_parameters(draws: Draws, place: int) -> Array:
    """[S, 1 + D]: the draws at which the positive class in this place is scored."""
    every = np.concatenate(draws.parameters[:, place])
    return every[evenly(len(every), min(-(-len(every) // _DRAWS_A_FIT), _MOST_DRAWS))]


def leave_one_out(
    data: TrainingData, assumptions: Assumptions, positive: int, parameters: Array
) -> Array:
    """[N]: each row's probability of the positive class, given the labels of the other rows."""
    process = pose(data).process(positive, assumptions)
    sites, inverses = ep.first_sites(process), []
    for draw in parameters:
        fit = ep.fit_ep(process, draw, sites, _TOLERANCE)
        sites = fit.sites
        shift, precision = ep.cavities(process, fit.regression, sites)
        own = process.link.average(process.signs * shift / precision, 1 / precision)
        inverses.append(1 / np.maximum(own, 1e-12))
    own = 1 / np.mean(inverses, axis=0)
    return np.where(process.signs > 0, own, 1 - own)


def guessing_score(problem: Problem) -> Score:
    """Of giving each row the classes' shares among the other rows, each count plus one."""
    labels = np.unique(problem.labels, return_inverse=True)[1]
    counts = np.bincount(labels)
    log_loss = -np.log(counts[labels] / (len(labels) - 1 + len(counts))).mean()
    return Score(float(counts.max() / len(labels)), float(log_loss))
