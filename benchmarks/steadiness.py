"""How far the dimension of real tables moves from one seed to another. Answers are saved."""

import itertools
import json

import numpy as np

from benchmarks.jobs import search_frame
from benchmarks.real_tables import at_hand, features
from benchmarks.support import OUT, parser, print_table

TABLES = ["holzinger", "horse_colic", "titanic", "concrete", "mite", "bfi", "german_credit"]
TABLES += ["tecator", "pima", "wisconsin", "wine", "pbmc_logged", "isomap_faces_32"]
SEEDS = 301, 302, 303  # the method was developed on lower ones


def result_of(inputs, name, seed):
    saved = OUT / "steadiness" / f"{name}_{seed}.json"
    if not saved.exists():
        saved.parent.mkdir(exist_ok=True)
        saved.write_text(json.dumps(search_frame(features(inputs, name), seed=seed)))
    return json.loads(saved.read_text())


def total_variation(first, second):
    return sum(abs(first.get(dim, 0) - second.get(dim, 0)) for dim in first | second) / 2


def run(inputs, names):
    rows, moves, tops = [], [], []
    for name in at_hand(inputs, names):
        results = [result_of(inputs, name, seed) for seed in SEEDS]
        posteriors = [result["dimension_posterior"] for result in results]
        moves.append(np.mean([total_variation(*p) for p in itertools.combinations(posteriors, 2)]))
        tops += [max(posterior.values()) for posterior in posteriors]
        dims = [
            f"{r['best']['dim']} ({top:.0%})" for r, top in zip(results, tops[-3:], strict=True)
        ]
        main = ", ".join(str(result["main_dims"]) for result in results)
        rows.append([name, ", ".join(dims), main, f"{moves[-1]:.2f}"])
    rows.append(["Mean", f"{np.mean(tops):.0%}", "", f"{np.mean(moves):.2f}"])
    print_table(["Table", "Likeliest dim, by seed", "Main dims", "Total variation"], rows)


if __name__ == "__main__":
    given = parser(__doc__).parse_args()
    run(given.inputs, TABLES[: 2 if given.quick else None])
