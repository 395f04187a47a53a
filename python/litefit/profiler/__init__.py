"""Measures what ops cost in a real back end, and writes a target file."""
