"""A random forest as flat arrays."""

import numpy as np

from engplvm.arrays import Array
from engplvm.runtime.records import Record

_TREES = 64


def fit(points: Array, labels: Array) -> Record:
    from sklearn.ensemble import ExtraTreesClassifier

    fitted = ExtraTreesClassifier(_TREES, max_features=0.4, random_state=0).fit(points, labels)
    trees = [estimator.tree_ for estimator in fitted.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in trees])
    return {
        "classes": len(fitted.classes_),
        "roots": roots,
        "children": (children + np.repeat(roots, sizes)[:, None]).astype(np.int32),
        "axes": np.concatenate([tree.feature for tree in trees]).astype(np.int16),  # < 0: a leaf
        "thresholds": np.concatenate([tree.threshold for tree in trees]),
        "votes": np.concatenate([tree.value[:, 0].argmax(1) for tree in trees]).astype(np.int16),
    }


def score(forest: Record, points: Array) -> Array:
    nodes = np.tile(forest["roots"], len(points))
    owners = np.repeat(np.arange(len(points)), len(forest["roots"]))
    moving = np.flatnonzero(forest["axes"][nodes] >= 0)
    while len(moving):
        at = nodes[moving]
        right = points[owners[moving], forest["axes"][at]] > forest["thresholds"][at]
        nodes[moving] = forest["children"][at, right.astype(int)]
        moving = moving[forest["axes"][nodes[moving]] >= 0]
    classes = forest["classes"]
    votes = np.bincount(owners * classes + forest["votes"][nodes], minlength=len(points) * classes)
    return np.log(votes.reshape(-1, classes) / len(forest["roots"]) + 0.02)
