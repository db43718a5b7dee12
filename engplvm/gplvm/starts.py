"""Where a member begins."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named, squared_distances
from engplvm.gplvm.priors import STANDARD, LatentPrior

_NEIGHBOURS = {"isomap": 5, "isomap_wide": 12, "spectral": 8}
_LANDMARKS = 150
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
        latents = (_spectral if kind == "spectral" else _isomap)(graph, dim, rng)
    latents = np.pad(latents, [(0, 0), (0, dim - latents.shape[1])])
    latents = latents + 1e-6 * (latents.std() or 1) * rng.normal(size=latents.shape)
    if dim == 1:
        ranks = latents.argsort(axis=0).argsort(axis=0) + 1
        latents = ndtri(ranks / (len(latents) + 1)) + _standard(latents)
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


def _neighbour_graph(values: Array, neighbours: int) -> sparse.csr_array:
    """Lengths of the edges to the nearest rows, joined up by a spanning tree."""
    scores = principal_scores(values, min(values.shape[1], 30))
    squares, last = squared_distances(scores, scores), min(neighbours, len(values) - 1)
    near = squares <= np.partition(squares, last, axis=1)[:, [last]]
    near[np.arange(len(near)), _spanning_tree(squares)] = True
    edges = np.nonzero(near | near.T)
    lengths = np.sqrt(np.maximum(squares[edges], 0)) + 1e-6
    return sparse.csr_array((lengths, np.array(edges, np.int32)), shape=near.shape)


def _spanning_tree(distances: Array) -> Array:
    """Each row's parent, by Prim's method. SciPy's sorts all N² edges, which takes far longer."""
    parents, nearest = np.zeros(len(distances), int), np.full(len(distances), np.inf)
    outside, newest = np.ones(len(distances), bool), 0
    for _ in range(len(distances) - 1):
        outside[newest], nearest[newest] = False, np.inf
        closer = outside & (distances[newest] < nearest)
        parents[closer], nearest[closer] = newest, distances[newest, closer]
        newest = int(nearest.argmin())
    return parents


def _isomap(graph: sparse.csr_array, dim: int, rng: np.random.Generator) -> Array:
    """From the paths to some landmark rows, which place all the others."""
    landmarks = rng.permutation(graph.shape[0])[:_LANDMARKS]
    squares = csgraph.dijkstra(graph, indices=landmarks).T ** 2
    squares -= squares[landmarks].mean(axis=0)
    products = -0.5 * (squares - squares.mean(axis=1, keepdims=True))
    axes = _classical_scaling(products[landmarks], dim)
    return products @ np.linalg.pinv(axes, 1e-6).T


def _spectral(graph: sparse.csr_array, dim: int, rng: np.random.Generator) -> Array:
    laplacian, root_degree = csgraph.laplacian(graph.sign(), normed=True, return_diag=True)
    if len(root_degree) <= max(_LANDMARKS, 4 * dim):
        vectors = np.linalg.eigh(laplacian.toarray())[1]
    else:
        # Equal eigenvalues would make ARPACK restart from a generator that has no seed.
        first, nudges = rng.normal(size=(2, len(root_degree)))
        laplacian = laplacian + sparse.diags_array(1e-7 * nudges)
        sizes, vectors = eigsh(laplacian.tocsc(), dim + 1, sigma=-1e-3, v0=first, tol=1e-5)
        vectors = vectors[:, np.argsort(sizes)]
    return vectors[:, 1 : dim + 1] / root_degree[:, None]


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
