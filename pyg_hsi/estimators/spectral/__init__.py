"""Classic models of single spectra."""
