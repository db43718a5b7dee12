"""Starting and training one member."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble import policy
from engplvm.ensemble.searched import WIDE
from engplvm.gplvm import moves
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.hopping import optimise_and_hop
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.optimiser import Trained
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.sheet import Sheet
from engplvm.gplvm.starts import faint_fit, start_latents, starting_fit
from engplvm.specs.ensemble import StartKind

_START_ROWS = 1000  # starts may hold a matrix of this size squared


@dataclass(frozen=True)
class Start:
    """Where a member's latents come from. One of the first three is given."""

    kind: StartKind | None = None  # embeds the table
    parent: Fit | None = None  # lends its latents, cut or extended to the dim
    sheet: Sheet | None = None  # lends the places at which it puts the rows
    held: bool = False  # its noise stays as it starts, so that a faint axis is not given up


@dataclass(frozen=True)
class Shape:
    """What a member is to be."""

    kernel: str
    dim: int
    inducing_points: int
    per_axis: bool = False


@dataclass(frozen=True)
class Trainer:
    scores: Array  # [N, C]
    units: Array  # [C]
    seed: int
    prior: LatentPrior = STANDARD
    # A job's members are GPflow models. The refits that test them on folds are thrown away, and
    # run the same optimiser while TensorFlow is still being imported.
    is_kept: bool = True

    def train(self, fit: Fit, iterations: int, hold: int = 0) -> Trained:
        if not self.is_kept:
            return optimise_and_hop(self.scores, fit, iterations, self.seed, hold, self.prior)
        from engplvm.gplvm.member import reused_member  # planning a job must not load TensorFlow

        return reused_member(self.scores, fit, self.seed, self.prior).train(iterations, hold=hold)

    def begin(self, start: Start, shape: Shape, *, per_column: bool = False) -> Fit:
        """An untrained fit."""
        scores, parent, rng = self.scores, start.parent, np.random.default_rng(self.seed)
        if start.held and start.kind:
            sizes = shape.kernel, shape.dim, shape.inducing_points
            fit = faint_fit(scores, self.units, start.kind, *sizes, rng, self.prior)
            return fit.per_axis() if shape.per_axis else fit
        if start.kind:
            latents = start_latents(scores[:_START_ROWS], start.kind, shape.dim, rng)
        elif start.sheet:
            latents = start.sheet.place(Cells(scores, scores, np.zeros(scores.shape[1]))).mean
            latents += 1e-6 * rng.normal(size=latents.shape)
            latents = (latents - latents.mean(axis=0)) / latents.std(axis=0)
        else:
            assert parent
            latents = moves.latents_at_dim(scores[: len(parent.mean)], parent, shape.dim, rng)
        known = slice(len(latents))
        fit = starting_fit(
            scores[known],
            latents,
            shape.kernel,
            shape.inducing_points,
            per_axis=shape.per_axis,
            per_column=per_column and scores.shape[1] <= WIDE,
            prior=self.prior.of_rows(known),
        )
        return moves.add_rows(scores, fit, self.prior) if len(latents) < len(scores) else fit

    def heat(self, fit: Fit, iterations: int, hold: int) -> tuple[Trained, bool]:
        """Train an untrained fit, and say whether it needed a second try."""
        try:
            trained = self.train(fit, iterations, min(hold, iterations // 2))
            if not collapsed(trained.fit):
                return trained, False
        except (np.linalg.LinAlgError, FloatingPointError):
            pass
        # Less noise, held for longer, leaves a fit no way out but to explain the table.
        fit = replace(fit, noise=fit.noise / 4, lengthscales=fit.lengthscales / 2)
        return self.train(fit, iterations, 3 * iterations // 4), True

    def reshaped(self, fit: Fit, shape: Shape) -> Fit:
        """A trained fit of the same dim, with every row and a variance for each channel."""
        if len(fit.mean) < len(self.scores):
            fit = moves.add_rows(self.scores, fit, self.prior)
        if shape.kernel != fit.kernel:
            fit = moves.with_kernel(fit, shape.kernel)
        if shape.per_axis:
            fit = moves.principal_axes(fit, self.prior).per_axis()
        if self.scores.shape[1] <= WIDE:
            fit = fit.per_column(self.scores.shape[1])
        return moves.with_inducing_points(fit, shape.inducing_points)

    def carry_on(self, fit: Fit, iterations: int) -> Trained:
        """Train in up to four stints, and move stranded rows before each. The last may be long."""
        rng, spent = np.random.default_rng(self.seed), 0
        for left in range(int(np.clip(iterations // policy.HEAT, 1, 4)), 0, -1):
            moved = moves.relocate(self.scores, fit, rng, self.prior)
            trained = self.train(moved, (iterations - spent) // (2 * left - 1))
            fit, spent = trained.fit, spent + trained.iterations
        return replace(trained, iterations=spent)


def collapsed(fit: Fit) -> bool:
    """Every row sits at the prior: the fit calls the whole table noise."""
    return bool(fit.variance.mean(axis=0).min() > policy.UNUSED_VARIANCE)


def gave_up_axes(fit: Fit) -> bool:
    """Half or more of a curved member's axes are unused, so it would make a poor embedding."""
    unused = np.mean(fit.variance.mean(axis=0) > policy.UNUSED_VARIANCE)
    return bool(unused >= 0.5) and not kernel_named(fit.kernel).is_linear
