"""The whole-scene model: features diffused over one graph of all pixels."""
