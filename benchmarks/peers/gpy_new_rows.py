"""Time GPy's `infer_newX` on `new`, with one Bayesian GPLVM trained on `train`."""

import sys
import time

import GPy
import numpy as np

given = np.load(sys.argv[1])
np.random.seed(0)
model = GPy.models.BayesianGPLVM(
    given["train"], 10, num_inducing=50, kernel=GPy.kern.RBF(10, ARD=True)
)
model.optimize("lbfgsb", max_iters=int(given["iterations"]))
started = time.process_time()
model.infer_newX(given["new"])
np.savez(sys.argv[2], seconds=time.process_time() - started)
