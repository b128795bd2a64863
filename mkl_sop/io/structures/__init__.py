"""Readers of structures: tables, SD files and suspect lists."""
