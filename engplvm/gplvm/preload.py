"""TensorFlow's import, made as cheap as it can be in a process that only runs tasks."""

import gc
import importlib
import os
from contextlib import suppress

from engplvm.gplvm.quiet import quiet_tensorflow


def configure_tensorflow() -> None:
    """It changes settings of the whole process, so it is not for a user's own."""
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # or it takes all the memory of every GPU
    # Or it loads Keras 3, with Matplotlib, beside the Keras 2 that GPflow uses.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"


def import_members() -> None:
    configure_tensorflow()
    gc.disable()  # an import makes much to walk and little to free
    # On a broken install, the tasks will name the cause.
    with suppress(Exception), quiet_tensorflow():
        import check_shapes

        check_shapes.set_enable_check_shapes(False)  # GPflow would parse a spec for each function
        importlib.import_module("engplvm.gplvm.member")
    gc.freeze()
    gc.enable()
