"""Ranking each feature alone, in worker processes. Private."""
