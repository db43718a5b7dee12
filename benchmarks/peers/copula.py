"""Fill the gaps of `values` with gcimpute's Gaussian copula, which works out each column's type."""

import sys

import numpy as np
from gcimpute.gaussian_copula import GaussianCopula

values = np.load(sys.argv[1])["values"]
try:
    filled = GaussianCopula().fit_transform(values)
except ValueError:  # it refuses some columns that it took for truncated or ordinal
    filled = GaussianCopula().fit_transform(values, continuous=list(range(values.shape[1])))
np.savez(sys.argv[2], filled=filled)
