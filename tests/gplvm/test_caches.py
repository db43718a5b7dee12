import os
import shutil
import subprocess
import sys
from pathlib import Path

import engplvm

PROGRAM = """
import numpy as np
from engplvm.mcmc.diagnostics import load_arviz
from engplvm.numerics.fast_exp import exp_in_place
print(exp_in_place(np.zeros(1))[0], load_arviz().__name__)
"""


COUNT_COMPILES = """
import sys
import numpy as np
from engplvm.numerics.fast_exp import _exp_each
print(flush=True)
sys.stdin.read()
_exp_each(np.zeros(1))
print(len(_exp_each.stats.cache_misses))
"""


def test_of_two_processes_that_need_a_loop_at_once_one_compiles_it(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", COUNT_COMPILES]
    both = [subprocess.Popen(command, env=environment, **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.close()
    assert sorted(int(process.stdout.read()) for process in both) == [0, 1]
    assert not any(process.wait() for process in both)


def test_numba_and_arviz_work_where_neither_the_package_nor_home_can_be_written(tmp_path):
    """A file stands where each folder would be made, since no permission stops root."""
    package = tmp_path / "install" / "engplvm"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(engplvm.__file__).parent, package, ignore=skipped)
    for module in [*package.rglob("__init__.py")]:
        (module.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"HOME": tmp_path / "home", "TMPDIR": tmp_path, "PYTHONPATH": package.parent}
    ran = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert ran.stdout == "1.0 arviz\n", ran.stderr
    cache = tmp_path / f"engplvm-cache-{os.geteuid()}"
    assert list(cache.rglob("*_exp_each*.nbc")) and cache.stat().st_mode & 0o077 == 0


COMPILE_ASIDE = """
import multiprocessing
from engplvm.gplvm import preload
preload.compile_aside()
print(len(multiprocessing.active_children()))
"""


def test_only_the_first_job_after_installing_starts_a_process_to_compile(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", COMPILE_ASIDE]
    assert [int(subprocess.check_output(command, env=environment)) for _ in range(2)] == [1, 0]
