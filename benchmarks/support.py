"""What the benchmarks share: their options, inputs, peers and tables."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.public_tables import table_path

ROOT = Path(__file__).parent.parent
INPUTS, OUT = ROOT / "benchmarks" / "inputs", ROOT / "benchmarks" / "out"
PEER_PYTHON = Path(os.environ.get("ENGPLVM_PEER_PYTHON", ROOT / ".venv-peers" / "bin" / "python"))
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"),
    "1",
)


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--inputs", type=Path, default=INPUTS, help="the folder whose data/ holds public tables"
    )
    options.add_argument("--quick", action="store_true", help="a short run, to check the set-up")
    OUT.mkdir(exist_ok=True)
    return options


def load_table(inputs: Path, name: str):
    """The features [N, D] and the labels, as text, of a public table."""
    frame = pd.read_csv(table_path(inputs, name), dtype={"label": str})
    return frame.drop(columns="label").to_numpy(float), frame["label"].to_numpy(str)


def run_peer(script: str, python: Path = PEER_PYTHON, **arrays) -> dict[str, np.ndarray]:
    """Run `benchmarks/peers/SCRIPT.py IN.npz OUT.npz` on one thread, and return what it saved."""
    with tempfile.TemporaryDirectory() as folder:
        given, saved = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(given, **arrays)
        command = [python, ROOT / "benchmarks" / "peers" / f"{script}.py", given, saved]
        subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
        return dict(np.load(saved))


def peak_megabytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) // 1000


def print_table(header, rows):
    """As Markdown, ready for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
