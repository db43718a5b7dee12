"""The ensemble job as scikit-learn estimators, in this process and with no service."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from engplvm import jobs
from engplvm.arrays import Array
from engplvm.data import RowAnswers, TrainingData
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.specs import parse_spec
from engplvm.tables.levels import encode_labels
from engplvm.tables.names import unnamed

FORMAT = 1
_MAGIC = b"engplvm estimator\n"
_AS_FLOATS = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}
_NOT_IN_SPEC = {"random_state", "n_jobs", "verbose"}


@dataclass(kw_only=True, repr=False, eq=False)
class _Ensemble(BaseEstimator):
    """The parameters are the fields of a job's spec, and None leaves a field at its default."""

    dims: Sequence[int] | None = None
    kernels: Sequence[str] | None = None
    starts: int | Sequence[str] | None = None
    members: int | None = None
    inducing_points: int | None = None
    iterations: int | None = None
    latent_prior: str | None = None
    lengthscales: str | None = None
    scaling: str | None = None
    hyperparameters: str | None = None
    dim_prior: dict[int, float] | None = None
    kernel_prior: dict[str, float] | None = None
    time_limit: float | None = None
    random_state: int | np.random.RandomState | None = 0  # the spec's seed
    n_jobs: int | None = None
    verbose: bool = False

    def answers(self, X: Any) -> RowAnswers:
        """All that the model says about rows: latents and their sd, filled gaps, outlier scores."""
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, **_AS_FLOATS))

    def save(self, path: Path | str) -> None:
        """Write the fitted estimator, with no pickle. A file that was there survives a failure."""
        check_is_fitted(self)
        names = [name for name in ("feature_names_in_", "classes_") if hasattr(self, name)]
        record = {
            "format": FORMAT,
            "estimator": type(self).__name__,
            "parameters": _plain(self.get_params() | {"random_state": self._seed}),
            "arrays": {name: _pack(getattr(self, name)) for name in names},
            "outcome": self._outcome,
        }
        path = Path(path)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(_MAGIC + records.dumps(record))
            draft.replace(path)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        content = Path(path).read_bytes()
        if not content.startswith(_MAGIC):
            raise InputError(f"{path} is not a saved engplvm estimator.")
        try:
            record = records.loads(content[len(_MAGIC) :])
        except ValueError as error:
            raise InputError(f"{path} is damaged: {error}") from None
        if record["format"] > FORMAT:
            raise InputError(f"{path} was saved by a newer version of engplvm. Upgrade to load it.")
        if record["estimator"] != cls.__name__:
            raise InputError(f"{path} holds an {record['estimator']}. Load it with that class.")
        estimator = cls(**record["parameters"])
        for name, (items, dtype) in record["arrays"].items():
            setattr(estimator, name, np.array(items, dtype))
        return estimator._adopt(record["outcome"], record["parameters"]["random_state"])

    def _fit(self, values: Array, **labelled: Any) -> Self:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        fields = {
            name: value
            for name, value in self.get_params().items()
            if value is not None and name not in _NOT_IN_SPEC
        }
        spec = parse_spec(_plain(fields | {"seed": seed, "label": "y" if labelled else None}))
        columns = getattr(self, "feature_names_in_", map(unnamed, range(values.shape[1])))
        data = TrainingData(Matrix(values), list(columns), **labelled)
        try:
            jobs.check_job(spec, data)
        except InputError as error:
            shape = "n_samples = {}, n_features = {}".format(*values.shape)
            raise InputError(f"{error} X has {shape}.") from None
        workers = effective_n_jobs(self.n_jobs)
        outcome = jobs.run_here(spec, data, {}, workers=workers, shown=self.verbose, monitor=None)
        return self._adopt(outcome, spec.seed)

    def _adopt(self, outcome: records.Record, seed: int) -> Self:
        self._outcome, self._seed = outcome, seed
        model: Any = jobs.open_model(outcome)
        self.model_, self.n_features_in_ = model, len(model.columns)
        self.result_ = outcome["result"]
        self.dim_, self.kernel_ = self.result_["best"]["dim"], self.result_["best"]["kernel"]
        self.dimension_posterior_ = {
            int(dim): probability
            for dim, probability in self.result_["dimension_posterior"].items()
        }
        self.kernel_posterior_ = self.result_["kernel_posterior"]
        embedding = model.embedding()
        self.embedding_, self.embedding_sd_ = embedding.latent, embedding.latent_sd
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class EnsembleGPLVM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Ensemble):
    """Finds how many dims a table has, and embeds rows in them. NaN is a missing value.

    The parameters are the fields of an ensemble job's spec, with `random_state` as its seed.
    `fit` sets `dim_`, `kernel_`, `dimension_posterior_`, `kernel_posterior_`, `embedding_`,
    `embedding_sd_` and `result_`.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(validate_data(self, X, **_AS_FLOATS))

    def transform(self, X: Any) -> Array:
        """Latent means [N, Q], strongest axis first."""
        return np.asarray(self.answers(X).latent)

    def inverse_transform(self, X: Any) -> Array:
        """The columns' values [N, D] at latent points [N, Q]."""
        check_is_fitted(self)
        return self.model_.decode(check_array(X, dtype=np.float64)).values

    def score_samples(self, X: Any) -> Array:
        """Each row's log density [N], in the units of X."""
        return np.asarray(self.answers(X).log_density)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density."""
        return float(np.mean(self.score_samples(X)))

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]


@dataclass(kw_only=True, repr=False, eq=False)
class EnsembleGPLVMClassifier(ClassifierMixin, _Ensemble):
    """Classifies rows by their latents, fused over an ensemble. NaN in X is a missing value.

    Its parameters and fitted attributes are those of `EnsembleGPLVM`, and the spec's fields for
    the classifier.
    """

    classifier: str | None = None
    fusion: str | None = None

    def fit(self, X: Any, y: Any) -> Self:
        values, y = validate_data(self, X, y, **_AS_FLOATS)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        # The model orders its classes as the service does, which makes their answers equal.
        order, classes = encode_labels(self._class_names())
        return self._fit(values, labels=order[indices], classes=classes)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities [N, C], in the order of `classes_`."""
        probabilities: Any = self.answers(X).probabilities
        return probabilities[:, encode_labels(self._class_names())[0]]

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _class_names(self) -> list[str]:
        return [str(name) or '""' for name in self.classes_]


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Ranges, arrays and NumPy's numbers, as in a parameter grid, become lists and numbers."""
    return {
        name: np.asarray(value).tolist()
        if isinstance(value, range | np.ndarray | np.generic)
        else value
        for name, value in fields.items()
    }


def _pack(array: Array) -> tuple[list[Any], str]:
    return array.tolist(), array.dtype.str
