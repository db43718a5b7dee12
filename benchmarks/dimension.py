"""How often the default search finds the true dim, beside four usual estimators.

Each table's answer is saved as it ends, so a run can be stopped, reported and resumed.
"""

import functools
import json
import shutil
import time
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import cases, families, realistic
from benchmarks.jobs import search_frame
from benchmarks.support import OUT, parser, print_table, run_peer
from engplvm.ensemble import policy

FIRST_SEED = 11_000  # the method was developed on lower ones
SAVED = OUT / "dimension"
PEERS = ("Parallel analysis", "Minka's PCA", "TwoNN", "DANCo")
SEEDS = {"KINDS": 5, "unseen": 3, "tried": 1, "manifolds": 1, "DIMENSION": 5, "awkward": 3}
SEEDS |= {"KERNEL": 5, "PAPER": 20, "LONG": 5, "short": 2}
SHORT_ROWS = 60
ABLATED_SEEDS = {"unseen": 1, "manifolds": 1, "DIMENSION": 1, "awkward": 1, "short": 1}
ABLATED_SEEDS |= {"tried": 1, "KERNEL": 3, "PAPER": 6}
# Each rule of the search, and the policy that switches it off.
WITHOUT = {
    "Near rows": {"NEIGHBOURS_TRUST": 0},
    "Their check on flat tables": {"FILLED": np.inf},
    "Their check for formulas": {"LEANING": 0},
    "The check for threaded clusters": {"INSIDE_CLUSTERS": -np.inf},
    "The evidence between dims": {"EVIDENCE_CAP": 0},
    "Its check of the noise": {"MOST_MISFIT": np.inf},
    "Its credit for a faint axis": {"FAINT_CREDIT": 0},
    "Its further effort on rival dims": {"ROUGH_GAIN": -np.inf},
    "Its charge for a parameter": {"PARAMETER_CHARGE": 0},
    "Its charge at the end of a bridge": {"END_OF_PATH": 0},
    "Its starts with held noise": {"FAINT_VARIANCE": np.inf},
    "The tolerances": {"CURVED_TOLERANCE": 0, "LINEAR_TOLERANCE": 0},
    "Further repeats": {"MOST_REPEATS": 0},
}


class Entry(NamedTuple):
    suite: str
    name: str
    table: pd.DataFrame
    dim: int
    kernel: str | None = None


@functools.cache
def manifolds(seed):
    return run_peer("manifolds", seed=seed)


def entries(suite, seed):
    makers = {"KINDS": realistic.KINDS, "LONG": realistic.LONG}
    makers |= {"unseen": families.UNSEEN, "tried": families.TRIED}
    drawn = {"DIMENSION": cases.DIMENSION, "KERNEL": cases.KERNEL, "PAPER": [cases.PAPER]}
    if suite in makers:
        found = [(make.__name__, *make(seed)) for make in makers[suite]]
    elif suite in drawn:
        found = [(n, cases.manifold(c, seed), c.dim, c.kernel) for n, c in enumerate(drawn[suite])]
    elif suite == "short":
        found = [(n, cases.manifold(c, seed), c.dim) for n, c in enumerate(cases.DIMENSION)]
        found += [(make.__name__, *make(seed)) for make in families.UNSEEN]
        found = [(name, table[:SHORT_ROWS], dim) for name, table, dim in found]
    elif suite == "awkward":
        found = [(name, *pair) for name, pair in cases.awkward(seed).items()]
    else:
        found = [(n.split()[0], t, int(n.split()[1])) for n, t in manifolds(seed).items()]
    return [
        Entry(suite, f"{suite}_{name}_{seed}", pd.DataFrame(table), *truth)
        for name, table, *truth in found
    ]


def answer(entry):
    saved = SAVED / f"{entry.name}.json"
    if not saved.exists():
        began, done = time.process_time(), {}
        result = search_frame(entry.table, done) | {"seconds": time.process_time() - began}
        if int(entry.name.split("_")[-1]) - FIRST_SEED < ABLATED_SEEDS.get(entry.suite, 0):
            result["without"] = {rule: without(rule, entry, done) for rule in WITHOUT}
        saved.write_text(json.dumps(result))


def without(rule, entry, done):
    with patch.multiple(policy, **WITHOUT[rule]):
        found = search_frame(entry.table, done)
    return {name: found[name] for name in ("best", "dimension_posterior")}


def is_unseen(entry):
    return entry.name.split("_")[1] in {make.__name__ for make in families.UNSEEN}


