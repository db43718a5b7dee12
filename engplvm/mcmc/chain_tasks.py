"""The tasks that sample, and that fit EP."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.mcmc.chain import Chain, State
from engplvm.mcmc.ep import fit_ep_at_map
from engplvm.mcmc.problem import Assumptions, pose
from engplvm.specs.mcmc import Scheme


@dataclass(frozen=True)
class Sampling:
    """What all the segments of a job's chains share."""

    assumptions: Assumptions
    scheme: Scheme | None
    warmup: int
    stride: int  # the latents of every so many draws are kept


@dataclass(frozen=True)
class Segment:
    state: State  # to go on from
    parameters: Array  # [iterations, 1 + D]
    log_likelihoods: Array  # [iterations]
    latents: Array  # [kept, labels]
    latent_iterations: Array  # [kept]


@dataclass(frozen=True)
class EpAtMap:
    parameters: Array
    log_evidence: float


def run_segment(
    data: TrainingData,
    sampling: Sampling,
    positive: int,
    until: int,
    seed: int,
    state: State | None = None,
) -> Segment:
    """Go on from a state, or start, up to iteration `until`."""
    process, warmup = pose(data).process(positive, sampling.assumptions), sampling.warmup
    chain = Chain(process, sampling.scheme, warmup, np.random.default_rng(seed), state)
    parameters, log_likelihoods, latents, latent_iterations = [], [], [], []
    for iteration in range(chain.iteration, until):
        chain.step()
        parameters.append(chain.sampler.parameters)
        log_likelihoods.append(process.log_likelihood(chain.sampler.latents))
        # A segment's last latents serve a job whose time runs out in warm-up.
        draw = iteration - warmup
        if draw % sampling.stride == 0 if draw >= 0 else iteration == until - 1:
            latents.append(chain.sampler.latents[process.owners])
            latent_iterations.append(iteration)
    return Segment(
        chain.state(),
        np.array(parameters),
        np.array(log_likelihoods),
        np.array(latents, np.float32).reshape(-1, len(process.owners)),
        np.array(latent_iterations, int),
    )


def fit_ep(data: TrainingData, assumptions: Assumptions, positive: int) -> EpAtMap:
    fit = fit_ep_at_map(pose(data).process(positive, assumptions))
    return EpAtMap(fit.regression.prior.parameters, fit.log_evidence)
