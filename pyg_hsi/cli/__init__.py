"""The pyg-hsi command: argument parsing and printing."""
