"""Array types. Shapes use N rows, D columns, Q dims, M inducing points and C channels."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
