"""The result tables and their columns, and the folder that holds them. Private."""
