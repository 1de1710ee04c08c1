"""The manual's Python runs, and its links lead somewhere."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("tutorials/*.ipynb"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name(path):
    return path.relative_to(ROOT).as_posix()


def python_blocks(page):
    """Each block, moved down to its own line so that a traceback points into the page."""
    text = page.read_text("utf-8")
    blocks = (block for block in FENCE.finditer(text) if block[1] == "python")
    return ["\n" * text.count("\n", 0, block.start(2)) + block[2] for block in blocks]


def cells(notebook):
    return json.loads(notebook.read_text("utf-8"))["cells"]


def prose(page):
    if page.suffix == ".md":
        return FENCE.sub("", page.read_text("utf-8"))
    texts = ("".join(cell["source"]) for cell in cells(page) if cell["cell_type"] == "markdown")
    return FENCE.sub("", "\n".join(texts))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=name)
def test_the_python_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in python_blocks(page):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=name)
def test_relative_links_resolve(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=name)
def test_a_tutorial_is_stored_small_with_its_pictures_and_no_warnings(notebook):
    outputs = [output for cell in cells(notebook) for output in cell.get("outputs", [])]
    pictures = sum("image/png" in output.get("data", {}) for output in outputs)
    assert pictures
    assert not [one for one in outputs if "traceback" in one or one.get("name") == "stderr"]
    assert notebook.stat().st_size < 30_000 + 80_000 * pictures
