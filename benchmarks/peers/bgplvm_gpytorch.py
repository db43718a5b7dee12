"""GPyTorch's minibatch Bayesian GPLVM from a PCA start, for a given CPU time: its latent means."""

import sys
import time

import gpytorch
import numpy as np
import torch
from gpytorch import variational
from gpytorch.models import gplvm

BATCH, INDUCING_POINTS, RATE = 1000, 50, 0.02

given = np.load(sys.argv[1])
values, start = (torch.tensor(given[name], dtype=torch.float32) for name in ("values", "start"))
(rows, columns), dim = values.shape, start.shape[1]


class Model(gplvm.BayesianGPLVM):
    def __init__(self):
        prior = gpytorch.priors.NormalPrior(torch.zeros(rows, dim), torch.ones(rows, dim))
        latents = gplvm.VariationalLatentVariable(rows, columns, dim, start, prior)
        latents.q_log_sigma.data.fill_(-2.0)  # its default blurs the start away
        q_u = variational.CholeskyVariationalDistribution(INDUCING_POINTS, torch.Size([columns]))
        super().__init__(
            latents, variational.VariationalStrategy(self, start[:INDUCING_POINTS].clone(), q_u)
        )
        self.mean = gpytorch.means.ZeroMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=dim))
        self.kernel.base_kernel.lengthscale = dim**0.5

    def forward(self, latents):
        return gpytorch.distributions.MultivariateNormal(self.mean(latents), self.kernel(latents))


torch.manual_seed(0)
torch.set_num_threads(1)
model, likelihood = Model(), gpytorch.likelihoods.GaussianLikelihood()
likelihood.noise = 0.2
bound = gpytorch.mlls.VariationalELBO(likelihood, model, rows)
adam = torch.optim.Adam([*model.parameters(), *likelihood.parameters()], RATE)
began, steps = time.process_time(), 0
while time.process_time() - began < given["seconds"]:
    batch = torch.randint(rows, (BATCH,))
    adam.zero_grad()
    (-bound(model(model.sample_latent_variable()[batch]), values[batch].T).sum()).backward()
    adam.step()
    steps += 1
np.savez(sys.argv[2], latents=model.X.q_mu.detach().numpy(), epochs=steps * BATCH / rows)
