"""Between NumPy and TensorFlow: functions with hand-written gradients, and parameters' values."""

from collections.abc import Callable, Sequence

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.member.framework import Tensor, gpflow, tf, tfp

# From arrays to arrays, with a function that pulls a gradient of each output back to each input.
Differentiable = Callable[..., tuple[Sequence[Array], Callable[..., Sequence[Array | float]]]]


def apply(function: Differentiable, inputs: Sequence[Tensor], shapes: Sequence[Tensor]) -> list:
    """The outputs, which have these shapes, as tensors with first derivatives, eager or traced."""
    latest: list = [
        None
    ]  # the backward pass can reuse the forward one, unless another came between

    def forward(*arrays: Array) -> list[Array]:
        outputs, pull = function(*arrays)
        latest[0] = [array.copy() for array in arrays], pull
        return [np.asarray(output) for output in outputs]

    def backward(*given: Array) -> list[Array]:
        arrays, (before, pull) = given[: len(inputs)], latest[0]
        if not all(map(np.array_equal, arrays, before)):
            _, pull = function(*arrays)
        pulled = pull(*given[len(inputs) :])
        return [np.zeros(array.shape) + part for array, part in zip(arrays, pulled, strict=True)]

    def run(python: Callable, tensors: Sequence[Tensor], shapes: Sequence[Tensor]) -> list:
        results = tf.nest.flatten(tf.numpy_function(python, tensors, [tf.float64] * len(shapes)))
        return list(map(tf.reshape, results, shapes))

    @tf.custom_gradient
    def operation(*tensors: Tensor) -> Tensor:
        def gradient(*upstream: Tensor) -> list:
            return run(backward, [*tensors, *upstream], [*map(tf.shape, tensors)])

        return run(forward, tensors, shapes), gradient

    return tf.nest.flatten(operation(*(tf.convert_to_tensor(x, tf.float64) for x in inputs)))


def lower_bound(parameter: gpflow.Parameter) -> float | None:
    """Of a parameter whose transform is one of GPflow's positive ones. Any other gives None."""
    shift, curve = _split_transform(parameter)
    return shift if curve in (tfp.bijectors.Softplus, tfp.bijectors.Exp) else None


# A transform takes 1 ms to run, which adds up beside a small fit. So the usual one runs in NumPy.


def read(parameter: gpflow.Parameter) -> Array:
    shift, curve = _split_transform(parameter)
    if curve is tfp.bijectors.Softplus:
        return shift + np.logaddexp(0, parameter.unconstrained_variable.numpy())
    is_plain = curve is tfp.bijectors.Identity and not shift
    return (parameter.unconstrained_variable if is_plain else parameter).numpy()


def write(parameter: gpflow.Parameter, value: Array) -> None:
    shift, curve = _split_transform(parameter)
    variable = parameter.unconstrained_variable
    value = value.reshape(variable.shape)
    if curve is tfp.bijectors.Identity:
        variable.assign(value - shift, read_value=False)
    elif curve is tfp.bijectors.Softplus and value.min() > shift:
        variable.assign(value - shift + np.log(-np.expm1(shift - value)), read_value=False)
    else:
        parameter.assign(value)


def _split_transform(parameter: gpflow.Parameter) -> tuple[float, type | None]:
    """A shift, and the class of the transform before it if that has no settings of its own."""
    transform, shift = parameter.transform, 0.0
    if isinstance(transform, tfp.bijectors.Chain) and len(transform.bijectors) == 2:
        last, first = transform.bijectors
        if isinstance(last, tfp.bijectors.Shift) and np.ndim(last.shift) == 0:
            transform, shift = first, float(last.shift)
    if isinstance(transform, tfp.bijectors.Softplus):
        is_usual = transform.low is None and transform.hinge_softness is None
        return shift, tfp.bijectors.Softplus if is_usual else None
    return shift, type(transform)
