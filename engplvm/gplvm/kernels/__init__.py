"""Kernels, one family a file. `kernel_names.BASE_KERNELS` registers them."""

import functools
import pkgutil

from engplvm.gplvm.kernel_names import BASE_KERNELS, parse_name
from engplvm.gplvm.kernels.base import Kernel
from engplvm.gplvm.kernels.combined import Combined
from engplvm.gplvm.kernels.radial import squared_distances

__all__ = ["Kernel", "kernel_named", "squared_distances"]


@functools.cache
def kernel_named(name: str) -> Kernel:
    def combine(parts: list[Kernel], is_sum: bool) -> Kernel:
        return functools.reduce(lambda first, second: Combined(first, second, is_sum), parts)

    terms = [[pkgutil.resolve_name(BASE_KERNELS[f])() for f in term] for term in parse_name(name)]
    return combine([combine(factors, is_sum=False) for factors in terms], is_sum=True)
