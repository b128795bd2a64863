"""Kernel weights and MP-IOKR, on arrays alone. Private."""
