"""Judging all features together: mass calibration, related ions, samples and blanks. Private."""
