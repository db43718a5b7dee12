"""GPy's BayesianGPLVM from a given start, until its bound reaches a target: the CPU time taken."""

import contextlib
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
evaluate, bounds = model._objective_grads, []


def watched(point):
    loss, gradient = evaluate(point)
    bounds.append(-loss)
    if -loss >= given["target"]:
        raise StopIteration
    return loss, gradient


model._objective_grads = watched
began = time.process_time()
with contextlib.suppress(StopIteration):
    model.optimize("lbfgsb", max_iters=int(given["iterations"]))
np.savez(sys.argv[2], seconds=time.process_time() - began, bound=np.nanmax(bounds))
