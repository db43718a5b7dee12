"""Fully Bayesian Gaussian-process classification by MCMC."""
