"""What the figures share."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

_NAME_WIDTH = 30

literal_text: Any = plt.rc_context({"text.parse_math": False})


def panels(count: int, size: tuple[float, float] = (3.8, 3), **shared: Any) -> tuple[Figure, Any]:
    figure, grid = plt.subplots(
        1, count, figsize=(size[0] * count, size[1]), layout="constrained", squeeze=False, **shared
    )
    for panel in grid[0]:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, grid[0]


def wrapped(name: str) -> str:
    return textwrap.fill(name, _NAME_WIDTH)
