"""Candidate stores. Private."""
