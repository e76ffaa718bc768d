"""Parsing and validation of scenarios, from YAML or Python values to an execution plan."""
