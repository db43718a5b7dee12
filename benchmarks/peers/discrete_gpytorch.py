"""GPyTorch's Bayesian GPLVM on counts or on binary values, until held-out rows reach a target.

Counts are negative binomial and binary values probit, each with a learned mean for each column.
It saves the best score, and the CPU time of training alone.
"""

import sys
import time

import gpytorch
import numpy as np
import torch
from gpytorch import variational
from gpytorch.models import gplvm
from row_likelihood import GRID, distinct_values, mean_log_likelihood

STEPS_A_SCORE = 10

given = np.load(sys.argv[1])
values, start, inducing = (
    torch.tensor(given[name], dtype=torch.float32) for name in ("values", "start", "inducing")
)
(rows, columns), dim, are_counts = values.shape, start.shape[1], given["type"] == "count"
batch = torch.Size([columns])


class Model(gplvm.BayesianGPLVM):
    def __init__(self):
        prior = gpytorch.priors.NormalPrior(torch.zeros(rows, dim), torch.ones(rows, dim))
        latents = gplvm.VariationalLatentVariable(rows, columns, dim, start, prior)
        latents.q_log_sigma.data.fill_(-1.0)  # its default blurs the start away
        q_u = variational.CholeskyVariationalDistribution(len(inducing), batch)
        super().__init__(latents, variational.VariationalStrategy(self, inducing, q_u))
        self.mean = gpytorch.means.ZeroMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.kernel.base_kernel.lengthscale = dim**0.5

    def forward(self, latents):
        return gpytorch.distributions.MultivariateNormal(self.mean(latents), self.kernel(latents))


class Likelihood(gpytorch.likelihoods._OneDimensionalLikelihood):
    def __init__(self):
        super().__init__()
        self.quadrature = gpytorch.utils.quadrature.GaussHermiteQuadrature1D(8)  # 20 is slower
        usual = (values.sum(0)[:, None] + 0.5) / (rows + 1)
        self.offset = torch.nn.Parameter(usual.log() if are_counts else torch.special.ndtri(usual))
        self.log_size = torch.nn.Parameter(torch.ones(columns, 1))

    def forward(self, f, *args, **kwargs):
        f = f + self.offset
        if are_counts:
            size, logits = self.log_size.exp(), f - self.log_size
            return torch.distributions.NegativeBinomial(size, logits=logits, validate_args=False)
        return torch.distributions.Bernoulli(torch.special.ndtr(f), validate_args=False)


@torch.no_grad()
def score():
    possible, places = distinct_values(given["held_out"])
    at_grid = model(torch.tensor(GRID, dtype=torch.float32))
    marginal = torch.distributions.Normal(at_grid.mean, at_grid.variance.sqrt())
    each = [
        likelihood.quadrature(lambda f, v=v: likelihood.forward(f).log_prob(v).exp(), marginal)
        for v in torch.tensor(possible, dtype=torch.float32)[:, :, None]
    ]
    return mean_log_likelihood(
        torch.stack(each).clamp(1e-37).log().permute(2, 0, 1).numpy(), places
    )


torch.manual_seed(0)
torch.set_num_threads(1)
model, likelihood = Model(), Likelihood()
bound = gpytorch.mlls.VariationalELBO(likelihood, model, rows)
adam = torch.optim.Adam([*model.parameters(), *likelihood.parameters()], float(given["rate"]))
bound(model(model.sample_latent_variable()), values.T).sum().backward()  # loads what is lazy
seconds, best, steps = 0.0, -np.inf, 0
while seconds < given["seconds"] and best < given["target"]:
    began = time.process_time()
    for _ in range(stint := max(STEPS_A_SCORE, steps // 8)):
        adam.zero_grad()
        (-bound(model(model.sample_latent_variable()), values.T).sum()).backward()
        adam.step()
    seconds, steps = seconds + time.process_time() - began, steps + stint
    best = max(best, score())
np.savez(sys.argv[2], seconds=seconds, score=best, steps=steps)
