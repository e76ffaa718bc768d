"""Finite Markov models, their validation, state selection and reward structures."""
