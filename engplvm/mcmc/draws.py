"""From the chains' segments to the record of a model."""

from dataclasses import asdict

import numpy as np

from engplvm.data import TrainingData
from engplvm.mcmc.problem import Problem
from engplvm.runtime.records import Record

Run = list[Record]  # the segments of one chain for one class, in order


def gather_draws(runs: list[list[Run]], warmup: int, draws: int) -> Record:
    """Arrays [chain, class, draw, ...]. Chains cut short give at least their second half."""
    common = min(len(run) for chain in runs for run in chain)

    def joined(name: str) -> np.ndarray:
        return np.array(
            [[np.concatenate([part[name] for part in run[:common]]) for run in c] for c in runs]
        )

    parameters = joined("parameters")
    iterations = parameters.shape[2]
    first = warmup if iterations == warmup + draws else min(warmup, iterations // 2)
    latent_draws = joined("latent_iterations")[0, 0] - first
    return {
        "iterations": iterations,
        "parameters": parameters[:, :, first:],
        "log_likelihoods": joined("log_likelihoods")[:, :, first:],
        "latents": joined("latents")[:, :, latent_draws >= 0],
        "latent_draws": latent_draws[latent_draws >= 0],
    }


def model_record(data: TrainingData, problem: Problem, likelihood: str, draws: Record) -> Record:
    return {
        "columns": data.columns,
        "classes": data.classes,
        "likelihood": likelihood,
        "problem": asdict(problem),
        "draws": draws,
    }
