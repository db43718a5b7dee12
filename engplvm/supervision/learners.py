"""What every classifier and regressor is: a fit that is plain arrays, applied without pickles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Self

from engplvm.arrays import Array

Setting = tuple[float, ...]


def unchecked() -> AbstractContextManager[None]:
    """Turns off scikit-learn's checks, which take longer than a fit to a small table."""
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)


class Learner(ABC):
    """It learns from points [N, Q] whose total variance is about 1."""

    kind: str  # its name, by which a stored one is restored
    settings: ClassVar[Sequence[Setting]] = [()]  # to choose from; the first is the safest
    most_rows: ClassVar[int | None] = None

    @classmethod
    @abstractmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self: ...

    @classmethod
    def fit_to_keep(cls, points: Array, truth: Array, setting: Setting) -> Self:
        """The one fit that is stored, which can afford more than the many that are only scored."""
        return cls.fit(points, truth, setting)

    @abstractmethod
    def predict(self, points: Array) -> Array:
        """[P, C] scores of the classes, or [P, 1] values of the target."""
