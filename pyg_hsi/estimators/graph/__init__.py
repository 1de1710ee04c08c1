"""Classifiers whose network sees the graph of a whole scene."""
