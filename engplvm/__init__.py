"""Ensembles of Bayesian GPLVMs."""
