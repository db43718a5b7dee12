"""A finished ensemble, which answers questions about rows in NumPy."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.ensemble.answering import answer, block_width, merged
from engplvm.ensemble.migration import restore_model
from engplvm.ensemble.sequential import bounded
from engplvm.ensemble.stored import Stored, cell_fits
from engplvm.errors import InputError
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.kernel_names import canonical_name
from engplvm.gplvm.moves import principal_axes
from engplvm.matrix import Matrix
from engplvm.prediction.cells import CellScorer
from engplvm.prediction.completions import complete
from engplvm.prediction.curved import on_channels
from engplvm.prediction.projection import in_blocks
from engplvm.prediction.units import Coded, Units, level_names
from engplvm.runtime.records import Record

if TYPE_CHECKING:
    from engplvm.gplvm.member import Member

_ALL = slice(None)
_SHOWN_MEMBERS = 6
_FARTHEST_LATENT = 1e6


class EnsembleModel:
    """Rows [N, D] are in the user's units and the order of `columns`, with NaN in the gaps."""

    def __init__(self, stored: Stored) -> None:
        self._stored, self.predictor, self.supervisor = stored, stored.predictor, stored.supervisor
        self.columns, self.classes, self.kinds = (
            self.predictor.columns,
            stored.classes,
            stored.kinds,
        )
        self.is_sparse = stored.values.is_sparse
        self.level_names = {
            self.columns[column]: level_names(likelihood, self.kinds[column])
            for column, likelihood, _ in self.predictor.units.coding.modelled
            if likelihood.possible
        }

    def predict(self, values: Array | Matrix, fills: bool = True) -> RowAnswers:
        return answer(self.predictor, self.supervisor, self._checked(values), fills)

    def draw_completions(self, values: Array | Matrix | None, count: int, seed: int) -> Array:
        """[count, N, D]: copies of the rows, or of the training rows, with their gaps drawn."""
        rows = self._stored.values if values is None else self._checked(values)
        if count < 1:
            raise InputError(f"The number of completed tables must be 1 or more, not {count}.")
        rngs = np.random.default_rng(seed).spawn(count)
        drawn = in_blocks(lambda b: complete(self.predictor, b, rngs), rows, block_width(rows))
        return drawn.swapaxes(0, 1)

    def embedding(self) -> RowAnswers:
        names = "latent", "latent_sd", "pseudotime", "pseudotime_sd", "empty"
        return RowAnswers(**{name: vars(self._training)[name] for name in names})

    def training_answers(self, rows: slice = _ALL, fills: bool = True) -> RowAnswers:
        """What `predict` says of these training rows, but for two things.

        Their oddity is measured against rows that the members have seen too, and a
        cross-validated row has the class or target that it got with its own hidden.
        """
        given = {name: part for name, part in vars(self._training).items() if part is not None}
        answers = RowAnswers(**{name: part[rows] for name, part in given.items()})
        if not fills:
            return answers
        values = Matrix(self._stored.values.stored[rows])
        return merged(answers, in_blocks(self.predictor.fill, values, block_width(values)))

    def decode(self, latents: Array) -> RowAnswers:
        """The columns, and the spread of a row about them, at points [P, Q] of the embedding."""
        dim = self.predictor.embedding.mapping.inducing.shape[1]
        latents = _matrix(latents, dim, "Each latent point", "one for each axis")
        if not np.all(np.abs(latents) <= _FARTHEST_LATENT):
            raise InputError(f"Latent coordinates must be numbers within ±{_FARTHEST_LATENT:,.0f}.")
        return in_blocks(self.predictor.decode, latents, block_width(self._stored.values))

    def log_likelihoods(self, values: Array | Matrix) -> Array:
        """[N, cells]: log p(row | cell), in the order of the result's cells, as `bounded`."""
        return bounded(self._cell_scorer.log_likelihoods(self._checked(values)))

    def member_arrays(self, index: int) -> dict[str, Array]:
        """A member's sparse fit, with the scores of the rows that it was fitted to."""
        rows, coded, fit = self._member(index)
        coding = self._searched.coding
        lines = [each.affine if not coding.covariates else None for _, each, _ in coding.modelled]
        by_column = np.array([line or (np.nan, np.nan) for line in lines])
        centre, scale = by_column[np.unique(coding.owners, return_inverse=True)[1]].T
        return {name: np.asarray(part) for name, part in vars(fit).items()} | {
            "rows": rows,
            "values": coded.scores,
            "columns": np.array(self.columns)[coding.owners],
            "centre": centre,
            "scale": scale,
        }

    def to_gpflow(self) -> "Member":
        """The best member, as a GPflow `BayesianGPLVM` of its rows' scores."""
        from engplvm.gplvm.member import Member

        _, coded, fit = self._member(self._stored.best)
        return Member(coded.scores, fit, prior=coded.prior)

    def projections(self) -> list[Record]:
        """The best member and a few others of its dim, or failing that, of the nearest dims."""
        members, best, embedded = self._stored.members, self._stored.best, self._training.latent
        assert embedded is not None

        def rank(index: int) -> tuple[bool, int, float]:
            return (
                index != best,
                abs(members[index].dim - members[best].dim),
                -members[index].weight,
            )

        fits = {index: member.fit for index, member in enumerate(members) if member.fit}
        return [
            {
                "member": index,
                "latent": embedded[members[index].rows]
                if index == best
                else principal_axes(fits[index]).mean,
            }
            | {name: part for name, part in vars(members[index]).items() if name != "fit"}
            for index in sorted(fits, key=rank)[:_SHOWN_MEMBERS]
        ]

    def samples(self, kernel: str | None = None, dim: int | None = None) -> Record:
        """The draws of X (eq. 11) from the likeliest cell that has this kernel and dim."""
        try:
            kernel = kernel and canonical_name(kernel)
        except ValueError as error:
            raise InputError(f"{error}.") from None
        sampled = [cell for cell in self._stored.cells if cell.draws is not None]
        matches = [c for c in sampled if kernel in (None, c.kernel) and dim in (None, c.dim)]
        if not matches:
            choices = ", ".join(f"{cell.kernel} at dim {cell.dim}" for cell in sampled)
            raise InputError(f"No such cell has draws. Those that do: {choices or 'none'}.")
        cell = vars(max(matches, key=lambda cell: cell.probability))
        rows = self._stored.scored_rows[: cell["draws"].shape[1]]
        return {n: cell[n] for n in ("kernel", "dim", "draws", "log_weights")} | {"rows": rows}

    def _member(self, index: int) -> tuple[Array, Coded, Fit]:
        members = self._stored.members
        if not 0 <= index < len(members):
            raise InputError(f"There is no member {index}. They run from 0 to {len(members) - 1}.")
        fit, rows = members[index].fit, members[index].rows
        if fit is None or rows is None:
            raise InputError(f"Member {index} has no fit, as it failed or was skipped.")
        coded = self._searched.coded(self._stored.values[rows])
        coded = coded._replace(scores=with_affordable_gaps(coded.scores))
        return rows, coded, on_channels(fit, coded.scores.shape[1])

    @cached_property
    def _training(self) -> RowAnswers:
        return self.supervisor.with_held_out(self._stored.training)

    @cached_property
    def _searched(self) -> Units:
        return self.predictor.units.only(self._stored.searched)

    @cached_property
    def _cell_scorer(self) -> CellScorer:
        stored = self._stored
        fits = cell_fits(stored.cells, stored.members)
        return CellScorer.of(self._searched, stored.values[stored.scored_rows], fits)

    def _checked(self, values: Array | Matrix) -> Matrix:
        rows = values.stored if isinstance(values, Matrix) else values
        if isinstance(values, Matrix) and values.is_sparse and rows.shape[1] == len(self.columns):
            return values  # the readers have refused what is infinite
        rows = _matrix(rows, len(self.columns), "Each row", "one for each feature column")
        for row, column in np.argwhere(np.isinf(rows))[:1]:
            raise InputError(f'Column "{self.columns[column]}", row {row + 1} is infinite.')
        return Matrix(rows)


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
    return EnsembleModel(restore_model(record))
