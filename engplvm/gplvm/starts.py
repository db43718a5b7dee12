"""Where a member begins."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.sparse import csgraph
from scipy.stats import norm, rankdata

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named, squared_distances
from engplvm.gplvm.priors import STANDARD, LatentPrior

_NEIGHBOURS = {"isomap": 5, "isomap_wide": 12, "spectral": 8}
_STARTING_NOISE = 0.05
_ALIKE_UNITS = 5.0


def principal_scores(values: Array, dim: int) -> Array:
    """[N, dim], strongest first, with gaps at the column's mean and 0 past the table's rank."""
    filled = np.nan_to_num(
        values - np.nansum(values, 0) / np.maximum(np.sum(~np.isnan(values), 0), 1)
    )
    if filled.shape[1] > len(filled):
        scores = _classical_scaling(filled @ filled.T, dim)
    else:
        scores = filled @ np.linalg.eigh(filled.T @ filled)[1][:, ::-1][:, :dim]
    return np.pad(scores, [(0, 0), (0, dim - scores.shape[1])])


def start_latents(values: Array, kind: str, dim: int, rng: np.random.Generator) -> Array:
    """[N, dim] with unit variance on each axis. Kinds other than pca and random hold N x N."""
    if kind == "pca":
        latents = principal_scores(values, dim)
    elif kind == "random":
        # A random view of the table, since pure noise rarely untangles.
        scores = principal_scores(values, 2 * dim + 2)
        latents = scores @ rng.normal(size=(scores.shape[1], dim))
    elif kind == "tsne":
        latents = _tsne(values, dim, rng)
    else:
        graph = _neighbour_graph(values, _NEIGHBOURS[kind])
        latents = _spectral(graph, dim) if kind == "spectral" else _isomap(graph, dim)
    latents = np.pad(latents, [(0, 0), (0, dim - latents.shape[1])])
    latents = latents + 1e-6 * (latents.std() or 1) * rng.normal(size=latents.shape)
    if dim == 1:
        latents = (
            norm.ppf(rankdata(latents, axis=0) / (len(latents) + 1)) / 2 + _standard(latents) / 2
        )
    return _standard(latents)


def starting_fit(
    values: Array,
    latents: Array,
    kernel: str,
    inducing_points: int,
    *,
    per_axis: bool = False,
    per_column: bool = False,
    prior: LatentPrior = STANDARD,
) -> Fit:
    """A fit with little noise, to be trained with `hold`."""
    spread, dim = np.nanmean(values**2), latents.shape[1]
    latents = prior.anchor(latents)
    fit = Fit(
        kernel,
        mean=latents,
        variance=np.minimum(0.02 if dim == 1 else 0.1, prior.moments(*latents.shape)[1]),
        inducing=spread_out(latents, inducing_points),
        lengthscales=np.array([np.sqrt(dim)]),
        shape=np.array(kernel_named(kernel).initial_shape, float),
        signal=np.array([spread]),
        noise=np.array([_STARTING_NOISE * spread]),
    )
    fit = fit.per_axis() if per_axis else fit
    return fit.per_column(values.shape[1]) if per_column else fit


def faint_fit(
    values: Array,
    units: Array,
    kind: str,
    kernel: str,
    dim: int,
    inducing_points: int,
    rng: np.random.Generator,
    prior: LatentPrior = STANDARD,
) -> Fit:
    """A smooth start for a noisy table, with somewhat less noise than a linear fit would leave.

    Columns with like `units` [D] may share an instrument, so their noise starts equal in them.
    """
    units = units if units.max() < _ALIKE_UNITS * units.min() else np.ones_like(units)
    measured = values / units
    variances = np.linalg.svd(np.nan_to_num(measured), compute_uv=False) ** 2 / len(values)
    noise = (
        0.6 * variances[min(dim, len(variances) - 1) :].mean() + 1e-3 * variances[0]
    ) * units**2
    latents = start_latents(measured, kind, dim, rng)
    fit = starting_fit(values, latents, kernel, inducing_points, prior=prior)
    return replace(fit, lengthscales=np.array([2.3]), signal=10 * noise, noise=noise)


def spread_out(points: Array, count: int) -> Array:
    """Up to `count` of the points, each the farthest from those before it."""
    chosen = [int(np.argmin(np.sum(points**2, axis=1)))]
    distances = np.full(len(points), np.inf)
    for _ in range(min(count, len(points)) - 1):
        distances = np.minimum(distances, np.sum((points - points[chosen[-1]]) ** 2, axis=1))
        chosen.append(int(np.argmax(distances)))
    return points[chosen]


def _standard(latents: Array) -> Array:
    return (latents - latents.mean(axis=0)) / latents.std(axis=0)


def _classical_scaling(gram: Array, dim: int) -> Array:
    eigenvalues, vectors = np.linalg.eigh(gram)
    return (vectors * np.sqrt(np.maximum(eigenvalues, 0)))[:, ::-1][:, :dim]


def _neighbour_graph(values: Array, neighbours: int) -> Array:
    """Lengths of the edges to the nearest rows, joined up by a spanning tree; 0 for no edge."""
    scores = principal_scores(values, min(values.shape[1], 30))
    distances = np.sqrt(np.maximum(squared_distances(scores, scores), 0)) + 1e-6
    near = distances <= np.sort(distances, axis=1)[:, [min(neighbours, len(values) - 1)]]
    near |= csgraph.minimum_spanning_tree(distances).toarray() > 0
    return distances * (near | near.T)


def _isomap(graph: Array, dim: int) -> Array:
    squares = csgraph.shortest_path(graph, "D", directed=False) ** 2
    squares -= squares.mean(axis=0)
    return _classical_scaling(-0.5 * (squares - squares.mean(axis=1, keepdims=True)), dim)


def _spectral(graph: Array, dim: int) -> Array:
    laplacian, root_degree = csgraph.laplacian(1.0 * (graph > 0), normed=True, return_diag=True)
    return np.linalg.eigh(laplacian)[1][:, 1 : dim + 1] / root_degree[:, None]


def _tsne(values: Array, dim: int, rng: np.random.Generator) -> Array:
    from sklearn.manifold import TSNE

    scores = principal_scores(values, min(values.shape[1], 30))
    tsne = TSNE(
        dim,
        perplexity=min(15, (len(values) - 1) / 3),
        init=1e-4 * start_latents(values, "isomap", dim, rng),
        max_iter=300,
        method="barnes_hut" if dim < 4 else "exact",
    )
    with warnings.catch_warnings(action="ignore"):
        return tsne.fit_transform(scores).astype(float)
