"""Several scenes: the files of a folder, or the rows of a CSV list. No cube is opened here."""

import csv
import io
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.envi import DATA_ENDINGS
from pyg_hsi.io.formats.registry import PICTURE_ENDINGS, RASTER_ENDINGS, ROI_ENDINGS, VECTOR_ENDINGS
from pyg_hsi.io.raster import reading
from pyg_hsi.io.text import read_text

MAX_LIST_BYTES = 2**24

_COLUMNS = {
    "scene": r"(scene|cube|image)s?([ _]?(path|file))?|path|file",
    "labels": r"(labels?|gt|ground[ _]?truth)([ _]?(path|file))?",
    "mask": r"masks?([ _]?(path|file))?",
    "name": r"name",
}
_PARTNER_ENDINGS = {"labels": r"[-_. ](gt|labels?|classes|truth|masks?)$", "mask": r"[-_. ]masks?$"}


class SceneEntry(NamedTuple):
    """Where one scene's files are. A public scene has its name in place of a path."""

    name: str
    scene: Path | str
    labels: Path | str | None = None
    mask: Path | None = None


def scene_name(path: Path) -> str:
    """A file's name without its ending, or without both endings of ``x.img.hdr``."""
    stem = Path(path.stem)
    is_double = path.suffix.lower() == ".hdr" and stem.suffix.lower() in RASTER_ENDINGS
    return stem.stem if is_double else path.stem


def list_folder(folder: Path) -> list[SceneEntry]:
    """The folder's scenes. Pictures count only where there is nothing else."""
    paths = _files(folder, RASTER_ENDINGS) or _files(folder, PICTURE_ENDINGS)
    if not paths:
        raise InputError(
            f"The folder {folder} holds no file that ends in {', '.join(RASTER_ENDINGS)}."
        )
    entries = [SceneEntry(scene_name(path), path) for path in paths]
    names = {entry.name.casefold() for entry in entries}
    # Beside x.mat, x_gt.mat is its labels and no scene.
    partners = {name for name in names if _owner(name) != name and _owner(name) in names}
    return _distinct(folder, [entry for entry in entries if entry.name.casefold() not in partners])


def match_folder(entries: list[SceneEntry], folder: Path, role: str) -> list[Path]:
    """For each scene, the folder's file of the same name, which may end in ``_gt`` or the like."""
    exact, loose = defaultdict(list), defaultdict(list)
    for path in _files(folder, (*RASTER_ENDINGS, *PICTURE_ENDINGS, *VECTOR_ENDINGS, *ROI_ENDINGS)):
        exact[name := scene_name(path).casefold()].append(path)
        if re.search(_PARTNER_ENDINGS[role], name):
            loose[_owner(name)].append(path)
    partners = []
    for entry in entries:
        name, own = entry.name.casefold(), Path(entry.scene).resolve()
        found = [path for path in exact[name] if path.resolve() != own]
        found = found or loose[name]
        if len(found) > 1:  # a_labels.png says more than a_mask.png, which could be either
            found = [path for path in found if "mask" not in path.stem[len(name) :]] or found
        if len(found) != 1:
            held = f"both {found[0].name} and {found[1].name}" if found else "no file"
            raise InputError(
                f"{folder} has {held} for the {role} of {entry.name}. Give each scene one file "
                "of its own name there, or pair them in a CSV list."
            )
        partners.append(found[0])
    return partners


def read_list(path: Path) -> list[SceneEntry]:
    """The rows of a CSV list, whose paths start from the list's own folder."""
    with reading(path, "a CSV list"):
        if path.stat().st_size > MAX_LIST_BYTES:
            raise InputError(
                f"{path} is over the limit of {MAX_LIST_BYTES:,} bytes for a list of scenes."
            )
        rows = _rows(path, read_text(path))
    entries = []
    for line, row in rows:
        if "scene" not in row:
            raise InputError(f"Line {line} of {path} names no scene. Fill it in or delete the row.")
        files = {
            key: path.parent / Path(text.replace("\\", "/")).expanduser()
            for key, text in row.items()
            if key != "name"
        }
        name = row.get("name", "")
        if re.search(r"[/\\\x00-\x1f]|^\.", name):
            raise InputError(
                f"Line {line} of {path} has the name {name!r}, which cannot name a file."
            )
        entries.append(SceneEntry(name, files["scene"], files.get("labels"), files.get("mask")))
    if not entries:
        raise InputError(f"{path} lists no scenes. Add a row for each.")
    return _distinct(path, _named(entries))


def _rows(path: Path, text: str) -> list[tuple[int, dict[str, str]]]:
    """The filled cells of known columns by line number, under the first heading that fits."""
    tables = []
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        lines = [(n, row) for n, row in lines if any(row) and not row[0].startswith("#")]
        for at, (_, row) in enumerate(lines[:20]):
            if "scene" in (keys := [_column(cell) for cell in row]):
                tables.append((keys, lines[at + 1 :]))
                break
    if not tables:
        raise InputError(
            f"{path} has no column headed 'scene'. A list starts with a row "
            "such as: scene,labels,mask"
        )
    keys, lines = max(tables, key=lambda table: (sum(map(bool, table[0])), len(table[0])))
    if repeated := [key for key, count in Counter(keys).items() if key and count > 1]:
        raise InputError(f"{path} has two columns for the {repeated[0]}. Remove or rename one.")
    for line, row in lines:
        if any(row[len(keys) :]):
            raise InputError(
                f"Line {line} of {path} has more cells than the heading. Put quotes around a "
                "path that holds the separator."
            )
    return [(n, {key: cell for key, cell in zip(keys, row) if key and cell}) for n, row in lines]


def _owner(name: str) -> str:
    return re.sub(_PARTNER_ENDINGS["labels"], "", name)


def _column(heading: str) -> str | None:
    return next((k for k, names in _COLUMNS.items() if re.fullmatch(names, heading.lower())), None)


def _named(entries: list[SceneEntry]) -> list[SceneEntry]:
    """Name scenes by their files, and by their folders too where the files share a name."""
    paths = [Path(entry.scene) for entry in entries]
    uses = Counter(map(scene_name, paths))
    return [
        entry._replace(name=entry.name or f"{path.parent.name}_" * (uses[name] > 1) + name)
        for entry, path, name in zip(entries, paths, map(scene_name, paths))
    ]


def _files(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """The visible files with these endings, an ENVI pair standing as its header."""
    with reading(folder, "a folder"):
        paths = [p for p in sorted(folder.iterdir()) if p.suffix.lower() in endings and p.is_file()]
    headers = {path.stem for path in paths if path.suffix.lower() == ".hdr"}
    return [
        path
        for path in paths
        if not path.name.startswith(".")
        and path.name not in headers
        and not (path.stem in headers and path.suffix.lower() in DATA_ENDINGS)
    ]


def _distinct(source: Path, entries: list[SceneEntry]) -> list[SceneEntry]:
    seen: dict[str, SceneEntry] = {}
    for entry in entries:
        if (first := seen.setdefault(entry.name.casefold(), entry)) is not entry:
            raise InputError(
                f"In {source}, {first.scene} and {entry.scene} would both be called "
                f"{entry.name}. Remove one, or tell them apart in a CSV list's 'name' column."
            )
    return entries
