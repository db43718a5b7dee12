"""What the estimators share: the parameters, fitting, saving, and answers for rows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from engplvm import jobs
from engplvm.data import RowAnswers, TrainingData
from engplvm.errors import InputError, warn_of
from engplvm.estimators import inputs
from engplvm.matrix import Matrix
from engplvm.report import answering
from engplvm.report.courses import Courses
from engplvm.report.outputs import Answered, Names
from engplvm.runtime.crews import start_import
from engplvm.runtime.progress import Monitor
from engplvm.runtime.records import Record
from engplvm.saved import SavedModel, read_model
from engplvm.specs import parse_spec
from engplvm.tables import as_table, new_rows, training_rows
from engplvm.tables.table import NO_HEADER

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Column = str | int  # a name, or a place counted from 0 if no column has that name

_NOT_IN_SPEC = {"random_state", "n_jobs", "verbose"}
_SAVED_ARRAYS = ("feature_names_in_", "classes_")


@dataclass(kw_only=True, repr=False, eq=False)
class Ensemble(BaseEstimator):
    """The parameters are the fields of a job's spec, and None leaves a field at its default."""

    column_types: dict[Column, str | Sequence[str]] | None = None
    missing_codes: str | dict[Column, Sequence[float]] | None = None
    covariates: Sequence[Column] | None = None
    time: Column | None = None
    size_factor: Column | None = None
    dims: Sequence[int] | None = None
    kernels: Sequence[str] | None = None
    starts: int | Sequence[str] | None = None
    members: int | None = None
    repeats: int | None = None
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

    _learns: ClassVar[str | None] = None  # the field of a spec that `y` stands for

    def answers(self, X: Any, *, fills: bool | None = None) -> RowAnswers:
        """All that the model says about rows, as arrays. `fills=False` leaves out their values."""
        rows = self._new_rows(X)
        return self.model_.predict(rows, fills=not rows.is_sparse if fills is None else fills)

    def answers_frame(self, X: Any, *, fills: bool | None = None) -> pd.DataFrame:
        """The same answers as a DataFrame with the columns of `predictions.csv`."""
        answers = self.answers(X, fills=fills)
        ids = [""] * len(np.asarray(answers.empty))
        frame = Answered(ids, answers, Names.of(self.model_)).to_table().drop("id").to_pandas()
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def impute(self, X: Any) -> Any:
        """`X` with each gap filled by its best single value."""
        return self._like(X, self.answers(X, fills=True).values)

    def draw_completions(self, X: Any, count: int = 5, seed: int = 0) -> list[Any]:
        """Copies of `X`, each with its gaps drawn afresh, for multiple imputation."""
        rows = self._new_rows(X)
        drawn = answering.ensemble(self.model_).draw_completions(rows, count, seed)
        return [self._like(X, values) for values in drawn]

    def plot_along(self, column: str) -> "Figure":
        """How a column changes along each axis of the embedding."""
        from engplvm import plots

        check_is_fitted(self)
        return plots.along(Courses(answering.ensemble(self.model_), self.embedding_).of(column))

    def to_gpflow(self) -> Any:
        """The best member, as a GPflow `BayesianGPLVM`."""
        check_is_fitted(self)
        return answering.ensemble(self.model_).to_gpflow()

    def save(self, path: Path | str) -> None:
        """Write the fitted estimator, with no pickle. A file that was there survives a failure."""
        check_is_fitted(self)
        self._saved.write(Path(path))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Open what `save` or `engplvm run` wrote, or the model of a service's job."""
        saved = read_model(Path(path))
        if cls._learns not in (offered := _offered(saved)):
            raise InputError(f"{path} holds an {_class_for(offered)}. Load it with that class.")
        given = saved.parameters or saved.spec | {"random_state": saved.spec["seed"]}
        estimator = cls(**{name: given[name] for name in cls._get_param_names() if name in given})
        for name, (items, dtype) in (saved.arrays or {}).items():
            setattr(estimator, name, np.array(items, dtype))
        return estimator._adopt(saved)

    def _fit(self, X: Any, y: Any, monitor: Monitor | None) -> Self:
        """A copy is fitted, so that a refusal or an interruption leaves this one as it was."""
        trial = copy.copy(self)
        trial._adopt(trial._train(X, y, monitor))
        self.__dict__ = trial.__dict__
        return self

    def _train(self, X: Any, y: Any, monitor: Monitor | None) -> SavedModel:
        if (workers := effective_n_jobs(self.n_jobs)) > 1:
            start_import()
        X = validate_data(self, inputs.checked(X, self), skip_check_array=True)
        table = inputs.table_of(X)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        parameters = inputs.plain(self.get_params() | {"random_state": seed})
        fields = _spec_fields(parameters, table.names)
        data, _, layout = training_rows(table, parse_spec(fields), guess_roles=False)
        if self._learns:
            data = self._supervised(data, y)
            name = getattr(y, "name", None)
            fields[self._learns] = name if isinstance(name, str) and name else "y"
        spec = parse_spec(fields)
        try:
            jobs.check_job(spec, data)
        except InputError as error:
            shape = "n_samples = {}, n_features = {}".format(*X.shape)
            raise InputError(f"{error} X has {shape}.") from None
        warn_of([note for note in layout.notes if not note.startswith(NO_HEADER)], depth=3)
        outcome = jobs.run_here(
            spec, data, layout.to_json(), workers=workers, shown=self.verbose, monitor=monitor
        )
        arrays = {name: vars(self)[name] for name in _SAVED_ARRAYS if name in vars(self)}
        packed = {name: (array.tolist(), array.dtype.str) for name, array in arrays.items()}
        return SavedModel(outcome, spec.model_dump(mode="json"), parameters, packed)

    def _supervised(self, data: TrainingData, y: Any) -> TrainingData:
        """The data with `y` in its place."""
        return data

    def _adopt(self, saved: SavedModel) -> Self:
        self._saved, self.result_ = saved, saved.result
        self.model_, self._layout = saved.open()
        self._from_job = saved.parameters is None
        for column in self._layout.columns:
            if column.role == "id":  # answers go by position here, so none is ever missed
                column.role = "ignored"
        self.n_features_in_ = len(self.model_.columns)
        if self._from_job and self._layout.has_header:
            self.feature_names_in_ = np.array(self.model_.columns, object)
        self.column_types_ = {column.name: column.kind.type for column in self._layout.inputs}
        if "best" in self.result_:
            self._adopt_posterior(self.result_)
        return self

    def _adopt_posterior(self, result: Record) -> None:
        self.dim_, self.kernel_ = result["best"]["dim"], result["best"]["kernel"]
        self.main_dims_ = result.get("main_dims")
        self.dimension_posterior_ = {int(q): p for q, p in result["dimension_posterior"].items()}
        self.dimension_profile_ = result.get("dimension_profile")
        self.kernel_posterior_ = result["kernel_posterior"]
        embedding = self.model_.embedding()
        self.embedding_, self.embedding_sd_ = embedding.latent, embedding.latent_sd
        self.loadings_ = None
        if loadings := result.get("loadings"):
            by_axis = pd.DataFrame.from_dict(loadings, orient="index", dtype=float)
            self.loadings_ = by_axis.rename(columns=lambda axis: f"latent_{axis + 1}")

    def _new_rows(self, X: Any) -> Matrix:
        """A job's model picks its columns by name. One fitted here wants the same again."""
        check_is_fitted(self)
        if self._from_job and hasattr(X, "obs"):
            table = as_table(X, layer=self._layout.layer)
        elif self._from_job:
            table = inputs.table_of(inputs.checked(X, self))
        else:
            X = validate_data(self, inputs.checked(X, self), reset=False, skip_check_array=True)
            table = inputs.table_of(X, [column.name for column in self._layout.columns])
        rows = new_rows(table, self._layout)
        warn_of(rows.notes, depth=2)
        return rows.values

    def _like(self, X: Any, values: Any) -> Any:
        return inputs.like(X, values, Names.of(self.model_), by_name=self._from_job)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _spec_fields(parameters: dict[str, Any], names: list[str]) -> dict[str, Any]:
    def named(column: Any) -> Any:
        if not isinstance(column, int):
            return column
        is_place = str(column) not in names and 0 <= column < len(names)
        return names[column] if is_place else str(column)

    fields = {"seed": parameters["random_state"]}
    for field, value in parameters.items():
        if value is None or field in _NOT_IN_SPEC:
            continue
        if field in ("column_types", "missing_codes") and isinstance(value, dict):
            value = {named(column): given for column, given in value.items()}
        elif field == "covariates":
            value = [named(column) for column in (value if isinstance(value, list) else [value])]
        fields[field] = named(value) if field in ("time", "size_factor") else value
    return fields


def _offered(saved: SavedModel) -> set[str | None]:
    """What the model has learnt, where None is the embedding."""
    if saved.outcome["kind"] != "ensemble":
        return {"label"}
    parts = {"label": "classification", "target": "regression"}
    return {None, *(field for field, part in parts.items() if saved.result.get(part))}


def _class_for(offered: set[str | None]) -> str:
    ending = "Classifier" if "label" in offered else "Regressor" if "target" in offered else ""
    return f"EnsembleGPLVM{ending}"
