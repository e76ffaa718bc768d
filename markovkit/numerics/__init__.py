"""Numerical routines on arrays, with no knowledge of state labels, options or scenarios."""
