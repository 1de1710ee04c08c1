"""A reader for each sensor's product, on top of its container."""
