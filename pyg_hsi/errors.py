"""The error that stands for a mistake the user can put right."""


class InputError(ValueError):
    """A file, array or setting cannot be used. The message names the cause and the remedy."""
