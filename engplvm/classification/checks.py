"""What a classifier needs of its labels."""

import numpy as np

from engplvm.data import TrainingData
from engplvm.errors import InputError
from engplvm.specs.classification import ClassificationSpec

MOST_CLASSES = 200
_FEW_CLASSES = 20


def check_labels(spec: ClassificationSpec, data: TrainingData) -> None:
    if data.labels is None:
        if spec.classifier or spec.fusion != "stacking":
            raise InputError('"classifier" and "fusion" need a "label" column to learn from.')
        return
    label = f'The label "{spec.label}"' if spec.label else "The label"
    labels = data.labels[(data.labels >= 0) & data.values.has_values()]
    classes = np.unique(labels)
    if len(classes) < 2:
        held = f'only one class, "{data.classes[classes[0]]}",' if len(classes) else "no class"
        raise InputError(
            f"{label} has {held} in the rows that hold values. A classifier needs two or more."
        )
    if len(data.classes) > MOST_CLASSES or len(classes) > max(_FEW_CLASSES, len(labels) / 2):
        raise InputError(
            f"{label} has {len(data.classes)} classes in {len(labels)} rows, so it looks like an "
            f"id or a measurement. A classifier takes up to {MOST_CLASSES} classes, with two rows "
            "each on average."
        )
