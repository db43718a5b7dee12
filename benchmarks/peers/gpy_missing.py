"""Fill the gaps of `values` with GPy's missing-data Bayesian GPLVM."""

import sys

import GPy
import numpy as np
from GPy.models.bayesian_gplvm_minibatch import BayesianGPLVMMiniBatch

given = np.load(sys.argv[1])
values, dim = given["values"], int(given["dim"])
np.random.seed(0)
model = BayesianGPLVMMiniBatch(
    values,
    dim,
    num_inducing=int(given["inducing_points"]),
    kernel=GPy.kern.RBF(dim, ARD=True),
    missing_data=True,
)
model.optimize("lbfgsb", max_iters=int(given["iterations"]))
mean, variance = model.predict(model.X.mean.values)
np.savez(sys.argv[2], mean=mean, sd=np.sqrt(variance))
