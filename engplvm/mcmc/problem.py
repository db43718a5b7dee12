"""The part of a table that the classifier learns from."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.mcmc.encoding import Encoding, blocks_of, fit_encoding
from engplvm.mcmc.gaps import Gaps
from engplvm.mcmc.hyperprior import Hyperprior
from engplvm.mcmc.process import Process, make_process


@dataclass(frozen=True)
class Assumptions:
    """The spec's choices of model, by name."""

    likelihood: str = "logistic"
    hyperprior: str = "scaled"


@dataclass(frozen=True)
class Problem:
    rows: Array  # [N]: the table's rows that have a label and at least one value
    inputs: Array  # [N, D], 0 in the gaps
    labels: Array  # [N]
    encoding: Encoding
    columns: list[str]  # [D]: the inputs' names
    positives: list[int]  # the classes that are each set against the rest
    gaps: int = 0  # the cells that were filled
    fills: Array | None = None  # [N, D]: the values in those gaps, and 0 elsewhere
    filler: Gaps | None = None  # a model that was stored without one takes its inputs as unrelated

    def signs(self, positive: int) -> Array:
        return np.where(self.labels == positive, 1.0, -1.0)

    def process(self, positive: int, assumptions: Assumptions) -> Process:
        if assumptions.hyperprior == "poster":
            hyperprior = Hyperprior.poster(self.inputs.shape[1])
        else:
            hyperprior = Hyperprior.scaled(self._units(), len(np.unique(self.encoding.sources)))
        inputs = self.inputs if self.fills is None else self.inputs + self.fills
        return make_process(inputs, self.signs(positive), assumptions.likelihood, hyperprior)

    def class_probabilities(self, against_rest: list[Array], classes: int) -> Array:
        """[P, C], from each positive class's probability [P]. Past two classes it normalises."""
        shares = np.zeros((len(against_rest[0]), classes))
        shares[:, self.positives] = np.clip(np.transpose(against_rest), 1e-12, 1 - 1e-12)
        if len(self.positives) == 1:
            shares[:, self.labels.min()] = 1 - shares.sum(axis=1)
        return shares / shares.sum(axis=1, keepdims=True)

    def _units(self) -> Array:
        """[D]: 1, or half a yes-or-no column's step, which standardising widens if it is rare."""
        low, high = self.inputs.min(axis=0), self.inputs.max(axis=0)
        has_two_values = np.all(
            (self.inputs == low) | (self.inputs == high) | (self.inputs == 0), 0
        )
        return np.where(has_two_values, np.maximum((high - low) / 2, 1), 1.0)


def usable_rows(data: TrainingData) -> Array:
    assert data.labels is not None
    return np.flatnonzero((data.labels >= 0) & data.values.has_values())


def pose(data: TrainingData) -> Problem:
    assert data.labels is not None
    rows = usable_rows(data)
    encoding, labels = fit_encoding(data, rows), data.labels[rows]
    inputs = np.concatenate([encoding.apply(part) for part in blocks_of(data, rows)])
    gaps = int(np.isnan(inputs[:, np.unique(encoding.sources, return_index=True)[1]]).sum())
    present = np.unique(labels).tolist()
    positives = present[1:] if len(present) == 2 else present
    names, filler = encoding.names(data), Gaps.fit(inputs)
    fills = filler.moments(inputs)[0] if gaps else None
    return Problem(
        rows, np.nan_to_num(inputs), labels, encoding, names, positives, gaps, fills, filler
    )
