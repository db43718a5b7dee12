"""A finished ensemble, which answers questions about rows in NumPy."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.ensemble.supervised import Supervisor
from engplvm.errors import InputError
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.kernel_names import canonical_name
from engplvm.gplvm.moves import principal_axes
from engplvm.prediction import cells
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.members import BEST, AnyMember
from engplvm.prediction.predictor import Predictor
from engplvm.prediction.projection import in_blocks, join
from engplvm.runtime import records
from engplvm.runtime.records import Record

_SHOWN_MEMBERS = 6
_FARTHEST_LATENT = 1e6


class EnsembleModel:
    def __init__(self, record: Record) -> None:
        self._record, self.predictor = record, Predictor.from_record(record["predictor"])
        self.columns: list[str] = self.predictor.columns
        self.classes: list[str] = record["classes"]
        self.supervisor = (
            records.restore(record["supervisor"], Supervisor)
            if "supervisor" in record
            else Supervisor.from_released(record)
        )

    def predict(self, values: Array) -> RowAnswers:
        """Answers for new rows [N, D], in the user's units and the order of `columns`."""
        return self.predictor.predict(self._checked(values), self.supervisor.add_answers)

    def embedding(self) -> RowAnswers:
        answers = self._stored_answers
        return RowAnswers(latent=answers.latent, latent_sd=answers.latent_sd, empty=answers.empty)

    def training_answers(self) -> RowAnswers:
        """What `predict` says of the training rows, but for two things.

        The latents are those of `embedding`, and a cross-validated row has the probabilities
        that it got with its label hidden.
        """
        answers, given = self._stored_answers, self._record["values"]
        values, sd, gaps = given.copy(), np.zeros(given.shape), np.isnan(given)
        values[gaps], sd[gaps] = answers.values, answers.values_sd
        return replace(answers, values=values, values_sd=sd)

    def decode(self, latents: Array) -> RowAnswers:
        """The columns, and the sd of a row about them, at points [P, Q] of the embedding."""
        best = self.predictor.members[BEST]
        assert isinstance(best, CurvedMember)
        latents = _matrix(latents, best.anchors.shape[1], "Each latent point", "one for each axis")
        if not np.all(np.abs(latents) <= _FARTHEST_LATENT):
            raise InputError(f"Latent coordinates must be numbers within ±{_FARTHEST_LATENT:,.0f}.")

        def decoded(block: Array) -> RowAnswers:
            values, sd = self.predictor.units.to_user(*best.mapping.predict(block))
            return RowAnswers(values=values, values_sd=sd)

        return in_blocks(decoded, latents, max(len(self.columns), 100))

    def log_likelihoods(self, values: Array) -> Array:
        """[N, cells]: log p(row | cell), in the order of the result's cells."""
        units = self.predictor.units
        return cells.log_likelihoods(self._cell_members, units, self._checked(values))

    def member_arrays(self, index: int) -> dict[str, Array]:
        """A member's sparse fit, with the rows that it was fitted to in the model's units."""
        members, scaling = self._record["members"], self.predictor.units.scaling
        if not 0 <= index < len(members):
            raise InputError(f"There is no member {index}. They run from 0 to {len(members) - 1}.")
        fit, rows = members[index]["fit"], members[index]["rows"]
        if fit is None:
            raise InputError(f"Member {index} has no fit, as it failed or was skipped.")
        return {name: np.asarray(part) for name, part in fit.items()} | {
            "rows": rows,
            "values": with_affordable_gaps(scaling.apply(self._record["values"][rows])),
            "columns": np.array(self.columns)[scaling.varying],
            "centre": scaling.centre[scaling.varying],
            "scale": scaling.scale[scaling.varying],
        }

    def projections(self) -> list[Record]:
        """The best member and a few others of its dim, or failing that, of the nearest dims."""
        members, best = self._record["members"], self._record["best"]

        def rank(index: int) -> tuple[bool, int, float]:
            member = members[index]
            return index != best, abs(member["dim"] - members[best]["dim"]), -member["weight"]

        shown = sorted((i for i, member in enumerate(members) if member["fit"]), key=rank)
        return [
            {"member": index, "latent": principal_axes(Fit(**members[index]["fit"])).mean}
            | {name: part for name, part in members[index].items() if name != "fit"}
            for index in shown[:_SHOWN_MEMBERS]
        ]

    def samples(self, kernel: str | None = None, dim: int | None = None) -> Record:
        """The draws of X (eq. 11) from the likeliest cell that has this kernel and dim."""
        try:
            kernel = kernel and canonical_name(kernel)
        except ValueError as error:
            raise InputError(f"{error}.") from None
        sampled = [cell for cell in self._record["cells"] if cell["draws"] is not None]
        matches = [c for c in sampled if kernel in (None, c["kernel"]) and dim in (None, c["dim"])]
        if not matches:
            choices = ", ".join(f"{cell['kernel']} at dim {cell['dim']}" for cell in sampled)
            raise InputError(f"No such cell has draws. Those that do: {choices or 'none'}.")
        cell = max(matches, key=lambda cell: cell["probability"])
        rows = self._record["scored_rows"][: cell["draws"].shape[1]]
        return {n: cell[n] for n in ("kernel", "dim", "draws", "log_weights")} | {"rows": rows}

    @cached_property
    def _stored_answers(self) -> RowAnswers:
        """Its `values` and `values_sd` hold only the gaps."""
        answers = join([RowAnswers(**block) for block in self._record["training"]])
        return self.supervisor.with_held_out(answers)

    @cached_property
    def _cell_members(self) -> list[AnyMember]:
        record = self._record
        indices = [cell["member"] for cell in record["cells"]]
        fits = [None if index is None else record["members"][index]["fit"] for index in indices]
        values = self.predictor.units.to_model(record["values"][record["scored_rows"]])
        return cells.cell_members(values, fits)

    def _checked(self, values: Array) -> Array:
        values = _matrix(values, len(self.columns), "Each row", "one for each feature column")
        for row, column in np.argwhere(np.isinf(values))[:1]:
            raise InputError(f'Column "{self.columns[column]}", row {row + 1} is infinite.')
        return values


def _matrix(rows: Array, width: int, what: str, which: str) -> Array:
    problem = InputError(f"{what} needs {width} numbers, {which}.")
    try:
        rows = np.asarray(rows, float)
    except (TypeError, ValueError):
        raise problem from None
    if rows.ndim != 2 or rows.shape[1] != width:
        raise problem
    return rows


def open_model(record: Record) -> EnsembleModel:
    return EnsembleModel(record)
