"""Tasks that train and score classifiers."""

import numpy as np

from engplvm.arrays import Array
from engplvm.classification.calibration import judge_scores
from engplvm.classification.committee import Fusion
from engplvm.classification.nesting import FOLDS, cross_fit, set_aside, teaching_rows
from engplvm.classification.views import view_of
from engplvm.classification.voters import Trained, Voter, viewed
from engplvm.data import TrainingData
from engplvm.gplvm.starts import principal_scores
from engplvm.prediction.members import latents_of, open_member
from engplvm.prediction.units import Units
from engplvm.runtime.records import Record

_VALIDATED_ROWS = 1500
_TRAINING_ROWS = 5000
_ROWS_A_RARE_CLASS = 10


def choose_labelled(data: TrainingData, seed: int) -> Record:
    """The rows to train on, of which the first have folds.

    Folds are drawn without looking at the classes, and repeats of a row share one.
    """
    assert data.labels is not None
    usable = np.flatnonzero((data.labels >= 0) & data.values.has_values())
    rows = np.random.default_rng(seed).permutation(usable)
    groups: dict[bytes, int] = {}
    keys = np.nan_to_num(data.values[rows[:_VALIDATED_ROWS]], nan=np.inf) + 0
    folds = np.array([groups.setdefault(key.tobytes(), len(groups)) % FOLDS for key in keys])
    labels, wanted = data.labels[rows], np.arange(len(rows)) < _TRAINING_ROWS
    for label in np.unique(labels):
        wanted[np.flatnonzero(labels == label)[:_ROWS_A_RARE_CLASS]] = True
    shares = np.bincount(labels, minlength=len(data.classes)) / len(labels)
    return {"rows": rows[wanted], "folds": folds, "class_shares": shares}


def train_voter(
    data: TrainingData,
    labelled: Record,
    units: Record,
    name: str,
    member: Record,
    view: str,
    classifier: str,
    tune: bool,
) -> Record:
    assert data.labels is not None
    rows, folds, classes = labelled["rows"], labelled["folds"], len(data.classes)
    opened, labels, count = open_member(member), data.labels[rows], len(folds)
    latents = latents_of(opened, Units.from_record(units).to_model(data.values[rows]))
    matrix = view_of(opened, view)
    points, draws = viewed(latents.mean, matrix), viewed(latents.draws[:count], matrix)
    nested = cross_fit(classifier, points[:count], draws, labels[:count], folds, classes, tune)
    trained = Trained.fit(classifier, nested.setting, points, labels, classes)
    return {
        "voter": Voter(name, matrix, trained, nested.slope),
        "opinions": nested.opinions,
        "scores": judge_scores(set_aside(nested.opinions, folds), labels[:count]),
    }


def score_logistic(data: TrainingData, labelled: Record, units: Record, tune: bool) -> Record:
    """The baseline: logistic regression on the standardised columns, with gaps at their means."""
    assert data.labels is not None
    in_units, folds = Units.from_record(units), labelled["folds"]
    rows = labelled["rows"][: len(folds)]
    values = np.nan_to_num(in_units.to_model(data.values[rows]) / in_units.spread)
    # A wide table is turned to fit in fewer columns, which an L2 penalty does not notice.
    points = principal_scores(values, min(values.shape)) / np.sqrt(values.shape[1])
    labels = data.labels[rows]
    nested = cross_fit("logistic", points, points[:, None], labels, folds, len(data.classes), tune)
    return {"scores": judge_scores(set_aside(nested.opinions, folds), labels)}


def fuse_voters(
    data: TrainingData, labelled: Record, rule: str, opinions: list[Array], weights: list[float]
) -> Record:
    assert data.labels is not None
    folds, fused = labelled["folds"], []
    labels = data.labels[labelled["rows"][: len(folds)]]
    for trial in range(FOLDS + 1):
        heard = np.array([voter[trial] for voter in opinions], float)
        rows = teaching_rows(labels, folds, trial)
        fusion = Fusion.fit(rule, heard[:, rows], labels[rows], np.array(weights))
        fused.append(fusion.log_probabilities(heard))
    held_out, classes = set_aside(np.array(fused), folds), len(data.classes)
    confusion = np.bincount(labels * classes + held_out.argmax(axis=1), minlength=classes**2)
    return {
        "fusion": fusion,
        "scores": judge_scores(held_out, labels),
        "confusion": confusion.reshape(classes, classes).tolist(),
        "held_out": held_out,
    }
