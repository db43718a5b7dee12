"""GPflow and TensorFlow, imported with their start-up chatter kept off the terminal."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

__all__ = ["Tensor", "gpflow", "tf", "tfp"]

Tensor = Any


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Some of it is written from C++ before any log level applies, so stderr itself is shut."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


with _quietly():
    import gpflow
    import tensorflow as tf
    import tensorflow_probability as tfp

    tf.config.list_physical_devices()  # the search for devices chatters too
