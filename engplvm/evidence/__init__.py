"""Estimators of a cell's evidence, p(Y | kernel, dim)."""
