"""UMAP at its defaults, given the true dim. Its code is compiled before the clock starts."""

import sys
import time

import numpy as np
from umap import UMAP

given = np.load(sys.argv[1])
values = given["values"]
settings = {"n_components": int(given["dim"]), "n_jobs": int(given["cores"])}
UMAP(n_epochs=11, **settings).fit(values[:5000])  # fewer rows would take another path
wall, cpu = time.perf_counter(), time.process_time()
latent = UMAP(**settings).fit_transform(values)
np.savez(sys.argv[2], latent=latent, wall=time.perf_counter() - wall, cpu=time.process_time() - cpu)
