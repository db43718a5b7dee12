"""A numeric target from the rows: regressors, their weights, and calibrated intervals."""
