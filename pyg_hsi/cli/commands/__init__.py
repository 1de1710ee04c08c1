"""A module for each command: its ``SUMMARY``, ``EXAMPLE``, ``add_arguments`` and ``run``."""
