"""Tasks that train and score classifiers."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.classification.calibration import fit_slope
from engplvm.classification.classifiers import CLASSIFIERS, ShiftedSvm
from engplvm.classification.committee import Fusion
from engplvm.classification.voters import Trained, Voter, calibrated
from engplvm.data import TrainingData
from engplvm.mcmc.held_out import Score
from engplvm.supervision.folds import FOLDS, Labelled
from engplvm.supervision.learners import Setting
from engplvm.supervision.nesting import KEPT, TRIALS, Nest, calibrating, set_aside
from engplvm.supervision.views import Source


@dataclass(frozen=True)
class Ballot:
    """A trained voter, and what it says of rows that it did not see."""

    voter: Voter
    opinions: Array  # [trials, validated rows, C]: log probabilities
    scores: Score


@dataclass(frozen=True)
class Fused:
    fusion: Fusion
    held_out: Array  # [validated rows, C]: log probabilities
    scores: Score
    confusion: Array


def train_voter(
    data: TrainingData, labelled: Labelled, source: Source, view: str, classifier: str, tune: bool
) -> Ballot:
    assert data.labels is not None
    learner, labels, classes = (
        CLASSIFIERS[classifier],
        data.labels[labelled.rows],
        len(data.classes),
    )
    seen, teaching = source.see(view, data.values, labelled), _teaching_rows(labelled, labels)
    points = seen.points
    if learner is ShiftedSvm:
        points = source.shifted_copies(seen.view, data.values, labelled.rows)

    def fit(rows: Array, setting: Setting, keep: bool = False) -> Trained:
        rows, method = rows[: learner.most_rows], learner.fit_to_keep if keep else learner.fit
        return Trained.fit(method, setting, points[rows], labels[rows], classes)

    nest = Nest(labelled, fit)
    chosen = nest.choose(
        learner.settings[: None if tune else 1],
        lambda trained, rows: trained.scores(seen.points[rows, None])[:, 0],
        lambda scores, rows: fit_slope(scores, labels[rows])[1],
    )
    scores = nest.answers(chosen, lambda trained, rows: trained.scores(seen.draws[rows]))
    slopes = [
        fit_slope(by_draw[rows].mean(axis=1), labels[rows])[0]
        for by_draw, rows in zip(scores, teaching, strict=True)
    ]
    opinions = np.array(list(map(calibrated, slopes, scores)), np.float32)
    kept = fit(np.arange(len(labels)), chosen[KEPT], keep=True)
    return Ballot(
        Voter(source.name, seen.view, kept, slopes[KEPT]),
        opinions,
        _score(set_aside(opinions, labelled.folds), data.labels[labelled.validated]),
    )


def fuse_voters(
    data: TrainingData, labelled: Labelled, rule: str, opinions: list[Array], weights: list[float]
) -> Fused:
    assert data.labels is not None
    labels, classes, fused = data.labels[labelled.validated], len(data.classes), []
    for trial, rows in enumerate(_teaching_rows(labelled, data.labels[labelled.rows])):
        heard = np.array([voter[trial] for voter in opinions], float)
        fusion = Fusion.fit(rule, heard[:, rows], labels[rows], np.array(weights))
        fused.append(fusion.log_probabilities(heard))
    held_out = set_aside(np.array(fused), labelled.folds)
    confusion = np.bincount(labels * classes + held_out.argmax(axis=1), minlength=classes**2)
    return Fused(fusion, held_out, _score(held_out, labels), confusion.reshape(classes, classes))


def _score(log_probabilities: Array, labels: Array) -> Score:
    return Score.of(np.exp(log_probabilities, dtype=float) + 1e-300, labels)


def _teaching_rows(labelled: Labelled, labels: Array) -> list[Array]:
    """For each trial, the validated rows that it may learn from, and whose class a fit has met."""
    folds, own, rows = labelled.folds, labels[: len(labelled.folds)], []
    for trial in TRIALS:
        if labelled.teachers is None:
            spread = np.bincount(np.unique((own * FOLDS + folds)[folds != trial]) // FOLDS)
            met = np.flatnonzero(spread > 1)
        else:
            met = labels[labelled.teachers]
        rows.append(np.flatnonzero(calibrating(labelled, trial) & np.isin(own, met)))
    return rows
