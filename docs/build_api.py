"""Write docs/api.md from the docstrings of the public names: python docs/build_api.py"""

import ast
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyg_hsi

PAGE = Path(__file__).with_name("api.md")
_PUBLIC_WITHOUT_DOCSTRING = ("forward", "__call__")


def build() -> str:
    """The whole page."""
    places = _public_names()
    exported = {id(value) for names in places.values() for value in names.values()}
    parts = [
        "# API reference",
        "Built from the docstrings by `python docs/build_api.py`. "
        "A name with a star can also be imported from `pyg_hsi` itself.",
        "\n".join(["| module | names |", "|---|---|", *itertools.starmap(_row, places.items())]),
    ]
    for module, names in places.items():
        parts.append(f"## {module}")
        for name, value in names.items():
            parts += [f"### {name}", *_entry(name, value, exported)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _public_names() -> dict[str, dict[str, Any]]:
    """The classes and functions that each package exports, and those that only the top does."""
    top = {name: getattr(pyg_hsi, name) for name in pyg_hsi.__all__}
    places = {
        module.__name__: {name: getattr(module, name) for name in module.__all__}
        for module in filter(inspect.ismodule, top.values())
    }
    api = importlib.import_module("pyg_hsi.api")
    places[api.__name__] = {
        name: value
        for name, value in inspect.getmembers(api, inspect.isfunction)
        if value.__module__ == api.__name__ and not name.startswith("_") and name not in top
    }
    below = set().union(*places.values())
    places = {"pyg_hsi": {name: top[name] for name in top if name not in below}, **places}
    return {
        module: {name: value for name, value in names.items() if callable(value)}
        for module, names in places.items()
    }


def _row(module: str, names: dict[str, Any]) -> str:
    stars = {name: r"\*" * (module != "pyg_hsi" and name in pyg_hsi.__all__) for name in names}
    links = (f"[`{name}`](#{name.lower()}){star}" for name, star in stars.items())
    return f"| `{module}` | {', '.join(links)} |"


def _entry(name: str, value: Any, exported: set[int]) -> Iterator[str]:
    if (
        not inspect.isclass(value)
        or inspect.isfunction(value.__init__)
        or hasattr(value, "_fields")
    ):
        call = textwrap.fill(_call(name, value), 100, subsequent_indent="    ")
        yield f"```text\n{call}\n```"
    yield _markdown(value.__doc__)
    if inspect.isclass(value):
        bases = [base for base in value.__mro__[1:] if base.__module__.startswith("pyg_hsi")]
        unlisted = list(itertools.takewhile(lambda base: id(base) not in exported, bases))
        members = {}
        for owner in [*reversed(unlisted), value]:
            members |= dict(_members(owner))
        if members:
            rows = (f"| `{call}` | {text} |" for call, text in members.values())
            yield "\n".join(["| member | |", "|---|---|", *rows])
        for base in bases[len(unlisted) :][:1]:
            yield f"It also has the members of [`{base.__name__}`](#{base.__name__.lower()})."


def _members(cls: type) -> Iterator[tuple[str, tuple[str, str]]]:
    """By name, how each field, property and documented method is written, and what it is."""
    (tree,) = ast.parse(inspect.getsource(cls)).body
    for field, after in itertools.pairwise(tree.body):
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
            yield field.target.id, (field.target.id, _cell(after.value.value))
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            name, text = node.name, ast.get_docstring(node)
            if name in _PUBLIC_WITHOUT_DOCSTRING or (text and not name.startswith("_")):
                member = getattr(cls, name)
                yield name, (_call(name, member) if callable(member) else name, _cell(text))


def _call(name: str, function: Any) -> str:
    """A signature with no annotations, whose text would depend on the libraries' versions."""
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _cell(docstring: str | None) -> str:
    return " ".join(_markdown(docstring).replace("\n- ", " ").split()).replace("|", r"\|")


def _markdown(docstring: str | None) -> str:
    """Turn Google-style sections, doctests, formulas and roles into Markdown."""
    text = re.sub(r":(?:class|func|meth|attr):", "", inspect.cleandoc(docstring or ""))
    text = re.sub(r":math:`([^`]*)`", r"$\1$", text).replace("``", "`")
    return "\n\n".join(map(_paragraph, text.split("\n\n")))


def _paragraph(text: str) -> str:
    head, _, rest = text.partition("\n")
    body = textwrap.dedent(rest)
    if head.startswith(".. math::"):
        formula = f"{head.removeprefix('.. math::')}\n{body}".strip()
        return f"```math\n{formula}\n```"
    if head.startswith(">>>") or head == "Example:":
        return f"```pycon\n{body if head == 'Example:' else text}\n```"
    if head in ("Args:", "Attributes:"):
        items = re.sub(r"^(\w+):", r"- `\1`:", body, flags=re.MULTILINE)
        return f"{head.replace('Args', 'Arguments')}\n\n{items.replace('    ', '  ')}"
    return f"{head} {body}" if head in ("Returns:", "Shapes:") else text


if __name__ == "__main__":
    PAGE.write_text(build(), "utf-8")
