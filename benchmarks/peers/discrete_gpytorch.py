"""GPyTorch's Bayesian GPLVM on counts or on binary values, until held-out rows reach a target.

Counts are negative binomial and binary values probit, each with a learned mean for each column.
It tries each rate of Adam with each size of batch. Of the quickest to reach the target, or else the
nearest to it, it saves the best score and the CPU time of training alone.
"""

import itertools
import sys
import time

import gpytorch
import numpy as np
import torch
from gpytorch import variational
from gpytorch.models import gplvm
from row_likelihood import GRID, distinct_values, mean_log_likelihood

STEPS_A_SCORE = 5

given = np.load(sys.argv[1])
values, start, inducing = (
    torch.tensor(given[name], dtype=torch.float32) for name in ("values", "start", "inducing")
)
(rows, columns), dim, are_counts = values.shape, start.shape[1], given["type"] == "count"
batch = torch.Size([columns])


class Model(gplvm.BayesianGPLVM):
    def __init__(self):
        prior = gpytorch.priors.NormalPrior(torch.zeros(rows, dim), torch.ones(rows, dim))
        latents = gplvm.VariationalLatentVariable(rows, columns, dim, start.clone(), prior)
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
        return self.of_columns(f, slice(None))

    def of_columns(self, f, which):
        f = f + self.offset[which]
        if are_counts:
            size, logits = self.log_size[which].exp(), f - self.log_size[which]
            return torch.distributions.NegativeBinomial(size, logits=logits, validate_args=False)
        return torch.distributions.Bernoulli(torch.special.ndtr(f), validate_args=False)


@torch.no_grad()
def score(model, likelihood):
    """Each column's function value is integrated out on even steps that span its range."""
    possible, places = distinct_values(given["held_out"])
    at_grid, table = model(torch.tensor(GRID, dtype=torch.float32)), []
    for column, (mean, sd) in enumerate(zip(at_grid.mean, at_grid.stddev, strict=True)):
        steps = torch.linspace((mean - 4 * sd).min(), (mean + 4 * sd).max(), 200)
        weights = torch.softmax((-0.5 * ((steps - mean[:, None]) / sd[:, None]) ** 2).clamp(-40), 1)
        held = torch.tensor(possible[:, column], dtype=torch.float32)
        each = likelihood.of_columns(steps[:, None], column).log_prob(held)
        table.append(weights @ each.clamp(-40).exp())
    return mean_log_likelihood(torch.stack(table, -1).log().numpy(), places)


def train(rate, batch_rows, most_seconds):
    torch.manual_seed(0)
    model, likelihood = Model(), Likelihood()
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, rows)
    adam = torch.optim.Adam([*model.parameters(), *likelihood.parameters()], rate)

    def gradient():
        adam.zero_grad()
        some = torch.randperm(rows)[:batch_rows] if batch_rows < rows else slice(None)
        (-bound(model(model.sample_latent_variable()[some]), values[some].T).sum()).backward()

    gradient()  # loads what is lazy
    seconds, best, steps = 0.0, -np.inf, 0
    while seconds < most_seconds and best < given["target"]:
        began = time.process_time()
        for _ in range(stint := max(STEPS_A_SCORE, steps // 8)):
            gradient()
            adam.step()
        seconds, steps = seconds + time.process_time() - began, steps + stint
        best = max(best, score(model, likelihood))
    return {"seconds": seconds, "score": best, "rate": rate, "batch": batch_rows}


torch.set_num_threads(1)
runs, most_seconds = [], float(given["seconds"])
for rate, batch_rows in itertools.product(given["rates"].tolist(), given["batches"].tolist()):
    runs.append(train(rate, batch_rows, most_seconds))
    most_seconds = min(most_seconds, runs[-1]["seconds"])
best = min(runs, key=lambda run: (max(given["target"] - run["score"], 0), run["seconds"]))
np.savez(sys.argv[2], **best)
