"""The classifiers that ours is compared with, each on the raw columns."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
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


PEERS = {"tuned SVM": tuned_svm, "random forest": forest, "logistic": logistic}


def classify(peer, train, labels, test):
    """The peer's labels [N] and probabilities [N, C] for the test rows."""
    prepare = make_pipeline(SimpleImputer(), StandardScaler()).fit(train)
    labeller, scorer = PEERS[peer](prepare.transform(train), labels)
    test = prepare.transform(test)
    return labeller.predict(test), scorer.predict_proba(test)
