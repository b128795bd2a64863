"""Spectra, features and the formulas of their peaks. Private."""
