"""A feature as a query, its possible ions, and the candidates that fit them. Private."""
