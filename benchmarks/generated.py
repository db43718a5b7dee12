"""Tables of any size from a GPLVM, by random Fourier features."""

import numpy as np


def gplvm_table(rows, columns, dim, seed, lengthscale=2.0, noise=0.1, features=500):
    """The values [rows, columns] and their true latents [rows, dim]."""
    rng = np.random.default_rng([seed, columns, dim])
    frequencies = rng.normal(size=(dim, features)) / lengthscale
    phases = rng.uniform(0, 2 * np.pi, features)
    weights = rng.normal(size=(features, columns)) * np.sqrt(2 / features)
    latents = rng.normal(size=(rows, dim))
    signal = np.cos(latents @ frequencies + phases) @ weights
    return signal + np.sqrt(noise) * rng.normal(size=signal.shape), latents
