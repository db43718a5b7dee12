"""A finished `gp_mcmc` job: predictions, draws and traces."""

import tempfile
from pathlib import Path

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.mcmc.predictive import Predictive
from engplvm.mcmc.problem import Problem
from engplvm.mcmc.process import make_process
from engplvm.mcmc.wording import parameter_names
from engplvm.runtime.records import Record
from engplvm.scaling import Scaling

_PREDICTIVE_DRAWS = 200
_TRACE_DRAWS = 200
_KEPT_FACTOR_BYTES = 256 * 2**20


class McmcModel:
    def __init__(self, record: Record) -> None:
        self.columns: list[str] = record["columns"]
        self.classes: list[str] = record["classes"]
        problem = record["problem"]
        self._problem = Problem(**problem | {"scaling": Scaling(**problem["scaling"])})
        self._draws = record["draws"]  # arrays [chain, class, draw, ...]
        self._predictives = self._make_predictives(record["likelihood"])

    def predict(self, values: Array) -> RowAnswers:
        """For rows [P, D] in the user's units. Beyond two classes, the shares are normalised."""
        problem = self._problem
        with np.errstate(over="ignore"):
            inputs = problem.scaling.apply(values)
        shares = np.zeros((len(values), len(self.classes)))
        for positive, predictive in zip(problem.positives, self._predictives, strict=True):
            shares[:, positive] = np.clip(predictive.probabilities(inputs), 1e-12, 1 - 1e-12)
        if len(problem.positives) == 1:
            shares[:, problem.labels.min()] = 1 - shares.sum(axis=1)
        probabilities = shares / shares.sum(axis=1, keepdims=True)
        return RowAnswers(probabilities=probabilities, empty=np.isnan(values).all(axis=1))

    def traces(self) -> dict[str, list[list[float]]]:
        """Each parameter's thinned draws, chain by chain."""
        parameters = self._draws["parameters"]
        thinned = parameters[:, :, :: -(-parameters.shape[2] // _TRACE_DRAWS)]
        by_name = np.concatenate(thinned.transpose(1, 3, 0, 2)).round(4).tolist()
        return dict(zip(parameter_names(self._problem, self.classes), by_name, strict=True))

    def draws_netcdf(self) -> bytes:
        """For `arviz.from_netcdf`. The group `latents` holds thinned draws at the training rows."""
        from engplvm.mcmc.diagnostics import arviz  # slow to import, and predictions don't need it

        problem, draws = self._problem, self._draws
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

        parameters = draws["parameters"]
        posterior = {"log_variance": parameters[..., 0], "log_lengthscale": parameters[..., 1:]}
        inference = arviz.InferenceData(
            posterior=group(posterior, column=problem.columns),
            sample_stats=group({"total_log_likelihood": draws["log_likelihoods"]}),
            latents=group(
                {"latent": draws["latents"]}, draw=draws["latent_draws"], row=problem.rows
            ),
        )
        with tempfile.TemporaryDirectory() as folder:
            return Path(inference.to_netcdf(str(Path(folder, "draws.nc")))).read_bytes()

    def _make_predictives(self, likelihood: str) -> list[Predictive]:
        problem, latents = self._problem, self._draws["latents"]
        parameters = self._draws["parameters"][:, :, self._draws["latent_draws"]]
        chains, classes, draws, rows = latents.shape
        count = min(chains * draws, _PREDICTIVE_DRAWS)
        chain, draw = np.divmod(np.arange(count) * chains * draws // count, draws)
        return [
            Predictive(
                make_process(problem.inputs, problem.signs(positive), likelihood),
                parameters[chain, place, draw],
                latents[chain, place, draw],
                keep=8 * classes * count * rows**2 <= _KEPT_FACTOR_BYTES,
            )
            for place, positive in enumerate(problem.positives)
        ]


def open_model(record: Record) -> McmcModel:
    return McmcModel(record)
