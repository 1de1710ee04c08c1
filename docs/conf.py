"""Build the manual: sphinx-build -W docs build/html"""

import inspect
import shutil
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType

from pygments.lexers import TextLexer

import pyg_hsi

project = "pyg_hsi"
release = metadata.version("pyg-hsi")
html_theme = "furo"
html_show_copyright = False
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # the stored outputs are shown; the tests run the notebooks

autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_typehints = "description"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
add_module_names = False
python_use_unqualified_type_names = True

DOCS = Path(__file__).parent


def fresh_folder(name: str) -> Path:
    shutil.rmtree(DOCS / name, ignore_errors=True)
    (DOCS / name).mkdir()
    return DOCS / name


def exports(module: ModuleType) -> dict[str, object]:
    """What ``__all__`` lists, or else the public names that the module defines."""
    own = (n for n, v in vars(module).items() if n[0] != "_" and inspect.getmodule(v) is module)
    return {name: getattr(module, name) for name in getattr(module, "__all__", own)}


def entry(name: str, value: object) -> str:
    """A class shows the members that it inherits from our classes, but not from a library's."""
    if inspect.isfunction(value):
        return f".. autofunction:: {name}\n"
    if not inspect.isclass(value):
        return f".. py:data:: {name}\n   :type: {type(value).__name__}\n"
    foreign = [base.__name__ for base in value.__mro__ if not base.__module__.startswith("pyg_hsi")]
    return f".. autoclass:: {name}\n   :members:\n   :inherited-members: {', '.join(foreign)}\n"


def write_reference() -> None:
    """A page for each package, of what it exports. A name is described where it is nearest home."""
    folder, described = fresh_folder("reference"), []
    exported = [getattr(pyg_hsi, name) for name in pyg_hsi.__all__]
    for module in [*filter(inspect.ismodule, exported), pyg_hsi, import_module("pyg_hsi.api")]:
        title = module.__name__
        parts = [f"{title}\n{'=' * len(title)}\n", f".. automodule:: {title}\n"]
        for name, value in exports(module).items():
            if not inspect.ismodule(value) and not any(value is one for one in described):
                described.append(value)
                parts.append(entry(name, value))
        (folder / f"{title}.rst").write_text("\n".join(parts), "utf-8")


def copy_tutorials() -> None:
    """Sphinx reads only what lies in this folder."""
    folder = fresh_folder("tutorials")
    for notebook in DOCS.parent.glob("tutorials/*.ipynb"):
        text = notebook.read_text("utf-8").replace("](../docs/", "](../")
        (folder / notebook.name).write_text(text, "utf-8")


def link_to_copies(app, page: str, source: list[str]) -> None:
    source[0] = source[0].replace("../tutorials/", "tutorials/")


def skip_added(app, what: str, name: str, value: object, skip: bool, options) -> bool | None:
    """Leave out the methods that scikit-learn and Matplotlib add to their subclasses."""
    return (
        True if inspect.isfunction(value) and not value.__module__.startswith("pyg_hsi") else None
    )


def setup(app) -> None:
    write_reference()
    copy_tutorials()
    app.connect("source-read", link_to_copies)
    app.connect("autodoc-skip-member", skip_added)
    app.add_lexer("csv", TextLexer)
