"""Ensembles of Bayesian GPLVMs: how many dims a table has, its embedding, and classes of rows."""

import importlib
from typing import TYPE_CHECKING, Any

from engplvm.errors import InputError, ReadingNote

if TYPE_CHECKING:
    from engplvm.annotation import annotate
    from engplvm.client import Client
    from engplvm.estimators import EnsembleGPLVM, EnsembleGPLVMClassifier, EnsembleGPLVMRegressor

__all__ = [
    "Client",
    "EnsembleGPLVM",
    "EnsembleGPLVMClassifier",
    "EnsembleGPLVMRegressor",
    "InputError",
    "ReadingNote",
    "annotate",
]

# Imported on first use, so that workers and `--help` load neither scikit-learn nor pandas.
_MODULES = {
    "Client": "engplvm.client",
    "EnsembleGPLVM": "engplvm.estimators",
    "EnsembleGPLVMClassifier": "engplvm.estimators",
    "EnsembleGPLVMRegressor": "engplvm.estimators",
    "annotate": "engplvm.annotation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'engplvm' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
