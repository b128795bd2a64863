"""Errors, limits, files and progress: what every layer needs. Private."""
