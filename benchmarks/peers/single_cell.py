"""Harmony after the usual preprocessing, and scVI at its defaults, on raw counts in batches.

With `epochs` above 0, scVI stops early. Its time for the default number is then extrapolated.
"""

import sys
import time

import anndata
import harmonypy
import numpy as np
import scanpy
import scvi
from scipy import sparse
from scvi.model._utils import get_max_epochs_heuristic

given = np.load(sys.argv[1])
counts = sparse.csr_matrix(given["counts"], dtype=np.float32)
cells = anndata.AnnData(counts, {"batch": given["batch"].astype(str)})

began, logged = time.process_time(), cells.copy()
scanpy.pp.normalize_total(logged, target_sum=1e4)
scanpy.pp.log1p(logged)
scanpy.pp.scale(logged, max_value=10)
scanpy.pp.pca(logged, 30)
harmony = np.asarray(harmonypy.run_harmony(logged.obsm["X_pca"], logged.obs, "batch").Z_corr)
harmony_cpu = time.process_time() - began

scvi.settings.seed, scvi.settings.num_threads = 0, 1
scvi.model.SCVI.setup_anndata(cells, batch_key="batch")
default_epochs = get_max_epochs_heuristic(len(cells))
began, model = time.process_time(), scvi.model.SCVI(cells)
epochs = int(given["epochs"]) or default_epochs
model.train(max_epochs=epochs, enable_progress_bar=False)
np.savez(
    sys.argv[2],
    harmony=harmony,
    harmony_cpu=harmony_cpu,
    scvi_cpu=(time.process_time() - began) * default_epochs / epochs,
    scvi=model.get_latent_representation(),
    epochs=[epochs, default_epochs],
)
