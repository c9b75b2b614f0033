"""The commands: options in, results out."""

from crashsev.cli.app import main

__all__ = ["main"]
