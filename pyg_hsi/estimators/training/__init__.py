"""The training loop, checkpoints, devices and ranks."""
