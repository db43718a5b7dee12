"""The ensemble job as scikit-learn estimators, in this process and with no service."""

from engplvm.estimators.embedder import EnsembleGPLVM
from engplvm.estimators.supervised import EnsembleGPLVMClassifier, EnsembleGPLVMRegressor

__all__ = ["EnsembleGPLVM", "EnsembleGPLVMClassifier", "EnsembleGPLVMRegressor"]
