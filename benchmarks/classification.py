"""Accuracy and log loss of a default job beside its peers, over stratified 70/30 splits.

Finished fits are kept under benchmarks/out/, so an interrupted run resumes. Delete
benchmarks/out/classification after changing the product.
"""

import numpy as np
from joblib import Memory
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks import classification_peers, supervised, support
from benchmarks.public_tables import table_path
from engplvm.tables.kinds import infer_kinds

NUMERIC = "ionosphere", "guo_qpcr", "pima", "wisconsin", "oil_train", "wine", "digits"
MIXED = "german_credit", "titanic", "horse_colic"
PEERS = {
    NUMERIC: ("tuned SVM", "random forest", "logistic"),
    MIXED: ("logistic", "tuned forest", "boosting"),
}
# Categories that are coded as numbers. The peers get them one-hot, and our job is not told.
CODED = {"horse_colic": [6, 12, 14, 15, 18]}

classify_by_peer = Memory(support.OUT / "peers", verbose=0).cache(classification_peers.classify)


@Memory(support.OUT / "classification", verbose=0).cache
def classify(spec, train, labels, test, kinds=None):
    """Labels, probabilities, the curved members' share of the weight, and the classifier's CPU."""
    result, model, seconds = supervised.fit(spec, train, kinds or infer_kinds(train), labels)
    probabilities = model.predict(test).probabilities
    share = result["classification"]["curved_share"]
    return probabilities.argmax(axis=1), probabilities, share, seconds


def compare(name, table, seed, specs, peers):
    """Each method's accuracy and log loss, and then the first spec's curved share and CPU."""
    values, labels, kinds = table
    labels = np.unique(labels.astype(str), return_inverse=True)[1]
    train, test, known, truth = train_test_split(
        values, labels, test_size=0.3, stratify=labels, random_state=seed
    )
    answers = [classify(spec, train, known, test, kinds) for spec in specs.values()]
    one_hot = supervised.categorical(kinds) + CODED.get(name, [])
    answers += [classify_by_peer(peer, train, known, test, one_hot) for peer in peers]
    scores = [(np.mean(named == truth), log_loss(truth, chances)) for named, chances, *_ in answers]
    return [*scores, answers[0][2:]]


def print_scores(inputs, tables, seeds, specs, peers):
    loaded = {name: supervised.load(inputs, name) for name in tables}
    scores = {
        name: np.mean([compare(name, table, seed, specs, peers) for seed in seeds], axis=0)
        for name, table in loaded.items()
    }
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    support.print_table(
        ["Accuracy %, log loss", *specs, *peers, "Curved share", "CPU s"],
        [
            [name, *(f"{100 * a:.1f}, {b:.3f}" for a, b in methods), f"{share:.2f}", f"{cpu:.1f}"]
            for name, (*methods, (share, cpu)) in scores.items()
        ],
    )


def print_usps(inputs, spec, sizes):
    usps = np.load(table_path(inputs, "usps"))
    train, labels, rows = usps["X_train"].astype(float), usps["y_train"].astype(int), []
    for size in sizes:
        chosen = np.sort(np.random.default_rng(0).permutation(len(train))[:size])
        named, _, share, cpu = classify(spec, train[chosen], labels[chosen], usps["X_test"] * 1.0)
        error = 100 * np.mean(named != usps["y_test"])
        rows.append([len(chosen), f"{error:.2f}", f"{share:.2f}", f"{cpu:.1f}"])
    support.print_table(["USPS rows", "Test error %", "Curved share", "CPU s"], rows)


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--tables", nargs="*", choices=NUMERIC + MIXED, default=NUMERIC + MIXED)
    parser.add_argument("--usps", nargs="*", type=int, default=[], help="numbers of training rows")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--fusions", action="store_true", help="add the paper's two fusions")
    options = parser.parse_args()
    tables, seeds = (["wine"], [0]) if options.quick else (options.tables, range(options.splits))
    spec = supervised.QUICK_SEARCH if options.quick else {}
    specs = {"engplvm": spec}
    if options.fusions:
        specs |= {fusion: {"fusion": fusion} for fusion in ("vote", "evidence")}
    for group, peers in PEERS.items():
        if chosen := [name for name in group if name in tables]:
            print_scores(options.inputs, chosen, seeds, specs, peers)
    if options.usps:
        print_usps(options.inputs, spec, options.usps)


if __name__ == "__main__":
    main()
