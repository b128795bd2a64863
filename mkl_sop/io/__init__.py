"""The reading layer: one module a format, over shared text and table helpers. Private."""
