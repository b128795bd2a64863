"""Benchmarks: splits, comparisons and metrics. Private."""
