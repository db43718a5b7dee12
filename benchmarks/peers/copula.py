"""Fill the gaps of `values` with gcimpute's Gaussian copula, which works out each column's type."""

import sys

import numpy as np
from gcimpute.gaussian_copula import GaussianCopula

np.savez(sys.argv[2], filled=GaussianCopula().fit_transform(np.load(sys.argv[1])["values"]))
