"""What a chain costs, from its shape alone, so that one spec is always cut the same way."""

import numpy as np

from engplvm.mcmc.problem import Problem
from engplvm.specs.mcmc import McmcSpec

_SEGMENT_SECONDS = 3
_LATENT_DRAWS = 100  # a chain


def segment_length(spec: McmcSpec, problem: Problem) -> int:
    """The iterations that one core does in a few seconds."""
    rows, columns = np.unique(problem.inputs, axis=0).shape
    gradient = 5e-4 + (3.5e-8 + 1e-10 * columns) * rows**2 + 5e-11 * rows**3
    gradients = 8.0
    if scheme := spec.chosen_scheme():
        gradients = {"mh": 0.4, "hmc": 5, "smmala": 1 + columns}[scheme.parameter_operator]
        gradients *= {"asis": 2, "surr": 2, "khr": 4}.get(scheme.scheme, 1)
        gradients += 4 if scheme.latent_operator == "smmala" else 1
    return max(1, int(_SEGMENT_SECONDS / (gradients * gradient)))


def latent_stride(draws: int) -> int:
    """The latents are many, so only every so many of their draws are kept."""
    return -(-draws // _LATENT_DRAWS)


def stored_values(spec: McmcSpec, problem: Problem) -> int:
    (rows, columns), (warmup, usual) = problem.inputs.shape, spec.lengths()
    draws = spec.most_draws()
    parameters = (warmup + draws) * (columns + 2)
    states = 4 * rows * (warmup + draws) // segment_length(spec, problem)
    latents = rows * draws // latent_stride(usual)
    return len(problem.positives) * spec.chains * (parameters + states + latents)
