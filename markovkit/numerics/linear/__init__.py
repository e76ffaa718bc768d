"""Subtraction-free direct and iterative solvers for the linear systems of a Markov chain."""
