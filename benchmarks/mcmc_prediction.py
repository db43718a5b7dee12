"""The log loss of `gp_mcmc` jobs on new rows, under each hyperprior, beside logistic regression."""

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import support
from benchmarks.mcmc_support import run_chains, splits
from engplvm import jobs

TABLES = "spect_test", "ionosphere", "pima", "wisconsin"
SEED = 1  # the default hyperprior was chosen on other splits, and not on SPECT


def main():
    options, rows = support.parser(__doc__).parse_args(), []
    for name, (data, test) in splits(
        options.inputs, TABLES[: 2 if options.quick else None], SEED
    ).items():
        row = [f"{name} ({len(data.values)} x {len(data.columns)})"]
        for hyperprior in "scaled", "poster":
            outcome = run_chains(data, hyperprior=hyperprior)
            predicted = jobs.open_model(outcome).predict(test.values).probabilities
            reported = outcome["result"]["held_out"]["log_loss"]
            mark = "" if outcome["result"]["converged"] else ", not converged"
            row.append(f"{log_loss(test.labels, predicted):.3f} ({reported:.3f}{mark})")
        peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(
            data.values[:], data.labels
        )
        rows.append([*row, f"{log_loss(test.labels, peer.predict_proba(test.values[:])):.3f}"])
    print("In brackets is the job's own held-out log loss, from its training rows.\n")
    support.print_table(["Training rows", "Default", "Poster's prior", "Logistic regression"], rows)


if __name__ == "__main__":
    main()
