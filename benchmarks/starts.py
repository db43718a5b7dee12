"""Our Isomap and spectral starts against scikit-learn's: CPU time, and the bound reached."""

import time
import warnings

import numpy as np
from sklearn import datasets, manifold
from threadpoolctl import threadpool_limits

from benchmarks.generated import gplvm_table
from benchmarks.support import parser, print_table
from engplvm.gplvm.optimiser import optimise
from engplvm.gplvm.starts import start_latents, starting_fit
from engplvm.scaling import fit_scaling

DIM, INDUCING_POINTS, ITERATIONS = 2, 25, 60
TABLES = {
    "swiss roll": lambda: datasets.make_swiss_roll(1000, noise=0.3, random_state=0)[0],
    "clusters": lambda: datasets.make_blobs(300, 12, centers=6, random_state=0)[0],
    "generated": lambda: gplvm_table(300, 10, 2, seed=0)[0],
    "iris": lambda: datasets.load_iris().data,
    "breast_cancer": lambda: datasets.load_breast_cancer().data,
    "digits": lambda: datasets.load_digits().data[:1000],
}
PEERS = {  # with as many neighbours as ours
    "isomap": manifold.Isomap(n_neighbors=5, n_components=DIM),
    "spectral": manifold.SpectralEmbedding(DIM, n_neighbors=9, random_state=0),
}


def measure(values, start, *arguments):
    began = time.process_time()
    latents = start(values, *arguments)
    seconds = time.process_time() - began
    latents = (latents - latents.mean(axis=0)) / latents.std(axis=0)
    fit = starting_fit(values, latents, "rbf", INDUCING_POINTS)
    return seconds, optimise(values, fit, ITERATIONS, hold=15).bound


@threadpool_limits.wrap(1)
def main():
    parser(__doc__).parse_args()
    warnings.simplefilter("ignore")  # scikit-learn's, about graphs that fall apart
    rows = []
    for name, make in TABLES.items():
        values = fit_scaling(make(), "standard").apply(make())
        for kind, peer in PEERS.items():
            start_latents(values[:200], kind, DIM, np.random.default_rng(0))  # loads the code
            peer.fit_transform(values[:50])
            seconds, bound = measure(values, start_latents, kind, DIM, np.random.default_rng(0))
            their_seconds, their_bound = measure(values, peer.fit_transform)
            times = [f"{1000 * one:.0f}" for one in (seconds, their_seconds)]
            rows.append([f"{name} ({len(values)})", kind, *times, f"{bound - their_bound:+.0f}"])
    print_table(["Table (rows)", "Start", "Ours, ms", "Theirs, ms", "Our bound less theirs"], rows)


if __name__ == "__main__":
    main()
