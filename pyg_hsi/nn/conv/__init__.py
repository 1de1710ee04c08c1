"""One MessagePassing layer per module."""
