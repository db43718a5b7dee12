"""Accuracy and log loss of a default job beside its peers, over three stratified 70/30 splits.

Finished fits are kept under benchmarks/out/, so an interrupted run resumes. Delete
benchmarks/out/classification after changing the product.
"""

import numpy as np
from joblib import Memory
from sklearn import datasets
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks import classification_peers, support
from benchmarks.jobs import NARROW_SEARCH, fit_ensemble

TABLES = ("ionosphere", "guo_qpcr", "pima", "wisconsin", "oil_train", "wine", "digits")
SHIPPED = {"wine": datasets.load_wine, "digits": datasets.load_digits}

classify_by_peer = Memory(support.OUT / "peers", verbose=0).cache(classification_peers.classify)


@Memory(support.OUT / "classification", verbose=0).cache
def classify(spec, train, labels, test):
    _, model = fit_ensemble(train, labels, **spec)
    probabilities = model.predict(test).probabilities
    return probabilities.argmax(axis=1), probabilities


def load(inputs, name):
    """Features [N, D] and class indices [N]."""
    if name in SHIPPED:
        return SHIPPED[name](return_X_y=True)
    values, labels = support.load_table(inputs, name)
    return values, np.unique(labels, return_inverse=True)[1]


def split(values, labels, seed):
    return train_test_split(values, labels, test_size=0.3, stratify=labels, random_state=seed)


def compare(values, labels, seed, specs):
    """[methods, 2]: accuracy and log loss."""
    train, test, train_labels, truth = split(values, labels, seed)
    answers = [classify(spec, train, train_labels, test) for spec in specs.values()]
    answers += [
        classify_by_peer(peer, train, train_labels, test) for peer in classification_peers.PEERS
    ]
    return [(np.mean(named == truth), log_loss(truth, chances)) for named, chances in answers]


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--fusions", action="store_true", help="add the paper's two fusions")
    parser.add_argument(
        "--narrow-search",
        action="store_true",
        help="cut the dimension search short; the default classifier does not use it",
    )
    options = parser.parse_args()
    tables, seeds = (["wine"], [0]) if options.quick else (options.tables, range(options.splits))
    specs = {"engplvm": NARROW_SEARCH if options.narrow_search or options.quick else {}}
    if options.fusions:
        specs |= {fusion: {"fusion": fusion} for fusion in ("vote", "evidence")}
    scores = {
        name: np.mean([compare(*load(options.inputs, name), seed, specs) for seed in seeds], axis=0)
        for name in tables
    }
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    support.print_table(
        ["Accuracy %, log loss", *specs, *classification_peers.PEERS],
        [
            [name, *(f"{100 * accuracy:.1f}, {loss:.3f}" for accuracy, loss in by_method)]
            for name, by_method in scores.items()
        ],
    )


if __name__ == "__main__":
    main()
