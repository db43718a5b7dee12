"""GPflow and TensorFlow, imported with their start-up chatter kept off the terminal."""

from typing import Any

from engplvm.gplvm.quiet import quiet_tensorflow

__all__ = ["Tensor", "gpflow", "tf", "tfp"]

Tensor = Any

with quiet_tensorflow():
    import gpflow
    import tensorflow as tf
    import tensorflow_probability as tfp

    tf.config.list_physical_devices()  # the search for devices chatters too
