import io

import matplotlib.pyplot as plt
import numpy as np

from engplvm import plots

NAMES = [r"$\oops$", "from $5 to $10", r"$x^{$"]


def svg_of(figure):
    file = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    plt.close(figure)
    return file.getvalue()


def test_names_are_never_read_as_tex():
    result = {"axes": [{"columns": [{"name": name, "share": 0.3} for name in NAMES]}]}
    for figure in [plots.axes(result), plots.embedding(np.eye(3), labels=NAMES)]:
        svg = svg_of(figure)
        assert all(f">{name}<" in svg for name in NAMES)


def test_the_legend_sorts_numbers_and_ends_with_unlabelled_rows():
    figure = plots.embedding(np.eye(4), labels=[10, None, 2, np.nan])
    assert [text.get_text() for text in figure.legends[0].texts] == ["2", "10", "(no label)"]
    assert [len(marks.get_offsets()) for marks in figure.axes[0].collections[1::2]] == [1, 1, 2]
    plt.close(figure)
