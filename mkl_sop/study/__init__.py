"""Judging all features together: mass calibration, related ions, samples and blanks. Private.

The databases' share and the learned prior are estimated once for all input files of a command. Masses are
calibrated and ions are grouped within each run and polarity, and only for features with retention times.
"""
