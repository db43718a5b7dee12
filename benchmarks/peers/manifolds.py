"""scikit-dimension's benchmark manifolds of up to 12 dims, each under "NAME DIM"."""

import sys

import numpy as np
import skdim

manifolds = skdim.datasets.BenchmarkManifolds(random_state=int(np.load(sys.argv[1])["seed"]))
dims, tables = manifolds.truth["Intrinsic Dimension"], manifolds.generate(n=1000)
np.savez(sys.argv[2], **{f"{n} {dims[n]}": table for n, table in tables.items() if dims[n] <= 12})
