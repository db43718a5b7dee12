"""Small random fits, and the same models in stock GPflow."""

from dataclasses import replace

import numpy as np

from engplvm.gplvm.fit import PARAMETERS
from engplvm.gplvm.member.framework import gpflow
from engplvm.gplvm.starts import starting_fit

KERNELS = [
    "rbf",
    "matern52",
    "matern32",
    "exponential",
    "rational_quadratic",
    "periodic",
    "linear",
    "rbf*periodic+linear",
]


def random_fit(kernel="rbf", *, seed=0, rows=30, columns=5, dim=3, gaps=0.0, **options):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    values[1:][rng.random((rows - 1, columns)) < gaps] = np.nan
    points = dim if kernel == "linear" else 8
    fit = starting_fit(values, rng.normal(size=(rows, dim)), kernel, points, **options)
    fit = replace(fit, noise=6 * fit.noise)
    shaken = {n: getattr(fit, n) * rng.uniform(0.7, 1.3, getattr(fit, n).shape) for n in PARAMETERS}
    return values, replace(fit, **shaken)


def stock_kernel(fit):
    kernels, signal, scales = gpflow.kernels, fit.signal[0], fit.lengthscales.squeeze()
    shape = np.exp(fit.shape)

    def periodic(variance, scales, radius):
        return kernels.Periodic(kernels.RBF(variance, 0.5 / radius), 2 * np.pi * radius * scales)

    return {
        "rbf": lambda: kernels.RBF(signal, scales),
        "matern52": lambda: kernels.Matern52(signal, scales),
        "matern32": lambda: kernels.Matern32(signal, scales),
        "exponential": lambda: kernels.Matern12(signal, scales),
        "rational_quadratic": lambda: kernels.RationalQuadratic(signal, scales, shape[0]),
        "periodic": lambda: periodic(signal, scales, shape[0]),
        "linear": lambda: kernels.Linear(signal / scales**2),
        "rbf*periodic+linear": lambda: (
            kernels.RBF(signal, scales) * periodic(1.0, scales * shape[1], shape[0])
            + kernels.Linear(signal * shape[3] / (scales * shape[2]) ** 2)
        ),
    }[fit.kernel]()


def stock_model(values, fit, **options):
    model = gpflow.models.BayesianGPLVM(
        values, fit.mean, fit.variance, stock_kernel(fit), inducing_variable=fit.inducing, **options
    )
    model.likelihood.variance.assign(fit.noise[0])
    return model


def curve(rows=60):
    rng = np.random.default_rng(0)
    t = rng.normal(size=rows)
    values = np.sin(np.outer(t, rng.uniform(0.5, 1.5, 6)) + rng.uniform(0, 6, 6))
    values += 0.05 * rng.normal(size=values.shape)
    return t, values - values.mean(axis=0), rng
