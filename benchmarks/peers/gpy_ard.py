"""GPy's lengthscales for a table, at each of several dims."""

import sys

import GPy
import numpy as np

given, found = np.load(sys.argv[1]), {}
values = (given["values"] - given["values"].mean(axis=0)) / given["values"].std(axis=0)
for dim in given["dims"].tolist():
    np.random.seed(0)
    kernel = GPy.kern.RBF(dim, ARD=True)
    model = GPy.models.BayesianGPLVM(values, dim, num_inducing=25, kernel=kernel)
    model.likelihood.variance = 0.05  # from its default it often calls everything noise
    model.optimize("lbfgsb", max_iters=400)
    found[str(dim)] = np.sort(kernel.lengthscale.values)
np.savez(sys.argv[2], **found)
