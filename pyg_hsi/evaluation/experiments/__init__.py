"""Repeated experiments: runs, resuming and tables."""
