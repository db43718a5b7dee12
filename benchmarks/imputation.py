"""Fill a fifth of the cells of real tables, hidden at random, beside the usual imputers."""

import subprocess
from dataclasses import replace

import numpy as np

from benchmarks import mixed_tables, public_tables, realistic, support
from benchmarks.imputers import PEERS, by_neighbours
from benchmarks.jobs import fit_data
from engplvm.matrix import Matrix

NEW_ROWS = 1000


def compare(data, seed, spec):
    """Each method's mean error, and the share of continuous and of other cells that we cover."""
    truth, types = data.values[:], [kind.type for kind in data.kinds]
    values = mixed_tables.hide(truth, seed)
    hidden = np.isnan(values) & ~np.isnan(truth)
    ours = fit_data(replace(data, values=Matrix(values)), **spec)[1].training_answers()
    errors = [mixed_tables.mean_error(ours.values, truth, hidden, types)]
    for peer in PEERS.values():
        try:
            fills = mixed_tables.nearest_possible(peer(values, types), truth, types)
            errors.append(mixed_tables.mean_error(fills, truth, hidden, types))
        except subprocess.CalledProcessError:
            errors.append(np.nan)
    inside = (ours.values_low <= truth) & (truth <= ours.values_high)
    groups = ["continuous", "positive"], ["count", "ordinal"]
    cells = [inside[hidden & np.isin(types, group)] for group in groups]
    return errors + [part.mean() if len(part) else np.nan for part in cells]


def on_long_table(make, rows, seed, quick):
    """Our RMSE on new rows' hidden cells, KNNImputer's, and the share that we cover."""
    frame, dim = make(seed)
    new, train = frame.to_numpy()[:NEW_ROWS], frame[NEW_ROWS : NEW_ROWS + rows]
    values = mixed_tables.hide(new, seed)
    spec = {"dims": [dim], "kernels": ["rbf"], "starts": 1} if quick else {}
    ours, hidden = fit_data(mixed_tables.typed(train), **spec)[1].predict(values), np.isnan(values)
    stacked, types = np.r_[values, train.to_numpy()], ["continuous"] * new.shape[1]
    fills = ours.values, by_neighbours(stacked, types, 5)[:NEW_ROWS]
    covered = np.mean(((ours.values_low <= new) & (new <= ours.values_high))[hidden])
    return [*(np.sqrt(np.mean((each - new)[hidden] ** 2)) for each in fills), covered]


def shown(figures):
    return ["" if np.isnan(figure) else f"{figure:.3f}" for figure in figures]


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="of the masks")
    options = parser.parse_args()
    spec = {"dims": [3], "kernels": ["rbf"], "starts": 1} if options.quick else {}
    rows = []
    names = ["mite"] if options.quick else mixed_tables.TABLES
    for name in public_tables.available(options.inputs, names):
        data = mixed_tables.load(options.inputs, name)
        rows.append([name, *shown(np.mean([compare(data, s, spec) for s in options.seeds], 0))])
    support.print_table(["Table", "engplvm", *PEERS, "Amounts covered", "Steps covered"], rows)

    rows = []
    for make in realistic.tangled, realistic.long_and_curved:
        for count in [300] if options.quick else [1000, 9000]:
            runs = [on_long_table(make, count, seed, options.quick) for seed in options.seeds]
            rows.append([make.__name__, f"{count:,}", *shown(np.mean(runs, axis=0))])
    support.print_table(["Table", "Rows", "engplvm", "KNNImputer, 5", "Covered"], rows)


if __name__ == "__main__":
    main()
