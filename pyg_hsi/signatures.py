"""Look up the arguments of a user's class or function."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """The parameters by name, also if their types are imported for type checkers only."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
