"""Where the cells stand at any moment of the search."""

from engplvm.ensemble import policy
from engplvm.ensemble.findings import Cell, Cells
from engplvm.ensemble.posterior import Judge
from engplvm.ensemble.repeats import Repeats
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.shape import Looks
from engplvm.evidence.score import CellKey
from engplvm.gplvm.moves import principal_axes


class Standings:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.cells = setting, Cells(setting.kernels)
        self.repeats = Repeats(setting, self.report)
        self.judge = Judge(setting.spec, self.cells, self.repeats.scores)
        self.looks: Looks | None = None
        self.is_final = False  # once it is, only cells that have a member count

    def keys(self) -> list[CellKey]:
        # If time ran out before any cell was tested, nothing speaks for noise or against it.
        if self.setting.has_noise_cell and self.repeats.scores.cells():
            self.cells[CellKey(self.setting.lead, 0)]
        if not self.is_final:
            for key in self.repeats.scores.cells():
                self.cells[key]
        tested = () if self.is_final else self.repeats.scores.by_repeat
        return [c.key for c in self.cells.at() if c.best or not c.dim or c.key in tested]

    def posterior(self) -> dict[int, float]:
        """Likeliest first."""
        keys = self.keys()
        found = self.judge.fields(keys)["dimension_posterior"] if keys else {}
        return {int(dim): found[dim] for dim in sorted(found, key=lambda dim: -found[dim])}

    def top_dim(self) -> int:
        """The likeliest above 0."""
        fallback = self.setting.dims[0] if self.setting.dims else self.setting.wanted_dim
        return next(
            (dim for dim in self.posterior() if dim), min(fallback, self.setting.highest_dim)
        )

    def embedding_cell(self) -> Cell:
        """The likeliest cell of the likeliest dim above 0."""
        keys, dim = self.keys(), self.top_dim()
        chances = [cell["probability"] for cell in self.judge.fields(keys)["cells"]]
        here = [(chance, key) for chance, key in zip(chances, keys, strict=True) if key.dim == dim]
        return self.cells[max(here, key=lambda pair: pair[0])[1]]

    def suits_the_evidence(self) -> bool:
        """It is of a Gaussian model and of few rows, and it is wasted on plain noise."""
        setting, covariates = self.setting, self.setting.table.coding.covariates
        has_size = covariates and covariates.design.has_size  # which only hides a count's steps
        is_short = len(setting.table.rows) <= policy.EVIDENCE_ROWS or setting.sole_dim
        is_gaussian = self.repeats.misfit(self.top_dim()) < policy.MOST_MISFIT
        is_noise = self.posterior().get(0, 0) > 1 - policy.OPEN
        is_fine = bool(self.looks and self.looks.is_fine)
        return is_fine and not has_size and is_short and is_gaussian and not is_noise

    def curvature_standing(self, dim: int) -> float:
        """Of the lead kernel over the linear one, at the nearest dim where both were tested."""
        scores, linear = self.repeats.scores, self.setting.linear
        curved = [key for key in scores.curved() if key.dim <= dim]
        if not (curved and linear and CellKey(linear, dim) in scores.by_repeat):
            return float("inf") if self.repeats.may_curve else -float("inf")
        return scores.standing(curved[-1], CellKey(linear, dim))

    def may_be_curved(self, dim: int) -> bool:
        """A short table may hide its curvature from held-out rows."""
        is_short = len(self.setting.table.rows) <= policy.SCORED_ROWS
        is_short &= dim <= self.setting.highest_dim  # past it, no curved cell can be tested
        sheet = self.judge.sheet
        is_sheet = bool(sheet and sheet.dim == dim and self.judge.may_lower and sheet.is_sharp)
        may = is_short or is_sheet or self.curvature_standing(dim) > 0
        return bool(self.setting.dims) or (may and self.repeats.may_curve)

    def report(self) -> None:
        """Publish the provisional answer."""
        if not any(key.dim for key in self.keys()):
            return
        fields, rows = self.judge.fields(self.keys()), self.setting.table.rows
        dim, latent = fields["best"]["dim"], self.looks.sketch if self.looks else None
        if best := self.repeats.best_repeats(dim)[:1]:
            latent = principal_axes(self.repeats.tested[dim, best[0]].member.fit).mean[:, :2]
            rows = self.repeats.fold(best[0]).split()[0].rows
        del fields["cells"]
        if latent is not None:
            embedding = {"rows": rows[: len(latent)].tolist(), "latent": latent.round(3).tolist()}
            fields["embedding"] = embedding
        self.setting.status.provisional = (self.setting.status.provisional or {}) | fields
