"""The spec of an ensemble job."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from engplvm.gplvm.kernel_names import canonical_name
from engplvm.specs.classification import ClassificationSpec

MAX_DIM = 50
MAX_STARTS = 200
MAX_REPEATS = 200

KernelName = Annotated[str, Field(max_length=100), AfterValidator(canonical_name)]
Dim = Annotated[int, Field(ge=0, le=MAX_DIM)]
StartKind = Literal["pca", "isomap", "isomap_wide", "spectral", "tsne", "random"]
DEFAULT_STARTS: list[StartKind] = ["pca", "isomap", "spectral", "isomap_wide", "random"]
Weight = Annotated[float, Field(ge=0, le=1e100)]


class EnsembleSpec(ClassificationSpec):
    kind: Literal["ensemble"] = "ensemble"
    kernels: list[KernelName] = Field(
        ["rbf", "matern52", "matern32", "exponential", "linear"],
        min_length=1,
        max_length=20,
        description="rbf, matern52, matern32, exponential, rational_quadratic, periodic, linear, "
        'or sums and products of them such as "rbf+linear".',
    )
    dims: list[Dim] | None = Field(
        None,
        min_length=1,
        max_length=MAX_DIM + 1,
        description="The dims to compare. Omitted: climb from 0 for as long as a dim gains.",
    )
    starts: (
        Annotated[int, Field(ge=1, le=MAX_STARTS)]
        | Annotated[list[StartKind], Field(min_length=1, max_length=MAX_STARTS)]
        | None
    ) = Field(None, description="How many starts a cell gets, or their kinds.")
    members: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="In place of the full grid, this many random (kernel, start) pairs a dim.",
    )
    inducing_points: int | None = Field(
        None, ge=2, le=200, description="Omitted: 20 to 50, by dim."
    )
    iterations: int | None = Field(
        None,
        ge=1,
        le=20_000,
        description="The most that a member is trained. Sampling effort shrinks with it below 200.",
    )
    latent_prior: Literal["normal", "scale_free"] = Field(
        "normal", description="N(0, I), or a prior with its scale integrated out (no dim 0)."
    )
    lengthscales: Literal["shared", "per_axis"] | None = Field(
        None, description="Omitted: the axes share one, unless one for each axis pays."
    )
    scaling: Literal["standard", "global", "none"] = Field(
        "standard", description="Divide each column by its sd, all by one number, or by nothing."
    )
    hyperparameters: Literal["fitted", "prior"] = Field(
        "fitted", description="Weigh draws at the fitted hyperparameters, or at draws from priors."
    )
    dim_prior: dict[Dim, Weight] | None = Field(
        None, description="Relative prior weights of dims. One that is not listed has weight 1."
    )
    kernel_prior: dict[KernelName, Weight] | None = Field(
        None, description="Relative prior weights of kernels. One that is not listed has weight 1."
    )
    repeats: int | None = Field(
        None,
        ge=1,
        le=MAX_REPEATS,
        description="Independent searches that are pooled. Omitted: until they agree, up to 8.",
    )
    extends: str | None = Field(None, description="An ended job whose finished tasks are reused.")

    def start_kinds(self) -> list[StartKind]:
        """A larger count keeps a smaller one's starts, so a job can be extended."""
        if isinstance(self.starts, list):
            return self.starts
        random: list[StartKind] = ["random"] * MAX_STARTS
        return [*DEFAULT_STARTS, "tsne", *random][: self.starts or len(DEFAULT_STARTS)]

    def iterations_for(self, wanted: int) -> int:
        return min(wanted, self.iterations or wanted)
