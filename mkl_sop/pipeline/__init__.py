"""Training, identification and benchmarking. Private."""
