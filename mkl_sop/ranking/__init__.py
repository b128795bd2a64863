"""The score's terms, the ranking of structures and formulas, and the confidence. Private."""
