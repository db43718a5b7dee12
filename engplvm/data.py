"""What a job learns from, and what it says about rows."""

from dataclasses import dataclass, field
from typing import Literal

from engplvm.arrays import Array
from engplvm.matrix import Matrix

ColumnUse = Literal["feature", "covariate", "time", "size_factor"]


@dataclass(frozen=True)
class ColumnKind:
    """What one column of the values holds."""

    type: str = "continuous"  # the name of its likelihood
    # If there are any, the column's values are indices into these. Otherwise they are as typed.
    levels: list[str] = field(default_factory=list)
    use: ColumnUse = "feature"


@dataclass(frozen=True)
class TrainingData:
    """The columns that a job reads, in the user's units and row order."""

    values: Matrix  # [N, D], never infinite
    columns: list[str]
    labels: Array | None = None  # [N] indices into `classes`, -1 where the label is empty
    classes: list[str] = field(default_factory=list)
    kinds: list[ColumnKind] = field(default_factory=list)  # [D]; omitted: continuous features
    target: Array | None = None  # [N], NaN where it is empty

    def __post_init__(self) -> None:
        if not self.kinds:
            object.__setattr__(self, "kinds", [ColumnKind()] * len(self.columns))


@dataclass(frozen=True)
class RowAnswers:
    """A model's answers for N rows. What the model cannot say is None."""

    probabilities: Array | None = None  # [N, C]
    prediction: Array | None = None  # [N], of the target, and
    prediction_low: Array | None = None  # its 95% interval
    prediction_high: Array | None = None
    unfamiliar: Array | None = None  # [N] bool: too unlike the training rows to class or predict
    latent: Array | None = None  # [N, Q], strongest axis first
    latent_sd: Array | None = None  # [N, Q]
    pseudotime: Array | None = None  # [N], in the units of the time column
    pseudotime_sd: Array | None = None
    log_density: Array | None = None  # [N], of the values that are present, in the user's units
    values: Array | None = None  # [N, D], with the gaps filled
    values_sd: Array | None = None  # [N, D], 0 where the value was given
    values_low: Array | None = None  # [N, D]: a 95% interval, NaN for a column with no order
    values_high: Array | None = None
    value_probabilities: Array | None = None  # [N, levels], laid out as the model's `level_names`
    outlier_score: Array | None = None  # [N]
    outlier_p: Array | None = None  # [N]: the share of ordinary rows that are as odd
    outlier_columns: list[list[str]] | None = None  # the columns responsible, worst first
    empty: Array | None = None  # [N] bool: the row holds no values
