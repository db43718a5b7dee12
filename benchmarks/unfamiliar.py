"""How often a row unlike the training rows gets a confident class.

Far rows are ordinary ones moved 20 sds in a random direction. A left-out cell type is one that
the job never sees.
"""

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks import supervised, support


def trained(spec, values, labels, kinds):
    """A model of 80% of the rows, and the others."""
    labels = np.unique(labels, return_inverse=True)[1]
    train, test, known, _ = train_test_split(
        values, labels, test_size=0.2, stratify=labels, random_state=200
    )
    return supervised.fit(spec, train, kinds, known)[1], test


def far_rows(spec, inputs, name):
    values, labels, kinds = supervised.load(inputs, name)
    model, ordinary = trained(spec, values, labels, kinds)
    rng = np.random.default_rng(0)
    ways = rng.normal(size=(500, values.shape[1]))
    ways *= 20 * values.std(axis=0) / np.linalg.norm(ways, axis=1, keepdims=True)
    far = model.predict(rng.choice(ordinary, len(ways)) + ways)
    return far.probabilities.max(axis=1) > 0.6, far.unfamiliar, model.predict(ordinary).unfamiliar


def left_out(table, cell_type):
    values, labels, kinds = table
    taught = labels != cell_type
    model, ordinary = trained({}, values[taught], labels[taught], kinds)
    new = model.predict(values[~taught])
    misled = (new.probabilities.max(axis=1) > 0.8) & ~new.unfamiliar
    return misled, new.unfamiliar, model.predict(ordinary).unfamiliar


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--cell-types", nargs="*", help="omitted: each in turn")
    options = parser.parse_args()

    def show(first, second, rows):
        support.print_table(
            [first, second, "Flagged %", "Ordinary rows flagged %"],
            [
                [name, *(f"{100 * part.mean():.1f}" for part in parts)]
                for name, parts in rows.items()
            ],
        )

    tables = ["iris"] if options.quick else ["iris", "wine", "oil_train"]
    spec = supervised.QUICK_SEARCH if options.quick else {}
    show("Far rows", "A class above 0.6, %", {n: far_rows(spec, options.inputs, n) for n in tables})
    if not options.quick:
        pbmc = supervised.load(options.inputs, "pbmc_logged")
        rows = {name: left_out(pbmc, name) for name in options.cell_types or np.unique(pbmc[1])}
        rows["all"] = tuple(map(np.concatenate, zip(*rows.values(), strict=True)))
        show("Left out", "Unflagged with a class above 0.8, %", rows)


if __name__ == "__main__":
    main()
