"""The classifiers that ours is compared with, each on the raw columns."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def tuned_svm(train, labels):
    """Labels come from the SVM itself, and probabilities from the better of two calibrations."""
    grid = {"C": np.logspace(-1, 3, 5), "gamma": np.logspace(-2, 1, 7) / train.shape[1]}
    svm = GridSearchCV(SVC(), grid, cv=FOLDS).fit(train, labels).best_estimator_
    calibrated = GridSearchCV(
        CalibratedClassifierCV(svm, ensemble=False),
        {"method": ["sigmoid", "temperature"]},
        scoring="neg_log_loss",
        cv=FOLDS,
    )
    return svm, calibrated.fit(train, labels)


def forest(train, labels):
    fitted = RandomForestClassifier(500, random_state=0).fit(train, labels)
    return fitted, fitted


def logistic(train, labels):
    grid = {"C": np.logspace(-3, 4, 15)}
    search = GridSearchCV(LogisticRegression(max_iter=2000), grid, scoring="neg_log_loss", cv=FOLDS)
    search.fit(train, labels)
    return search, search


def tuned_forest(train, labels):
    """The size of its leaves is chosen by the out-of-bag log loss."""
    forests = [
        RandomForestClassifier(300, min_samples_leaf=leaf, oob_score=True, random_state=0).fit(
            train, labels
        )
        for leaf in (1, 3, 8)
    ]
    best = min(forests, key=lambda each: log_loss(labels, each.oob_decision_function_))
    return best, best


def boosting(train, labels):
    """Its depth and its number of trees are chosen by cross-validation."""

    def booster(depth, trees):
        options = {"learning_rate": 0.05, "subsample": 0.7, "min_samples_leaf": 5}
        return GradientBoostingClassifier(
            max_depth=depth, n_estimators=trees, random_state=0, **options
        )

    losses = np.zeros((2, 200))
    for kept, held in FOLDS.split(train, labels):
        for place, depth in enumerate((2, 4)):
            stages = booster(depth, 200).fit(train[kept], labels[kept])
            losses[place] += [
                -np.log(chances[np.arange(len(held)), labels[held]]).sum()
                for chances in stages.staged_predict_proba(train[held])
            ]
    place, stage = np.unravel_index(losses.argmin(), losses.shape)
    fitted = booster((2, 4)[place], stage + 1).fit(train, labels)
    return fitted, fitted


PEERS = {
    "tuned SVM": tuned_svm,
    "random forest": forest,
    "logistic": logistic,
    "tuned forest": tuned_forest,
    "boosting": boosting,
}


def encoder(train, categorical=()):
    """One-hot columns for the `categorical` ones, and the others filled and standardised."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_column_transformer((one_hot, list(categorical)), remainder=numbers).fit(train)


def classify(peer, train, labels, test, categorical=()):
    """The peer's labels [N] and probabilities [N, C] for the test rows."""
    prepare = encoder(train, categorical)
    labeller, scorer = PEERS[peer](prepare.transform(train), labels)
    test = prepare.transform(test)
    return labeller.predict(test), scorer.predict_proba(test)
