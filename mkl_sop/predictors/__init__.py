"""What a model has learned: fingerprints, fragmentation and the formula prior. Private."""
