"""Whether a table's noise is Gaussian, as the evidence takes it to be."""

import numpy as np
from scipy.special import betaln

from engplvm.gplvm.cells import Cells
from engplvm.gplvm.placing import means_at
from engplvm.gplvm.sheet import Sheet

_FREEDOMS = np.array([[3.0], [6.0], [20.0]])


def tail_misfit(sheet: Sheet, cells: Cells) -> float:
    """The nats that a Student-t gains over a Gaussian, on the noise of the sheet's first rows."""
    exact, means = cells.exact, means_at(sheet.mapping, sheet.latents[: len(cells)])
    squares = np.where(exact, cells.low - means, 0) ** 2
    squares = (squares * exact.sum(axis=0) / (squares.sum(axis=0) + 1e-300))[exact]
    widths = _FREEDOMS - 2  # which give a variance of 1
    heavy = -(_FREEDOMS + 1) / 2 * np.log1p(squares / widths)
    heavy -= betaln(0.5, _FREEDOMS / 2) + 0.5 * np.log(widths)
    return float(np.max(np.sum(heavy + 0.5 * (squares + np.log(2 * np.pi)), axis=1)))
