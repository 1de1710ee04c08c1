"""Run notebooks and store their outputs compactly: python docs/build_tutorials.py NOTEBOOK..."""

import base64
import io
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image


def refresh(path: Path) -> None:
    """Warnings are printed and not stored, since they name paths on this machine."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute()
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                print(output.text, file=sys.stderr)
                cell.outputs.remove(output)
            elif "image/png" in output.get("data", {}):
                output.data["image/png"] = _with_palette(output.data["image/png"])
    nbformat.write(notebook, path)


def _with_palette(encoded: str) -> str:
    image = Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")
    out = io.BytesIO()
    image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(out, "png", optimize=True)
    return base64.b64encode(out.getvalue()).decode()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
