"""What a process that only runs tasks imports and compiles, made as cheap as it can be."""

import gc
import importlib
import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from engplvm.gplvm.quiet import quiet_tensorflow

_MEMBERS = "engplvm.gplvm.member"


@contextmanager
def _importing() -> Iterator[None]:
    gc.disable()  # an import makes much to walk and little to free
    with suppress(Exception):  # on a broken install, the tasks will name the cause
        yield
    gc.freeze()
    gc.enable()


def import_tasks() -> None:
    """All that an ensemble's tasks need, but for TensorFlow."""
    with _importing():
        importlib.import_module("engplvm.ensemble.plan")
        import numpy as np

        from engplvm.numerics.fast_exp import exp_in_place

        exp_in_place(np.zeros(1))  # Numba sets itself up at its first call


def import_members() -> None:
    _import_gpflow()
    with _importing():
        importlib.import_module(_MEMBERS)
        load_member_loops()  # once, for all the workers that are forked from here


def load_member_loops() -> None:
    """By training on a tiny table. Numba compiles the loops that are not yet in its cache."""
    import numpy as np

    from engplvm.gplvm.optimiser import optimise
    from engplvm.gplvm.starts import starting_fit

    values = np.random.default_rng(0).normal(size=(8, 3))
    optimise(values, starting_fit(values, values[:, :2].copy(), "rbf", 4), 14, hold=2)


def compile_aside() -> None:
    """In the first job after installing, let a fork compile while this process imports."""
    with suppress(Exception):
        from engplvm.numerics.fast_exp import cache_was_empty

        if cache_was_empty():
            multiprocessing.get_context("fork").Process(target=_compile, daemon=True).start()


def _compile() -> None:
    # Whoever reads its parent's pipes must see their end when the parent dies.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    with suppress(Exception):
        load_member_loops()


def import_members_when_needed() -> None:
    """So that tasks which need no TensorFlow do not wait for it."""
    sys.meta_path.insert(0, _BeforeMembers)


class _BeforeMembers:
    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name == _MEMBERS:
            _import_gpflow()


def _import_gpflow() -> None:
    """It changes settings of the whole process, so it is not for a user's own."""
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # or it takes all the memory of every GPU
    # Or it loads Keras 3, with Matplotlib, beside the Keras 2 that GPflow uses.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    with _importing(), quiet_tensorflow():
        import check_shapes

        check_shapes.set_enable_check_shapes(False)  # GPflow would parse a spec for each function
        importlib.import_module("gpflow")
