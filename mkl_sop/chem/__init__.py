"""Formulas, adducts, structures and fingerprints. Private."""
