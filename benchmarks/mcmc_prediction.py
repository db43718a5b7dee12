"""The log loss of `gp_mcmc` jobs on new rows, under each hyperprior, beside logistic regression."""

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import support
from benchmarks.mcmc_support import run_chains, splits
from engplvm import jobs

TABLES = "spect_test", "ionosphere", "pima", "wisconsin"


def main():
    options = support.parser(__doc__)
    options.add_argument("--seeds", type=int, nargs="+", default=[41], help="of splits and chains")
    options.add_argument("--tables", nargs="+", default=TABLES)
    options, rows = options.parse_args(), []
    names = options.tables[: 1 if options.quick else None]
    cases = [(s, *pair) for s in options.seeds for pair in splits(options.inputs, names, s).items()]
    for seed, name, (data, test) in cases:
        row = [f"{name} ({len(data.values)} x {len(data.columns)})", seed]
        for hyperprior in "scaled", "poster":
            outcome = run_chains(data, hyperprior=hyperprior, seed=seed)
            predicted = jobs.open_model(outcome).predict(test.values).probabilities
            reported = outcome["result"]["held_out"]["log_loss"]
            mark = "" if outcome["result"]["converged"] else ", not converged"
            row.append(f"{log_loss(test.labels, predicted):.3f} ({reported:.3f}{mark})")
        peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(
            data.values[:], data.labels
        )
        rows.append([*row, f"{log_loss(test.labels, peer.predict_proba(test.values[:])):.3f}"])
    print("In brackets is the job's own held-out log loss, from its training rows.\n")
    header = ["Training rows", "Seed", "Default", "Poster's prior", "Logistic regression"]
    support.print_table(header, rows)


if __name__ == "__main__":
    main()
