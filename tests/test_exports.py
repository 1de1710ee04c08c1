"""Released names stay where they were, and all that is exported is documented."""

import ast
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import pyg_hsi

RELEASED = Path(__file__).with_name("released_names.txt").read_text("utf-8").splitlines()[1:]
NO_EXAMPLE_YET = "InputError", "Classifier", "Clusterer", "Prediction"


def exports():
    """Each exported class and function, by its full name."""
    top = [getattr(pyg_hsi, name) for name in pyg_hsi.__all__]
    values = [getattr(one, name) for one in filter(inspect.ismodule, top) for name in one.__all__]
    kept = (one for one in top + values if inspect.isclass(one) or inspect.isfunction(one))
    return {f"{one.__module__}.{one.__name__}": one for one in kept}


def arguments(value):
    """Those that a function, or a constructor written in this package, takes by name."""
    function = value.__init__ if inspect.isclass(value) else value
    file = inspect.unwrap(function).__code__.co_filename if inspect.isfunction(function) else ""
    if not file.startswith(pyg_hsi.__path__[0]):
        return []  # a dataclass or a named tuple describes its fields where it declares them
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.name != "self" and "VAR" not in one.kind.name]


def is_declared(owner, name):
    """Whether instances of a class get an attribute that the class itself lacks."""
    return any(name in inspect.get_annotations(base) for base in getattr(owner, "__mro__", ()))


def check_released(line):
    name, bracket, rest = line.partition("(")
    owner, _, last = name.rpartition(".")
    if not bracket and is_declared(resolve_name(owner), last):
        return
    value = getattr(resolve_name(owner), last)
    if not bracket:
        return
    released = ast.parse(f"def released({rest}: ...").body[0].args
    signature = inspect.signature(value)
    self = ["self"] if "self" in signature.parameters else []
    positional = self + [one.arg for one in released.args]
    assert list(signature.parameters)[: len(positional)] == positional
    keywords = dict.fromkeys(one.arg for one in released.kwonlyargs)
    signature.bind(*positional, **keywords)
    needed = {one.arg: None for one, d in zip(released.kwonlyargs, released.kw_defaults) if not d}
    signature.bind(*positional[: len(positional) - len(released.defaults)], **needed)


def test_every_released_name_is_where_it_was_and_takes_its_arguments():
    broken = {}
    for line in RELEASED:
        try:
            check_released(line)
        except (AssertionError, AttributeError, ImportError, TypeError) as error:
            broken[line] = error
    assert not broken, "\n".join(f"{line}: {error}" for line, error in broken.items())


@pytest.mark.parametrize("name", exports())
def test_an_export_describes_its_arguments_and_has_an_example(name):
    value = exports()[name]
    text = inspect.cleandoc(value.__doc__ or "")
    described = re.findall(r"\w+", " ".join(re.findall(r"^ {4}([\w, *]+):", text, re.MULTILINE)))
    assert [one for one in arguments(value) if one not in described] == []
    assert ">>> " in text or value.__name__ in NO_EXAMPLE_YET
