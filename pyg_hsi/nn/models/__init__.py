"""One network per module, composed from the layers."""
