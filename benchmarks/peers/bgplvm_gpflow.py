"""Stock GPflow's BayesianGPLVM from a given start, until its bound reaches a target."""

import contextlib
import time

import numpy as np

from engplvm.gplvm.member.framework import gpflow, tf


def stock_model(values, fit):
    kernel = gpflow.kernels.RBF(fit.signal[0], fit.lengthscales)
    model = gpflow.models.BayesianGPLVM(
        values, fit.mean, fit.variance, kernel, inducing_variable=fit.inducing
    )
    model.likelihood = gpflow.likelihoods.Gaussian(fit.noise[0], variance_lower_bound=0.0)
    return model


def train_to(values, start, target, iterations, seconds):
    """The best bound, and the CPU time taken. It gives up after `seconds`."""
    model, bounds = stock_model(values, start), [-np.inf]

    def watch(intermediate_result):
        bounds.append(-intermediate_result.fun)
        if bounds[-1] >= target or time.process_time() - began > seconds:
            raise StopIteration

    began = time.process_time()
    with contextlib.suppress(tf.errors.InvalidArgumentError):  # a factorisation failed
        gpflow.optimizers.Scipy().minimize(
            model.training_loss,
            model.trainable_variables,
            options={"maxiter": iterations},
            callback=watch,
        )
    return {"bound": np.nanmax(bounds), "seconds": time.process_time() - began}