def is_right(best, entry):
    return best["dim"] == entry.dim and (entry.suite != "KERNEL" or best["kernel"] == entry.kernel)


def report_rules(chosen, results):
    ablated = [entry for entry in chosen if "without" in results[entry.name]]
    groups = [[e for e in ablated if is_unseen(e) == new] for new in (False, True)]

    def scores(rule, group):
        pairs = [(results[e.name]["without"].get(rule, results[e.name]), e) for e in group]
        chances = [found["dimension_posterior"].get(str(e.dim), 0) for found, e in pairs]
        logs = np.log(np.maximum(chances, 0.001)).tolist()
        right = sum(is_right(found["best"], e) for found, e in pairs)
        return f"{right} of {len(group)}", f"{np.mean(logs or [np.nan]):.3f}"

    rows = [
        [rule, *scores(rule, groups[0]), *scores(rule, groups[1])] for rule in ["Nothing", *WITHOUT]
    ]
    header = "Right", "Mean log probability"
    print_table(["Switched off", *header, *(f"{name}, unseen" for name in header)], rows)


def peer_answers(chosen, saved_only):
    """They take numbers with no gaps, so levels become indicators and gaps the column's mean."""
    saved = OUT / "dimension_peers.npz"
    known = dict(np.load(saved)) if saved.exists() else {}
    missing = [entry for entry in chosen if entry.name not in known and not saved_only]
    for first in range(0, len(missing), 10):
        frames = {e.name: pd.get_dummies(e.table, dtype=float) for e in missing[first : first + 10]}
        known |= run_peer("dimension", **{n: f.fillna(f.mean()) for n, f in frames.items()})
        np.savez(saved, **known)
    return known


def report(chosen, saved_only):
    results = {e.name: json.loads((SAVED / f"{e.name}.json").read_text()) for e in chosen}
    peers, rows = peer_answers(chosen, saved_only), []
    for suite in [*dict.fromkeys(entry.suite for entry in chosen), "All"]:
        inside = [entry for entry in chosen if suite in (entry.suite, "All")]
        posteriors = [results[entry.name]["dimension_posterior"] for entry in inside]
        chances = np.array([p.get(str(e.dim), 0) for p, e in zip(posteriors, inside, strict=True)])
        right = [sum(results[e.name]["best"]["dim"] == e.dim for e in inside), *[""] * len(PEERS)]
        if all(entry.name in peers for entry in inside):
            right[1:] = np.sum([peers[entry.name] == entry.dim for entry in inside], axis=0)
        sure = f"{np.sum(chances >= 0.9)} of {sum(max(p.values()) >= 0.9 for p in posteriors)}"
        seconds = np.median([results[entry.name]["seconds"] for entry in inside])
        rows.append([suite, len(inside), *right, np.sum(chances >= 0.05), sure, f"{seconds:.0f}"])
    doubt = "True dim has 5% or more", "Right, of answers at 90% or more", "Median CPU s"
    print_table(["Suite", "Tables", "Ours", *PEERS, *doubt], rows)
    report_rules(chosen, results)
    for entry in chosen:
        best, posterior = results[entry.name]["best"], results[entry.name]["dimension_posterior"]
        if not is_right(best, entry):
            chance = posterior.get(str(entry.dim), 0)
            print(f"Wrong: {entry.name} gave {best['kernel']} at {best['dim']}; truth {chance:.0%}")


def main():
    options = parser(__doc__)
    options.add_argument("--fresh", action="store_true", help="forget our saved answers")
    options.add_argument("--report", action="store_true", help="use only the saved answers")
    options.add_argument("--suites", nargs="+", choices=SEEDS, default=list(SEEDS))
    options.add_argument("--workers", type=int, default=2)
    given = options.parse_args()
    if given.fresh:
        shutil.rmtree(SAVED, ignore_errors=True)
    SAVED.mkdir(exist_ok=True)
    rounds = [(s, n) for s in given.suites for n in range(1 if given.quick else SEEDS[s])]
    rounds.sort(key=lambda pair: pair[1] / SEEDS[pair[0]])  # a stopped run has some of each
    chosen = [entry for suite, n in rounds for entry in entries(suite, FIRST_SEED + n)]
    if not given.report:
        Parallel(given.workers)(delayed(answer)(entry) for entry in chosen)
    chosen.sort(key=lambda entry: given.suites.index(entry.suite))
    report([entry for entry in chosen if (SAVED / f"{entry.name}.json").exists()], given.report)


if __name__ == "__main__":
    main()
