"""Stationary, transient, reachability and spectral analyses of a transition matrix."""
