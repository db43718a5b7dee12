"""The estimators that learn a class or a number from each row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.estimators.base import Ensemble
from engplvm.estimators.inputs import known_targets
from engplvm.runtime.progress import Monitor
from engplvm.saved import SavedModel
from engplvm.tables.levels import encode_labels


@dataclass(kw_only=True, repr=False, eq=False)
class EnsembleGPLVMClassifier(ClassifierMixin, Ensemble):
    """Classifies rows by their latents, fused over an ensemble.

    Its parameters and fitted attributes are those of `EnsembleGPLVM`, and the spec's fields for
    the classifier. A row whose label is None or NaN still helps to find the latents.
    """

    classifier: str | None = None
    fusion: str | None = None

    _learns = "label"

    def fit(self, X: Any, y: Any, *, monitor: Monitor | None = None) -> Self:
        return self._fit(X, y, monitor)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities [N, C], in the order of `classes_`."""
        probabilities: Any = self.answers(X, fills=False).probabilities
        return probabilities[:, encode_labels(self._class_names())[0]]

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _supervised(self, data: TrainingData, y: Any) -> TrainingData:
        known, present = known_targets(y, len(data.values), self)
        check_classification_targets(present)
        self.classes_, indices = np.unique(present, return_inverse=True)
        # The model orders its classes as the service does, which makes their answers equal.
        order, classes = encode_labels(self._class_names())
        labels = np.full(len(known), -1)
        labels[known] = order[indices]
        return replace(data, labels=labels, classes=classes)

    def _adopt(self, saved: SavedModel) -> Self:
        super()._adopt(saved)
        if not hasattr(self, "classes_"):
            self.classes_ = np.array(sorted(self.model_.classes))
        return self

    def _class_names(self) -> list[str]:
        return [str(name) or '""' for name in self.classes_]


class EnsembleGPLVMRegressor(RegressorMixin, Ensemble):
    """Predicts a number from each row, with a 95% interval.

    Its parameters and fitted attributes are those of `EnsembleGPLVM`. A row whose target is None
    or NaN still helps to find the latents.
    """

    _learns = "target"

    def fit(self, X: Any, y: Any, *, monitor: Monitor | None = None) -> Self:
        return self._fit(X, y, monitor)

    def predict(self, X: Any) -> Array:
        return np.asarray(self.answers(X, fills=False).prediction)

    def predict_interval(self, X: Any) -> Array:
        """[N, 2]: the ends of each row's 95% interval."""
        answers: Any = self.answers(X, fills=False)
        return np.column_stack([answers.prediction_low, answers.prediction_high])

    def _supervised(self, data: TrainingData, y: Any) -> TrainingData:
        known, present = known_targets(y, len(data.values), self)
        target = np.full(len(known), np.nan)
        target[known] = present
        return replace(data, target=target)
