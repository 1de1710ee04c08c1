"""Read an estimator's settings from text, by the types in its signature."""

import ast
import inspect
import pkgutil
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from pyg_hsi.errors import InputError
from pyg_hsi.signatures import parameters_of

_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None, "null": None}
_NAMES: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a name",
    types.NoneType: "none",
}


def split_list(text: str) -> list[str]:
    """Split at the commas that stand outside brackets.

    Example:
        >>> split_list("1, (2,3),4")
        ['1', '(2,3)', '4']
    """
    return [part.strip() for part in re.split(r",(?![^(\[]*[)\]])", text) if part.strip()]


def split_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """Turn ``KEY=VALUE`` texts into a dictionary."""
    settings = {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        if not (key and value):
            raise InputError(f"Cannot understand the setting {pair!r}. Write it as KEY=VALUE.")
        settings[key.replace("-", "_")] = value
    return settings


def parameters(cls: type) -> dict[str, inspect.Parameter]:
    """The arguments that ``cls`` takes by name."""
    kinds = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    try:
        found: Mapping[str, inspect.Parameter] = inspect.signature(cls, eval_str=True).parameters
    except NameError:  # an annotation names what is imported for type checkers only
        found = parameters_of(cls)
    return {key: one for key, one in found.items() if one.kind in kinds}


def parse_setting(parameter: inspect.Parameter, text: str) -> object:
    """The value that ``text`` stands for, if the parameter's type allows it."""
    hint = parameter.annotation
    if hint is parameter.empty or isinstance(hint, str):
        hint = Any
    if any(_parts(one)[0] is Callable for one in _parts(hint)[1]) and ":" in text:
        return import_class(text)
    value = _literal(text)
    for reading in value, (value,), text:
        if _fits(reading, hint):
            return reading
    if hint is bool and value in (0, 1):
        return bool(value)
    raise InputError(f"{parameter.name} must be {_expected(hint)}; got {text!r}.")


def import_class(target: str) -> type:
    """Import ``my_package:MyModel``."""
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {target}: {error}. Write module:Class, for a module that is "
            "installed or lies in the current folder."
        ) from error


def _literal(text: str) -> object:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        value = ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError:
        return text
    return tuple(value) if isinstance(value, list) else value


def _parts(hint: object) -> tuple[Any, tuple[Any, ...]]:
    """A type's origin and arguments, as ``tuple`` and ``(int, int)``, through any alias."""
    while isinstance(hint, typing.TypeAliasType):
        hint = hint.__value__
    return typing.get_origin(hint) or hint, typing.get_args(hint)


def _fits(value: object, hint: object) -> bool:
    origin, arguments = _parts(hint)
    if origin is typing.Union:
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin in (tuple, list, Sequence):
        if not isinstance(value, tuple):
            return False
        if origin is not tuple or not arguments or ... in arguments:
            arguments = (arguments or (Any,))[:1] * len(value)
        return len(value) == len(arguments) and all(map(_fits, value, arguments))
    return (
        origin is Any
        or isinstance(hint, typing.ForwardRef)
        or type(value) is origin
        or (origin is float and type(value) is int)
    )


def _expected(hint: object) -> str:
    origin, arguments = _parts(hint)
    if origin is typing.Union:
        return " or ".join(dict.fromkeys(map(_expected, arguments)))
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if origin in (tuple, list, Sequence):
        fixed = origin is tuple and arguments and ... not in arguments
        return f"{f'{len(arguments)} ' if fixed else ''}values separated by commas"
    return _NAMES.get(origin, "an object, given from Python")
