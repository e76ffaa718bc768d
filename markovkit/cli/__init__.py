"""The command-line interface."""

from markovkit.cli.main import main

__all__ = ["main"]
