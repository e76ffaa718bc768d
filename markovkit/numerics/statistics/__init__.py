"""Transition counts, hypothesis tests and order selection."""
