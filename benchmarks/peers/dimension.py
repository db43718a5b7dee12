"""The dim that scikit-dimension's estimators and GPy's ARD give for one table."""

import sys
import warnings

import GPy
import numpy as np
import skdim

warnings.simplefilter("ignore")
ACTIVE = 0.1  # an axis counts if its inverse lengthscale is this much of the largest


def ard_lengthscales(values, dim):
    np.random.seed(0)
    kernel = GPy.kern.RBF(dim, ARD=True)
    model = GPy.models.BayesianGPLVM(values, dim, num_inducing=25, kernel=kernel)
    model.likelihood.variance = 0.05  # from its default it often calls everything noise
    model.optimize("lbfgsb", max_iters=400)
    return np.sort(kernel.lengthscale.values)


given, found = np.load(sys.argv[1]), {}
for name in given:
    values = np.unique(given[name], axis=0)
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    if name.startswith("ard_"):
        found[name] = ard_lengthscales(values, int(name[4:]))
        continue
    estimators = skdim.id.MLE(), skdim.id.TwoNN(), skdim.id.lPCA()
    lengthscales = ard_lengthscales(values, min(values.shape[1], 6))
    found[name] = [round(float(estimator.fit(values).dimension_)) for estimator in estimators]
    found[name].append(np.sum(lengthscales[0] / lengthscales > ACTIVE))
np.savez(sys.argv[2], **found)
