"""Execution of a plan: steps, sweeps and `expect` assertions."""
