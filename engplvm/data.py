"""What a job learns from, and what it says about rows."""

from dataclasses import dataclass, field

from engplvm.arrays import Array


@dataclass(frozen=True)
class TrainingData:
    """The feature columns of a table, in the user's units and row order."""

    values: Array  # [N, D] float64, NaN where a value is missing, never infinite
    columns: list[str]
    labels: Array | None = None  # [N] indices into `classes`, -1 where the label is empty
    classes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RowAnswers:
    """A model's answers for N rows. What the model cannot say is None."""

    probabilities: Array | None = None  # [N, C]
    latent: Array | None = None  # [N, Q], strongest axis first
    latent_sd: Array | None = None  # [N, Q]
    log_density: Array | None = None  # [N], of the values that are present, in the user's units
    values: Array | None = None  # [N, D], with the gaps filled
    values_sd: Array | None = None  # [N, D], 0 where the value was given
    outlier_score: Array | None = None  # [N]
    outlier_columns: list[list[str]] | None = None  # the columns responsible, worst first
    empty: Array | None = None  # [N] bool: the row holds no values
