"""Stock GPflow's BayesianGPLVM from a given start: its fit, and the CPU time it took."""

import sys
import time

import gpflow
import numpy as np
import tensorflow as tf


def stock_model(values, fit):
    kernel = gpflow.kernels.RBF(fit["signal"][0], fit["lengthscales"])
    model = gpflow.models.BayesianGPLVM(
        values, fit["mean"], fit["variance"], kernel, inducing_variable=fit["inducing"]
    )
    model.likelihood = gpflow.likelihoods.Gaussian(fit["noise"][0], variance_lower_bound=0.0)
    return model


def main():
    given = dict(np.load(sys.argv[1]))
    model = stock_model(given["values"], given)
    step, steps = tf.function(lambda: tf.gradients(model.elbo(), model.trainable_variables)), []
    for _ in range(8):
        began = time.process_time()
        step()
        steps.append(time.process_time() - began)
    began = time.process_time()
    options = {"maxiter": int(given["iterations"])}
    gpflow.optimizers.Scipy().minimize(
        model.training_loss, model.trainable_variables, options=options
    )
    np.savez(
        sys.argv[2],
        seconds=time.process_time() - began,
        step=np.median(steps),
        mean=model.X_data_mean.numpy(),
        variance=model.X_data_var.numpy(),
        inducing=model.inducing_variable.Z.numpy(),
        lengthscales=model.kernel.lengthscales.numpy(),
        signal=[model.kernel.variance.numpy()],
        noise=[model.likelihood.variance.numpy()],
    )


if __name__ == "__main__":
    main()
