"""The fields of an ensemble job that concern its classifier."""

from typing import Literal

from pydantic import Field

from engplvm.specs.common import ColumnsSpec

ClassifierName = Literal[
    "svm",
    "kernel_ridge",
    "logistic",
    "gaussian",
    "neighbours",
    "local",
    "forest",
    "boosting",
    "gp_mcmc",
]
FusionName = Literal["stacking", "vote", "evidence"]


class ClassificationSpec(ColumnsSpec):
    classifier: ClassifierName | None = Field(
        None, description="What classifies a member's latents. Omitted: several, or an SVM."
    )
    fusion: FusionName = Field(
        "stacking",
        description="Stack wide members by cross-validation, or fuse the members of the dimension "
        "search by majority vote or by their evidence weights.",
    )
