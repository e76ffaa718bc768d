"""Analyses of a `FiniteModel`, shared by the discrete-time and continuous-time solvers."""
