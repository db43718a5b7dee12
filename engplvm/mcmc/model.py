"""A finished `gp_mcmc` job: predictions, draws and traces."""

import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind, RowAnswers
from engplvm.matrix import Matrix
from engplvm.mcmc.diagnostics import load_arviz
from engplvm.mcmc.draws import Draws, evenly
from engplvm.mcmc.gaps import Gaps
from engplvm.mcmc.predictive import Predictive
from engplvm.mcmc.problem import Assumptions, Problem
from engplvm.mcmc.wording import parameter_names
from engplvm.runtime import records
from engplvm.runtime.records import Record

_PREDICTIVE_DRAWS = 200
_TRACE_DRAWS = 200
_KEPT_FACTOR_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Posterior:
    """What is stored of a job."""

    columns: list[str]
    classes: list[str]
    kinds: list[ColumnKind]
    assumptions: Assumptions
    problem: Problem
    draws: Draws

    def to_record(self) -> Record:
        return asdict(self)


class McmcModel:
    def __init__(self, posterior: Posterior) -> None:
        self.columns, self.classes, self.kinds = (
            posterior.columns,
            posterior.classes,
            posterior.kinds,
        )
        self._problem, self._draws = posterior.problem, posterior.draws
        self._predictives = self._make_predictives(posterior.assumptions)

    def predict(self, values: Array | Matrix, fills: bool = True) -> RowAnswers:
        """For rows [P, D] in the user's units. This model fills no gaps, whatever `fills` says."""
        rows = values if isinstance(values, Matrix) else Matrix(values)
        inputs = np.concatenate([self._problem.encoding.apply(block) for block in rows.blocks()])
        moments = (self._problem.filler or Gaps(np.eye(inputs.shape[1]))).moments(inputs)
        against_rest = [each.probabilities(inputs, *moments) for each in self._predictives]
        probabilities = self._problem.class_probabilities(against_rest, len(self.classes))
        return RowAnswers(probabilities=probabilities, empty=~rows.has_values())

    def traces(self) -> dict[str, list[list[float]]]:
        """Each parameter's thinned draws, chain by chain."""
        parameters = self._draws.parameters
        thinned = parameters[:, :, :: -(-parameters.shape[2] // _TRACE_DRAWS)]
        by_name = np.concatenate(thinned.transpose(1, 3, 0, 2)).round(4).tolist()
        return dict(zip(parameter_names(self._problem, self.classes), by_name, strict=True))

    def draws_netcdf(self) -> bytes:
        """For `arviz.from_netcdf`. The group `latents` holds thinned draws at the training rows."""
        arviz, problem, draws = load_arviz(), self._problem, self._draws
        classes = [self.classes[positive] for positive in problem.positives]

        def group(variables: dict[str, Array], **coordinates: object) -> object:
            inner = {"log_lengthscale": ["column"], "latent": ["row"]}
            dataset = arviz.dict_to_dataset(
                {name: values.swapaxes(1, 2) for name, values in variables.items()},
                default_dims=[],
                dims={name: ["chain", "draw", "class", *inner.get(name, [])] for name in variables},
                coords={"class": classes, **coordinates},
            )
            return dataset.squeeze("class") if len(classes) == 1 else dataset

        parameters = draws.parameters
        posterior = {"log_variance": parameters[..., 0], "log_lengthscale": parameters[..., 1:]}
        inference = arviz.InferenceData(
            posterior=group(posterior, column=problem.columns),
            sample_stats=group({"total_log_likelihood": draws.log_likelihoods}),
            latents=group({"latent": draws.latents}, draw=draws.latent_draws, row=problem.rows),
        )
        with tempfile.TemporaryDirectory() as folder:
            return Path(inference.to_netcdf(str(Path(folder, "draws.nc")))).read_bytes()

    def _make_predictives(self, assumptions: Assumptions) -> list[Predictive]:
        problem, latents = self._problem, self._draws.latents
        parameters = self._draws.parameters[:, :, self._draws.latent_draws]
        chains, classes, draws, rows = latents.shape
        chain, draw = np.divmod(evenly(chains * draws, _PREDICTIVE_DRAWS), draws)
        return [
            Predictive(
                problem.process(positive, assumptions),
                parameters[chain, place, draw],
                latents[chain, place, draw],
                keep=8 * classes * len(draw) * rows**2 <= _KEPT_FACTOR_BYTES,
            )
            for place, positive in enumerate(problem.positives)
        ]


def open_model(record: Record) -> McmcModel:
    record = record if "assumptions" in record else _from_first_format(record)
    return McmcModel(records.restore(record, Posterior))


def _from_first_format(record: Record) -> Record:
    """It had only the poster's prior, and every column that varied was one input."""
    scaling = record["problem"]["scaling"]
    sources = np.flatnonzero(scaling["varying"])
    encoding = {name: scaling[name][sources] for name in ("centre", "scale")}
    encoding |= {"sources": sources, "levels": np.full(len(sources), np.nan)}
    return record | {
        "kinds": [{}] * len(record["columns"]),
        "assumptions": {"likelihood": record["likelihood"], "hyperprior": "poster"},
        "problem": record["problem"] | {"encoding": encoding},
    }
