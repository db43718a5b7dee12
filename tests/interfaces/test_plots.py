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


def test_rows_with_no_values_are_left_out_and_numbers_colour_the_rest():
    latent, empty = np.arange(8.0).reshape(4, 2), np.array([False, True, False, False])
    figure = plots.embedding(latent, colour=[5, 6, 7, 8], title="dose", empty=empty)
    marks = figure.axes[0].collections[-1]
    assert marks.get_offsets().tolist() == latent[~empty].tolist()
    assert marks.get_array().tolist() == [5, 7, 8]
    assert ">dose<" in svg_of(figure)


def test_a_probability_is_drawn_only_where_something_was_compared():
    alone = {"best": {"dim": 2}, "dimension_posterior": {"2": 1}, "kernel_posterior": {"rbf": 1}}
    assert "probability" not in svg_of(plots.posterior(alone))
    profile = [{"dim": dim, "explained": dim / 4, "standard_error": 0.01} for dim in (1, 2)]
    compared = {"dimension_posterior": {"1": 0.3, "2": 0.7}, "dimension_profile": profile}
    figure = plots.posterior(alone | compared | {"main_dims": 1})
    dims, explained = figure.axes
    assert [bar.get_height() for bar in dims.patches] == [0.3, 0.7]
    assert explained.lines[0].get_ydata().tolist() == [0.25, 0.5]
    assert ">1 main<" in svg_of(figure)


def test_loadings_are_a_curve_only_where_the_columns_order_matters():
    names = [f"{850 + 2 * step} nm" for step in range(60)]
    smooth = np.c_[np.sin(np.linspace(0, 6, 60)), np.linspace(-1, 1, 60)]
    spectrum = dict(zip(names, smooth.tolist(), strict=True))
    figure = plots.loadings({"loadings": {"moisture": [0.9, 0.1]} | spectrum})
    curve = figure.axes[0].lines[1].get_xydata()
    np.testing.assert_allclose(curve, np.c_[850 + 2 * np.arange(60), smooth[:, 1]], rtol=1e-4)

    jumbled = dict(zip(names, np.random.default_rng(0).permutation(smooth).tolist(), strict=True))
    panel = plots.loadings({"loadings": jumbled}).axes[0]
    drawn = [jumbled[name.get_text()] for name in panel.get_yticklabels()]
    np.testing.assert_allclose(panel.images[0].get_array(), drawn, rtol=1e-4)
    plt.close("all")


def test_scores_stand_beside_their_baselines():
    errors = {"ensemble": {"rmse": 0.9}, "ridge": {"rmse": 2.5}}
    figure = plots.scores({"regression": {"cross_validation": errors, "curved_share": 0.6}})
    assert [bar.get_width() for bar in figure.axes[0].patches] == [0.9, 2.5]
    assert "60% of the weight" in svg_of(figure)
