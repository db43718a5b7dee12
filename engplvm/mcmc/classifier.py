"""The GP classifier on an ensemble member's latents: one short chain a class, in this process."""

from typing import Self

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.mcmc.chain_tasks import Sampling, run_segment
from engplvm.mcmc.draws import gather_draws
from engplvm.mcmc.model import Posterior, open_model
from engplvm.mcmc.problem import Assumptions, pose
from engplvm.runtime.records import Record
from engplvm.runtime.tasks import seed_for


class McmcClassifier:
    """Beyond `max_rows` it learns from a stratified sample, since its cost is cubic."""

    def __init__(self, seed: int = 0, max_rows: int = 300, draws: int = 60) -> None:
        self.seed, self.max_rows, self.draws = seed, max_rows, draws

    def fit(self, latents: Array, labels: Array, class_count: int | None = None) -> Self:
        """For latents [N, Q] and class indices [N], with -1 where the label is empty."""
        rows = self._sample(labels)
        columns = [str(axis) for axis in range(latents.shape[1])]
        classes = [str(index) for index in range(class_count or labels.max() + 1)]
        data = TrainingData(Matrix(latents[rows]), columns, labels[rows], classes)
        problem, warmup = pose(data), self.draws // 2
        sampling = Sampling(Assumptions(), scheme=None, warmup=warmup, stride=2)
        chain = [
            [run_segment(data, sampling, one, warmup + self.draws, seed_for(self.seed, one))]
            for one in problem.positives
        ]
        draws = gather_draws([chain], warmup, self.draws)
        posterior = Posterior(columns, classes, data.kinds, sampling.assumptions, problem, draws)
        return self._open(posterior.to_record())

    def predict_proba(self, latents: Array) -> Array:
        """[P, C]; column c is class c."""
        probabilities = self._model.predict(latents).probabilities
        assert probabilities is not None
        return probabilities

    def to_record(self) -> Record:
        return self._record

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls()._open(record)

    def _open(self, record: Record) -> Self:
        self._record, self._model = record, open_model(record)
        return self

    def _sample(self, labels: Array) -> Array:
        rng = np.random.default_rng(self.seed)
        share = min(1.0, self.max_rows / np.count_nonzero(labels >= 0))
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
        chosen = [rng.choice(rows, max(1, int(share * len(rows))), False) for rows in groups]
        return np.sort(np.concatenate(chosen))
