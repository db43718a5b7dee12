"""Fill 20% of guo_qpcr's cells, hidden at random, beside GPy and scikit-learn's imputers."""

import numpy as np
from joblib import Memory
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from benchmarks import support
from benchmarks.jobs import fit_ensemble

cache = Memory(support.OUT / "peers", verbose=0).cache


@cache
def fill_by_gpy(values):
    filled = support.run_peer(
        "gpy_missing", values=values, dim=10, inducing_points=30, iterations=500
    )
    return filled["mean"], filled["sd"]


def standardised_table(inputs):
    values, _ = support.load_table(inputs, "guo_qpcr")
    return (values - values.mean(axis=0)) / values.std(axis=0)


def hide(values, seed):
    return np.where(np.random.default_rng(seed).random(values.shape) < 0.2, np.nan, values)


def fill_by_ensemble(values, spec):
    answers = fit_ensemble(values, **spec)[1].training_answers()
    return answers.values, answers.values_sd


def compare(truth, seed, spec, with_gpy):
    """Each method's RMSE over the hidden cells, and the share inside its 95% intervals."""
    values = hide(truth, seed)
    fills = {"engplvm": fill_by_ensemble(values, spec)}
    if with_gpy:
        fills["GPy"] = fill_by_gpy(values)
    for neighbours in 5, 10, 20:
        imputer = KNNImputer(n_neighbors=neighbours, weights="distance")
        fills[f"KNNImputer, k = {neighbours}"] = imputer.fit_transform(values), None
    fills["IterativeImputer"] = IterativeImputer(random_state=0).fit_transform(values), None
    hidden, scores = np.isnan(values), {}
    for name, (mean, sd) in fills.items():
        errors = np.abs(mean - truth)[hidden]
        covered = np.nan if sd is None else np.mean(errors < 1.96 * sd[hidden])
        scores[name] = np.sqrt(np.mean(errors**2)), covered
    return scores


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--masks", type=int, default=3)
    options = parser.parse_args()
    truth = standardised_table(options.inputs)
    spec = {"dims": [3], "kernels": ["rbf"], "starts": 1} if options.quick else {}
    seeds = range(1 if options.quick else options.masks)
    runs = [compare(truth, seed, spec, with_gpy=not options.quick) for seed in seeds]
    means = {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}
    support.print_table(
        ["Method", "Standardised RMSE", "95% intervals cover"],
        [
            [name, f"{error:.3f}", "" if np.isnan(covered) else f"{covered:.1%}"]
            for name, (error, covered) in means.items()
        ],
    )


if __name__ == "__main__":
    main()
