"""Transition counts, fit results and posterior distributions."""
