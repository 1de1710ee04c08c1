"""Classifiers whose network sees the patch around each pixel."""
