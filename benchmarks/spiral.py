"""Table I and figure 2 of Ajirak, Liu and Djurić: two spiral arms seen through 10 GP columns.

Finished fits are kept in benchmarks/out/spiral, so an interrupted run resumes.
"""

from dataclasses import replace

import numpy as np
from joblib import Memory
from matplotlib.figure import Figure

from benchmarks import cases, support
from benchmarks.classification import classify, classify_by_peer
from benchmarks.jobs import fit_ensemble
from benchmarks.supervised import QUICK_SEARCH

PAPER = {0.01: 0.981, 0.1: 0.812, 0.2: 0.773}
TRAINING_ROWS = 100
PANELS, GRID = 6, 80


@Memory(support.OUT / "spiral", verbose=0).cache
def paper_ensemble(train, labels, test, members):
    """Each member's labels for the test rows, those of both fusions, and figure 2's panels."""
    result, model = fit_ensemble(train, labels, dims=[2], members=members, fusion="vote")
    predictor, committee = model.predictor, model.supervisor.committee
    scores = predictor.units.to_model(test)
    draws = [predictor.answerers[v.member].project(scores).latents.draws for v in committee.voters]
    opinions = np.array(
        [v.log_probabilities(own) for v, own in zip(committee.voters, draws, strict=True)]
    )
    weights = [member["weight"] for member in result["members"] if member["bound"] is not None]
    by_evidence = replace(committee.fusion, rule="evidence", weights=np.array(weights))
    voters = committee.voters[:: max(1, len(committee.voters) // PANELS)][:PANELS]
    return {
        "members": opinions.argmax(axis=2),
        "vote": committee.fusion.log_probabilities(opinions).argmax(axis=1),
        "evidence": by_evidence.log_probabilities(opinions).argmax(axis=1),
        "panels": [panel(predictor.answerers[voter.member].anchors, voter) for voter in voters],
        "rows": model.member_arrays(result["best_member"])["rows"],
    }


def panel(latents, voter):
    x, y = np.meshgrid(*np.linspace(latents.min(0) - 0.3, latents.max(0) + 0.3, GRID).T)
    chance = np.exp(voter.log_probabilities(np.c_[x.ravel(), y.ravel()][:, None]))[:, 1]
    return latents, x, y, chance.reshape(x.shape)


def draw(panels, labels):
    figure = Figure(figsize=(2.6 * len(panels), 3), layout="constrained")
    figure.suptitle("Members' projections of the spiral, and their SVMs' decision boundaries")
    for axes, (latents, x, y, chance) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        axes.contourf(x, y, chance, [0, 0.5, 1], colors=["#dbe9f6", "#fde5cc"])
        axes.scatter(*latents.T, c=np.array(["#1f6fb2", "#d9730d"])[labels[: len(latents)]], s=12)
        axes.set(xticks=[], yticks=[])
    figure.savefig(support.OUT / "figure2.png", dpi=130)


def main():
    parser = support.parser(__doc__)
    parser.add_argument("--members", type=int, default=100, help="of the paper's ensemble")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    members, seeds = (6, 1) if options.quick else (options.members, options.seeds)
    spec = QUICK_SEARCH if options.quick else {}
    columns = []
    for noise in cases.SPIRAL_NOISES:
        accuracies = []
        for seed in range(seeds):
            values, labels = cases.spiral(noise, seed)
            split = values[:TRAINING_ROWS], labels[:TRAINING_ROWS], values[TRAINING_ROWS:]
            paper = paper_ensemble(*split, members)
            answers = [paper[name] for name in ("members", "vote", "evidence")]
            answers += [classify(spec, *split)[0], classify_by_peer("tuned SVM", *split)[0]]
            accuracies.append([np.mean(named == labels[TRAINING_ROWS:]) for named in answers])
            if not columns and not seed:
                draw(paper["panels"], labels[paper["rows"]])
        columns.append([*np.mean(accuracies, axis=0), PAPER[noise]])
    names = (
        "mean member",
        "vote",
        "evidence weights",
        "default",
        "tuned SVM",
        "the paper's ensemble",
    )
    support.print_table(
        ["Accuracy", *(f"noise {noise}" for noise in cases.SPIRAL_NOISES)],
        [
            [name, *(f"{accuracy:.3f}" for accuracy in row)]
            for name, row in zip(names, np.transpose(columns), strict=True)
        ],
    )
    print(f"Figure 2 is in {support.OUT / 'figure2.png'}")


if __name__ == "__main__":
    main()
