"""Readers of spectra: one module for each format, and what they share."""
