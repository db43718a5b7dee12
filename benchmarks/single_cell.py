"""Single cells: two batches embedded as one, beside Harmony and scVI, and a pseudotime.

python -m benchmarks.single_cell [batches] [stages]
"""

import time

import anndata
import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.public_tables import table_path
from benchmarks.support import parser, print_table, run_peer
from engplvm import EnsembleGPLVM, annotate

NEIGHBOURS = 15


def judged(latent, kind, batch):
    """Shares: of types that the neighbours name, that the other batch's name, and of its cells."""
    every = KNeighborsClassifier(NEIGHBOURS).fit(latent, kind)
    across = [
        KNeighborsClassifier(NEIGHBOURS).fit(latent[~own], kind[~own]).score(latent[own], kind[own])
        for own in (batch == name for name in np.unique(batch))
    ]
    mixed = batch[every.kneighbors(return_distance=False)] != batch[:, None]
    shares = np.mean(every.predict(None) == kind), np.mean(across), mixed.mean()
    return [f"{share:.3f}" for share in shares]


def batches(inputs, seeds, epochs):
    cells = anndata.read_h5ad(table_path(inputs, "kang_ifnb"))
    kind, batch = (cells.obs[name].cat.codes.to_numpy() for name in ("cell_type", "batch"))
    for seed in seeds:
        began = time.process_time()
        annotate(cells, covariates=["batch"], random_state=seed, n_jobs=1)
        seconds, latent = time.process_time() - began, cells.obsm["X_engplvm"]
        yield [
            f"engplvm, seed {seed}",
            latent.shape[1],
            *judged(latent, kind, batch),
            round(seconds),
        ]
    peers = run_peer("single_cell", counts=cells.X.toarray(), batch=batch, epochs=epochs)
    scvi = "scVI, {} of {} epochs".format(*peers["epochs"])
    for name, key in ("Harmony", "harmony"), (scvi, "scvi"):
        seconds = round(float(peers[f"{key}_cpu"]))
        yield [name, peers[key].shape[1], *judged(peers[key], kind, batch), seconds]


def hidden_stages(inputs, seed):
    """The stage is the number of cells in the embryo, which doubles from one to the next."""
    cells = pd.read_csv(table_path(inputs, "guo_qpcr"), dtype={"label": str})
    stage = np.log2(cells.pop("label").str.split().str[0].astype(int))
    hidden = np.random.default_rng(seed).permutation(len(cells)) < len(cells) // 5
    model = EnsembleGPLVM(time="stage", random_state=seed)
    found = model.fit(cells.assign(stage=stage.mask(hidden))).model_.embedding()
    errors = ((found.pseudotime - stage) / found.pseudotime_sd)[hidden]
    agreement = spearmanr(found.pseudotime[hidden], stage[hidden]).statistic
    return [seed, model.dim_, f"{agreement:.3f}", f"{np.mean(abs(errors) < 1.96):.2f}"]


def main():
    options = parser(__doc__)
    options.add_argument("names", nargs="+", choices=["batches", "stages"])
    options.add_argument("--seeds", type=int, nargs="+", default=[6, 7, 8])
    options.add_argument("--epochs", type=int, default=0, help="stop scVI after so many")
    given = options.parse_args()
    if "batches" in given.names:
        header = ["Method", "Dim", "Type right", "Across batches", "Other batch's share", "CPU s"]
        print_table(header, list(batches(given.inputs, given.seeds, given.epochs)))
    if "stages" in given.names:
        header = ["Seed", "Dim", "Rank correlation", "Stages within 1.96 sds"]
        print_table(header, [hidden_stages(given.inputs, seed) for seed in given.seeds])


if __name__ == "__main__":
    main()
