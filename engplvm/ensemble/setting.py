"""What every step of one job's search works from."""

from engplvm.ensemble import policy
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.searched import Searched
from engplvm.ensemble.training import Shape
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.priors import SCALE_FREE, STANDARD
from engplvm.runtime.search import Status
from engplvm.specs.ensemble import EnsembleSpec

_EMBEDDED_CELLS = 6_000_000


def embedded_rows(channels: int) -> int:
    """The most that the best member holds. The embedding draws every channel of each."""
    return min(policy.EMBEDDED_ROWS, max(_EMBEDDED_CELLS // channels, policy.SCORED_ROWS))


class Setting:
    def __init__(self, spec: EnsembleSpec, prepared: Prepared, status: Status) -> None:
        self.spec, self.prepared, self.status = spec, prepared, status
        rows = prepared.rows
        self.table = Searched(prepared.coding.only(prepared.searched), rows, rows[:100])
        self.scored = self.table.first(policy.SCORED_ROWS)
        self.embedded = self.table.first(embedded_rows(len(prepared.coding.owners)))
        self.prior = SCALE_FREE if spec.latent_prior == "scale_free" else STANDARD
        self.keeps_units = spec.scaling != "standard"
        self.effort = spec.iterations_for(policy.FULL_EFFORT) / policy.FULL_EFFORT

        self.kernels = list(dict.fromkeys(spec.kernels))
        self.linear = next((k for k in self.kernels if kernel_named(k).is_linear), None)
        # The quickest curved kernel finds the dim, and the others start from its members.
        curved = [kernel for kernel in self.kernels if not kernel_named(kernel).is_linear]
        self.curved = min(curved, key=lambda k: not kernel_named(k).closed_form_psi, default=None)
        self.lead = self.curved or self.kernels[0]
        self.chooses_starts = spec.starts is None and spec.members is None

        self.dims = sorted(set(spec.dims or []) - {0})
        self.has_noise_cell = not self.prior.scale_free and (not spec.dims or 0 in spec.dims)
        self.sole_dim = len(self.dims) == 1 and not self.has_noise_cell
        learned = len(rows) - len(rows) // policy.FOLDS - 1
        favoured = [dim for dim, weight in (spec.dim_prior or {}).items() if weight > 1]
        allowed = next(d for d in range(1, 100) if (spec.dim_prior or {}).get(d, 1))
        affordable = min(len(prepared.searched), learned - 1, policy.LINEAR_LADDER[-1])
        self.highest_linear_dim = max(affordable, allowed)
        self.highest_dim = max(min(affordable, policy.CURVED_LADDER[-1][-1]), allowed)
        self.wanted_dim = max([*favoured, allowed])  # the climb goes at least this high

    def shape(self, kernel: str, dim: int) -> Shape:
        # As many inducing points as dims already make a linear member exact.
        points = dim + 2 if kernel_named(kernel).is_linear else policy.member_points(dim)
        per_axis = self.spec.lengthscales == "per_axis"
        return Shape(kernel, dim, self.spec.inducing_points or points, per_axis)

    def scaled(self, count: int, least: int) -> int:
        return max(round(self.effort * count), least)
