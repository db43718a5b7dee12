"""Extremely randomised trees as flat arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from engplvm.arrays import Array
from engplvm.matrix import Matrix
from engplvm.supervision.learners import unchecked

# The many fits that are only scored get fewer trees, and longer steps of boosting.
SCORED_TREES, KEPT_TREES = 14, 80
SCORED_STEP, KEPT_STEP = 0.25, 0.08

_BOOSTED_LEAF = 5
_SORTED_SHARE, _SORTED_ROWS = 0.7, 3000  # at most, for a tree that seeks the best thresholds
_MOST_LEAVES = 2000  # of a tree, roughly
_MOST_COMPARISONS = 5_000_000  # rows × axes tried × trees, past which a forest has fewer trees


@dataclass(frozen=True)
class Forest:
    roots: Array  # [trees]
    children: Array  # [nodes, 2]
    axes: Array  # [nodes], below 0 at a leaf
    thresholds: Array  # [nodes]
    leaves: Matrix  # [nodes, outputs]: the classes' shares or the target's mean

    @classmethod
    def grow(cls, points: Array, truth: Array, trees: int, tried: float, leaf: int) -> "Forest":
        """Whole numbers in `truth` are classes. A split tries the share `tried` of the axes."""
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        kind = ExtraTreeClassifier if truth.dtype.kind == "i" else ExtraTreeRegressor
        points, axes = np.asfortranarray(points, np.float32), _axes_tried(points, tried)
        leaf = max(leaf, len(points) // _MOST_LEAVES // 2)
        trees = min(trees, max(SCORED_TREES, _MOST_COMPARISONS // (len(points) * axes)))
        tree = kind(max_features=axes, min_samples_leaf=leaf, random_state=np.random.RandomState(0))
        return cls._of([_grown(tree, points, truth) for _ in range(trees)], 1.0)

    @classmethod
    def boost(cls, points: Array, centred: Array, trees: int, reach: float, depth: int) -> "Forest":
        """Each tree fits what the others left of `centred` [N, outputs]. Steps sum to `reach`.

        Trees with random thresholds, which suit a smooth effect, take turns with trees that seek
        the best ones among some of the rows, which suit a step.
        """
        from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

        points, left, grown = np.ascontiguousarray(points, np.float32), centred.copy(), []
        rng = np.random.RandomState(0)
        shared = {"max_depth": depth, "min_samples_leaf": _BOOSTED_LEAF, "random_state": rng}
        smooth = ExtraTreeRegressor(max_features=_axes_tried(points, 1.0), **shared)
        sharp = DecisionTreeRegressor(max_features=_axes_tried(points, 1.0) // 3 + 1, **shared)
        for turn in range(trees):
            some = rng.random(len(points)) < min(_SORTED_SHARE, _SORTED_ROWS / len(points))
            seeks = turn % 2 and some.any()
            grown.append(
                _grown(sharp, points[some], left[some]) if seeks else _grown(smooth, points, left)
            )
            left -= reach / trees * grown[-1].predict(points).reshape(left.shape)
        return cls._of(grown, reach)

    @classmethod
    def _of(cls, grown: list[Any], factor: float) -> "Forest":
        sizes = [each.node_count for each in grown]
        roots = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.c_[each.children_left, each.children_right] for each in grown])
        leaves = np.vstack(
            [e.value.reshape(e.node_count, -1) * (e.feature < 0)[:, None] for e in grown]
        )
        return cls(
            roots,
            (children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
            np.concatenate([each.feature for each in grown]).astype(np.int16),
            np.concatenate([each.threshold for each in grown]),
            Matrix(csr_array(factor * leaves, dtype=np.float32)),
        )

    def predict(self, points: Array) -> Array:
        """[P, outputs]: the mean of the leaves that each point reaches."""
        trees = len(self.roots)
        nodes, owners = np.tile(self.roots, len(points)), np.repeat(np.arange(len(points)), trees)
        moving = np.flatnonzero(self.axes[nodes] >= 0)
        while len(moving):
            at = nodes[moving]
            right = points[owners[moving], self.axes[at]] > self.thresholds[at]
            nodes[moving] = at = self.children[at, right.astype(int)]
            moving = moving[self.axes[at] >= 0]
        return self.leaves[nodes].reshape(len(points), trees, -1).mean(axis=1)


def _axes_tried(points: Array, share: float) -> int:
    return int(np.clip(np.ceil(share * points.shape[1]), 1, 30))


def _grown(tree: Any, points: Array, truth: Array) -> Any:
    """One at a time, since a stock forest spends most of a small fit on its own set-up."""
    with unchecked():
        return tree.fit(points, truth, check_input=False).tree_
