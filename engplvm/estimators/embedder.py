"""The estimator that needs no labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from engplvm.arrays import Array
from engplvm.estimators.base import Ensemble
from engplvm.estimators.inputs import as_array
from engplvm.runtime.progress import Monitor


class EnsembleGPLVM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Ensemble):
    """Finds how many dims a table has, and embeds rows in them. The table may have gaps and words.

    The parameters are the fields of an ensemble job's spec, with `random_state` as its seed.
    `fit` sets `dim_`, `main_dims_`, `kernel_`, `dimension_posterior_`, `dimension_profile_`,
    `kernel_posterior_`, `embedding_`, `embedding_sd_`, `loadings_`, `column_types_` and `result_`.
    """

    def fit(self, X: Any, y: Any = None, *, monitor: Monitor | None = None) -> Self:
        """`monitor` is called with each new provisional answer."""
        return self._fit(X, y, monitor)

    def transform(self, X: Any) -> Array:
        """Latent means [N, Q], strongest axis first."""
        return np.asarray(self.answers(X, fills=False).latent)

    def inverse_transform(self, X: Any) -> Array:
        """The columns' values [N, D] at latent points [N, Q]."""
        check_is_fitted(self)
        values = self.model_.decode(check_array(X, dtype=np.float64)).values
        return as_array(values, self.model_.kinds)

    def score_samples(self, X: Any) -> Array:
        """Each row's log density [N], in the units of X."""
        return np.asarray(self.answers(X, fills=False).log_density)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density."""
        return float(np.mean(self.score_samples(X)))

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]
