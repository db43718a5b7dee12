"""A job on an AnnData object, with its results written back where scanpy looks for them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from engplvm import jobs
from engplvm.data import RowAnswers
from engplvm.errors import InputError, warn_of
from engplvm.estimators.inputs import plain
from engplvm.runtime.crews import start_import
from engplvm.runtime.progress import Monitor
from engplvm.runtime.records import Record
from engplvm.saved import SavedModel
from engplvm.specs import parse_spec
from engplvm.tables import as_table, training_rows
from engplvm.wording import quoted

_OBS_ANSWERS = (
    *("outlier_p", "pseudotime", "pseudotime_sd", "unfamiliar"),
    *("prediction", "prediction_low", "prediction_high"),
)


def annotate(
    adata: Any,
    *,
    layer: str | None = None,
    covariates: Sequence[str] | str | None = None,
    mask_var: str | Sequence[bool] | None = "highly_variable",
    key_added: str = "engplvm",
    copy: bool = False,
    save: Path | str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
    monitor: Monitor | None = None,
    **fields: Any,
) -> Any:
    """Find how many dims the cells have, and put their embedding in `obsm["X_engplvm"]`.

    `layer` names the matrix of raw counts, and `covariates` the columns of `obs` whose effect is
    kept out of the embedding. `mask_var` chooses the genes: by default the highly variable ones if
    they are marked, and otherwise all. `save` is a path for the model. Other keywords are fields
    of the spec, such as `time` or `label`. With `copy`, an annotated copy is returned.
    """
    if (workers := effective_n_jobs(n_jobs)) > 1:
        start_import()
    covariates = [covariates] if isinstance(covariates, str) else plain(covariates) or []
    spec = parse_spec({"seed": random_state, "covariates": covariates} | plain(fields))
    if save and not Path(save).parent.is_dir():
        raise InputError(f"There is no folder {Path(save).parent} to save the model in.")
    genes = _chosen_genes(adata, mask_var)
    table = as_table(adata if genes.all() else adata[:, genes], layer=layer)
    data, _, layout = training_rows(table, spec)
    jobs.check_job(spec, data)
    warn_of(layout.notes)
    outcome = jobs.run_here(
        spec, data, layout.to_json(), workers=workers, shown=verbose, monitor=monitor
    )
    saved = SavedModel(outcome, spec.model_dump(mode="json"))
    if save:
        saved.write(Path(save))

    annotated = adata.copy() if copy else adata
    answers = saved.open()[0].training_answers(fills=False)
    _write_cells(annotated, key_added, answers, data.classes)
    if layer != "raw":  # whose genes are not those of `var`
        loadings = np.zeros((len(genes), answers.latent.shape[1]))
        none = [0.0] * loadings.shape[1]
        loadings[genes] = [
            saved.result["loadings"].get(n, none) for n in table.names[: genes.sum()]
        ]
        annotated.varm[f"{key_added}_loadings"] = loadings
    parameters = spec.model_dump(mode="json", exclude_unset=True) | {"layer": layer}
    annotated.uns[key_added] = _storable(_findings(saved.result) | {"params": parameters})
    return annotated if copy else None


def _chosen_genes(adata: Any, mask: Any) -> np.ndarray:
    if not hasattr(adata, "var"):
        raise InputError(f"annotate takes an AnnData object, not {type(adata).__name__}.")
    if isinstance(mask, str):
        if mask not in adata.var and mask != "highly_variable":
            raise InputError(f"mask_var names {quoted(mask)}, which is not a column of var.")
        mask = adata.var.get(mask)
    genes = np.ones(adata.n_vars, bool) if mask is None else np.asarray(mask)
    if genes.dtype != bool or genes.shape != (adata.n_vars,):
        raise InputError(f"mask_var must hold True or False for each of {adata.n_vars:,} genes.")
    return genes


def _write_cells(adata: Any, key: str, answers: RowAnswers, classes: list[str]) -> None:
    adata.obsm[f"X_{key}"], adata.obsm[f"{key}_sd"] = answers.latent, answers.latent_sd
    found = {name: getattr(answers, name) for name in _OBS_ANSWERS}
    found |= {"label": None, "label_probability": None}
    if answers.probabilities is not None:
        found["label"] = pd.Categorical.from_codes(answers.probabilities.argmax(1), classes)
        found["label_probability"] = answers.probabilities.max(1)
    for name, column in found.items():
        if column is not None:
            adata.obs[f"{key}_{name}"] = column
        elif f"{key}_{name}" in adata.obs:  # from an earlier call
            del adata.obs[f"{key}_{name}"]


def _findings(result: Record) -> Record:
    posterior = result["dimension_posterior"]
    return result["best"] | {
        "main_dims": result.get("main_dims"),
        "summary": result["summary"],
        "warnings": [warning["message"] for warning in result["warnings"]],
        "dimension_posterior": posterior if len(posterior) > 1 else None,
        "dimension_profile": pd.DataFrame(result.get("dimension_profile"), dtype=float),
    }


def _storable(record: Record) -> Record:
    """Without None, which older readers of .h5ad files cannot open."""
    return {name: value for name, value in record.items() if value is not None}
