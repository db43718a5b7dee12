"""How often the default job finds the true dim and kernel, beside scikit-dimension and GPy.

Each table's answer is saved as it ends, so a run can be resumed. --fresh starts again.
"""

import json
import shutil
import time

import numpy as np
from joblib import Parallel, delayed

from benchmarks import cases
from benchmarks.jobs import fit_ensemble
from benchmarks.paper_figures import draw_figures
from benchmarks.support import OUT, parser, print_table, run_peer

FIRST_SEED = 4000  # the method was developed on lower ones
SAVED = OUT / "dimension"
PEERS = ("MLE", "TwoNN", "lPCA", "GPy's ARD")


def tables(cases, quick):
    """By name: the suite, the values, the true dim and the true kernel."""
    found = {}
    for seed in range(FIRST_SEED, FIRST_SEED + (1 if quick else 10)):
        suites = {"PAPER": [cases.PAPER]}
        if seed < FIRST_SEED + 5:
            suites |= {"DIMENSION": cases.DIMENSION, "KERNEL": cases.KERNEL}
            for name, (values, dim) in cases.awkward(seed).items():
                found[f"{name}_{seed}"] = "awkward", values, dim, None
        for suite, members in suites.items():
            for index, case in enumerate(members):
                entry = suite, cases.manifold(case, seed), case.dim, case.kernel
                found[f"{suite}{index}_{seed}"] = entry
    return dict(list(found.items())[1::4]) if quick else found


def our_answer(name, values):
    saved = SAVED / f"{name}.json"
    if not saved.exists():
        began = time.process_time()
        result, _ = fit_ensemble(values)
        saved.write_text(json.dumps(result | {"seconds": time.process_time() - began}))
    return json.loads(saved.read_text())


def peer_answers(entries):
    saved = OUT / "dimension_peers.npz"
    known = dict(np.load(saved)) if saved.exists() else {}
    missing = [name for name in entries if name not in known]
    for first in range(0, len(missing), 20):
        known |= run_peer("dimension", **{n: entries[n][1] for n in missing[first : first + 20]})
        np.savez(saved, **known)
    return known


def print_scores(entries, results, peers):
    rows = []
    for suite in "DIMENSION", "awkward", "KERNEL", "PAPER", "All":
        names = [name for name, entry in entries.items() if suite in (entry[0], "All")]
        if not names:
            continue
        truth = np.array([entries[name][2] for name in names])
        chances = np.array(
            [results[n]["dimension_posterior"].get(str(entries[n][2]), 0) for n in names]
        )
        answers = np.array([[results[n]["best"]["dim"], *peers[n]] for n in names])
        right = np.sum(answers == truth[:, None], axis=0)
        mean_log = np.mean(np.log(np.maximum(chances, 1e-300)))
        rows.append([suite, len(names), *right, np.sum(chances >= 0.05), f"{mean_log:.2f}"])
    header = [
        "Suite",
        "Tables",
        "Ours",
        *PEERS,
        "True dim has 5% or more",
        "Its mean log probability",
    ]
    print_table(header, rows)

    for name, (suite, _, dim, kernel) in entries.items():
        best = results[name]["best"]
        if best["dim"] != dim or (suite == "KERNEL" and best["kernel"] != kernel):
            print(f"Wrong: {name} gave {best['kernel']} at dim {best['dim']}")
    kernels = [results[n]["best"]["kernel"] == e[3] for n, e in entries.items() if e[0] == "KERNEL"]
    print(f"\nKERNEL: the true kernel {sum(kernels)} times in {len(kernels)}")
    seconds = [results[n]["seconds"] for n, e in entries.items() if e[1].shape == (200, 10)]
    print(
        f"CPU seconds a job on 200 x 10: median {np.median(seconds):.1f}, most {max(seconds):.1f}"
    )


def print_generations(results):
    pairs = []
    for result in results:
        cell = max((c for c in result["cells"] if c["generations"]), key=lambda c: c["probability"])
        pairs.append([[g["ess"], g["log_evidence"]] for g in cell["generations"]])
    ess, evidence = np.array(pairs).transpose(2, 1, 0)
    gain = evidence[1] - evidence[0]
    print(
        f"DIMENSION: median ESS {np.median(ess[0]):.2f} in the first generation and "
        f"{np.median(ess[1]):.2f} in the second. The evidence rose in {np.sum(gain > 0)} of "
        f"{len(gain)}, by a median of {np.median(gain):.1f} nats.\n"
    )


def run(quick=False, workers=1):
    SAVED.mkdir(exist_ok=True)
    entries = tables(cases, quick)
    answers = Parallel(workers)(delayed(our_answer)(name, e[1]) for name, e in entries.items())
    results = dict(zip(entries, answers, strict=True))
    print_scores(entries, results, peer_answers(entries))
    print_generations([results[name] for name in entries if entries[name][0] == "DIMENSION"])
    draw_figures(cases, FIRST_SEED)


def main():
    options = parser(__doc__)
    options.add_argument("--fresh", action="store_true", help="forget our saved answers")
    options.add_argument("--workers", type=int, default=2)
    given = options.parse_args()
    if given.fresh:
        shutil.rmtree(SAVED, ignore_errors=True)
    run(given.quick, given.workers)


if __name__ == "__main__":
    main()
