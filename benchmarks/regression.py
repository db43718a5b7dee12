"""RMSE and coverage of a job with a target beside its peers, over 70/30 splits.

Tecator has its standard split instead. Finished fits are kept under benchmarks/out/. Delete
benchmarks/out/regression after changing the product.
"""

import numpy as np
from joblib import Memory
from sklearn.model_selection import train_test_split

from benchmarks import regression_peers, supervised, support
from benchmarks.regression_peers import PEERS

TABLES = "tecator", "concrete", "red_wine", "diabetes", "penguins", "credit_amount"

predict_by_peer = Memory(support.OUT / "peers", verbose=0).cache(regression_peers.predict)


@Memory(support.OUT / "regression", verbose=0).cache
def predict(spec, train, target, test, kinds):
    _, model, seconds = supervised.fit(spec, train, kinds, target=target)
    answers = model.predict(test)
    return answers.prediction, answers.prediction_low, answers.prediction_high, seconds


def splits(name, values, target, count):
    if name == "tecator":
        return [(values[:172], values[172:], target[:172], target[172:])]
    return [train_test_split(values, target, test_size=0.3, random_state=s) for s in range(count)]


def compare(spec, kinds, train, test, known, truth):
    """The RMSE of each method, ours first, and then our coverage and CPU seconds."""
    ours, low, high, seconds = predict(spec, train, known, test, kinds)
    one_hot = supervised.categorical(kinds)
    methods = [ours, *(predict_by_peer(peer, train, known, test, one_hot) for peer in PEERS)]
    errors = np.sqrt(np.mean((np.array(methods) - truth) ** 2, axis=1))
    return [*errors, np.mean((low <= truth) & (truth <= high)), seconds]


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    tables, count = (["diabetes"], 1) if options.quick else (options.tables, options.splits)
    spec = supervised.QUICK_SEARCH if options.quick else {}
    rows, ratios = [], []
    for name in tables:
        values, target, kinds = supervised.load(options.inputs, name)
        parts = splits(name, values, target.astype(float), count)
        *errors, coverage, seconds = np.mean([compare(spec, kinds, *p) for p in parts], axis=0)
        ratios.append(errors[0] / min(errors[1:]))
        shown = [f"{ratios[-1]:.3f}", f"{100 * coverage:.1f}", f"{seconds:.1f}"]
        rows.append([name, *(f"{error:.4g}" for error in errors), *shown])
    header = ["RMSE", "engplvm", *PEERS, "Ratio to the best peer", "Coverage %", "CPU s"]
    support.print_table(header, rows)
    print(f"The mean ratio is {np.mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
