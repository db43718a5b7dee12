"""NumPyro's NUTS on the whitened GP classifier: one chain on one core, until its CPU time is up.

Takes `inputs` [N, D] standardised, `signs` [N], the `scales` [D] of the lengthscales' priors,
`warmup`, `seconds` and `seed`.
Saves `draws` [S, 1 + D] of (log σ, log τ), `seconds` of CPU time and `leapfrog_steps`.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import NUTS, init_to_median

JITTER = 1e-6


def model(inputs, signs, scales):
    variance = numpyro.sample("variance", dist.InverseGamma(1.0, 1.0))
    lengthscales = numpyro.sample("lengthscales", dist.InverseGamma(1.0, scales))
    whitened = numpyro.sample("whitened", dist.Normal().expand([len(inputs)]))
    scaled = inputs / lengthscales
    half_norms = 0.5 * jnp.sum(scaled**2, axis=1)
    correlation = jnp.exp(scaled @ scaled.T - half_norms[:, None] - half_norms)
    factor = jax.lax.linalg.cholesky(
        correlation + JITTER * jnp.eye(len(inputs)), symmetrize_input=False
    )
    latents = jnp.sqrt(variance) * (factor @ whitened)
    numpyro.factor("labels", jax.nn.log_sigmoid(signs * latents).sum())


def main(given, saved):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    numpyro.enable_x64()
    given = np.load(given)
    data, warmup = (given["inputs"], given["signs"], given["scales"]), int(given["warmup"])
    started = time.process_time()
    kernel = NUTS(model, init_strategy=init_to_median)
    state = kernel.init(jax.random.PRNGKey(int(given["seed"])), warmup, None, data, {})
    step = jax.jit(lambda state: kernel.sample(state, data, {}))
    draws, leapfrog_steps = [], []
    while time.process_time() - started < given["seconds"]:
        state = step(state)
        draws.append(np.r_[state.z["variance"], state.z["lengthscales"]])  # z holds their logs
        leapfrog_steps.append(int(state.num_steps))
    seconds = time.process_time() - started
    np.savez(saved, draws=np.array(draws)[warmup:], seconds=seconds, leapfrog_steps=leapfrog_steps)


if __name__ == "__main__":
    main(*sys.argv[1:])
