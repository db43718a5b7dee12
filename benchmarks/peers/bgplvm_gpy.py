"""GPy's BayesianGPLVM from a given start: its fit, and the CPU time it took."""

import sys
import time

import GPy
import numpy as np

given = dict(np.load(sys.argv[1]))
dim = given["mean"].shape[1]
model = GPy.models.BayesianGPLVM(
    given["values"],
    dim,
    X=given["mean"],
    X_variance=given["variance"],
    Z=given["inducing"],
    num_inducing=len(given["inducing"]),
    kernel=GPy.kern.RBF(dim, given["signal"][0], given["lengthscales"], ARD=True),
    likelihood=GPy.likelihoods.Gaussian(variance=given["noise"][0]),
)
start, steps = model.optimizer_array.copy(), []
for _ in range(7):
    began = time.process_time()
    model._objective_grads(start)
    steps.append(time.process_time() - began)
began = time.process_time()
model.optimize("lbfgsb", max_iters=int(given["iterations"]))
np.savez(
    sys.argv[2],
    seconds=time.process_time() - began,
    step=np.median(steps),
    mean=model.X.mean.values,
    variance=model.X.variance.values,
    inducing=model.Z.values,
    lengthscales=model.kern.lengthscale.values,
    signal=model.kern.variance.values,
    noise=model.likelihood.variance.values,
)
