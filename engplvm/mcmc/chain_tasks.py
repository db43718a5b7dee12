"""The tasks that sample."""

import numpy as np

from engplvm.data import TrainingData
from engplvm.mcmc.chain import Chain, State
from engplvm.mcmc.ep import fit_ep_at_map
from engplvm.mcmc.problem import pose
from engplvm.mcmc.process import Process, make_process
from engplvm.runtime.records import Record


def run_segment(
    data: TrainingData,
    *,
    positive: int,
    likelihood: str,
    scheme: dict[str, str] | None,
    warmup: int,
    stride: int,
    until: int,
    seed: int,
    state: Record | None,
) -> Record:
    """Go on from a state, or start, up to iteration `until`."""
    process = _process(data, positive, likelihood)
    chain = Chain(
        process, scheme, warmup, np.random.default_rng(seed), State(**state) if state else None
    )
    parameters, log_likelihoods, latents, latent_iterations = [], [], [], []
    for iteration in range(chain.iteration, until):
        chain.step()
        parameters.append(chain.sampler.parameters)
        log_likelihoods.append(process.log_likelihood(chain.sampler.latents))
        # A segment's last latents serve a job whose time runs out in warm-up.
        if (iteration - warmup) % stride == 0 if iteration >= warmup else iteration == until - 1:
            latents.append(chain.sampler.latents[process.owners])
            latent_iterations.append(iteration)
    return {
        "state": chain.state(),
        "parameters": np.array(parameters),
        "log_likelihoods": np.array(log_likelihoods),
        "latents": np.array(latents, np.float32).reshape(-1, len(process.owners)),
        "latent_iterations": np.array(latent_iterations, int),
    }


def fit_ep(data: TrainingData, *, positive: int, likelihood: str) -> Record:
    fit = fit_ep_at_map(_process(data, positive, likelihood))
    return {"parameters": fit.regression.prior.parameters, "log_evidence": fit.log_evidence}


def _process(data: TrainingData, positive: int, likelihood: str) -> Process:
    problem = pose(data)
    return make_process(problem.inputs, problem.signs(positive), likelihood)
