"""Several scenes: the files of a folder, or the rows of a CSV list. No cube is opened here."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.envi import DATA_ENDINGS
from pyg_hsi.io.formats.registry import PICTURE_ENDINGS, RASTER_ENDINGS, ROI_ENDINGS, VECTOR_ENDINGS
from pyg_hsi.io.marks import Kind, kind_of
from pyg_hsi.io.raster import reading
from pyg_hsi.io.text import check_size, read_text

MAX_LIST_BYTES = 2**24
MAX_LIST_ROWS = 250_000

# A line with more than spaces, separators and empty quotes. Spreadsheets save millions without.
_FILLED_LINE = re.compile(r'^(?:[^\S\n]|[,;|]|"")*+.+', re.MULTILINE)
_COLUMNS = {
    "scene": r"(scene|cube|image)s?([ _]?(path|file))?|path|file",
    "labels": r"(labels?|gt|ground[ _]?truth)([ _]?(path|file))?",
    "mask": r"masks?([ _]?(path|file))?",
    "name": r"name",
}
_PARTNER_ENDINGS = {"labels": r"[-_. ](gt|labels?|classes|truth|masks?)$", "mask": r"[-_. ]masks?$"}


class SceneEntry(NamedTuple):
    """Where one scene's files are. A public scene has its name in place of a path.

    Args:
        name: What the scene's outputs are named after.
        scene: The cube.
        labels: Its labels, if any.
        mask: A raster that is 0 at the pixels to leave out, if any.

    Example:
        >>> SceneEntry("north", Path("north.hdr"), Path("fields.gpkg")).labels.name
        'fields.gpkg'
    """

    name: str
    scene: Path | str
    labels: Path | str | None = None
    mask: Path | None = None


def scene_name(path: Path) -> str:
    """A file's name without its ending, or without both endings of ``x.img.hdr``."""
    stem = Path(path.stem)
    is_double = path.suffix.lower() == ".hdr" and stem.suffix.lower() in RASTER_ENDINGS
    return stem.stem if is_double else path.stem


def list_folder(folder: Path, maps: bool = False) -> list[SceneEntry]:
    """The folder's scenes or, with ``maps``, its maps. Pictures count only for want of others."""
    files = _files(folder, (*RASTER_ENDINGS, *PICTURE_ENDINGS))
    predicted = [path for path, kind in files.items() if kind is Kind.PREDICTION]
    found = (
        predicted
        if maps and predicted
        else [path for path, kind in files.items() if maps or kind is None] or list(files)
    )
    paths = [path for path in found if path.suffix.lower() not in PICTURE_ENDINGS] or found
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
    files = _files(folder, (*RASTER_ENDINGS, *PICTURE_ENDINGS, *VECTOR_ENDINGS, *ROI_ENDINGS))
    # Maps that a command wrote beside other files are its results, and no labels.
    for path in [path for path, kind in files.items() if kind is not Kind.PREDICTION] or files:
        exact[name := scene_name(path).casefold()].append(path)
        if re.search(_PARTNER_ENDINGS[role], name):
            loose[_owner(name)].append(path)
    partners = []
    for entry in entries:
        name, own = entry.name.casefold(), Path(entry.scene).resolve()
        found = [path for path in exact[name] if path.resolve() != own]
        if all(files[path] is Kind.MAP for path in found):  # a.tif may be the map of a_gt.png
            found += loose[name]
        if role == "labels":  # a_labels.png says more than a_mask.png, which could be either
            found = [path for path in found if "mask" not in path.stem[len(name) :]] or found
        found = [path for path in found if files[path] is not Kind.MAP] or found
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
        check_size(path, MAX_LIST_BYTES, "a list of scenes")
        rows = list(_rows(path, read_text(path)))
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


def _rows(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The filled cells of known columns by line number, under the first heading that fits."""
    lines = dict(islice(_filled_lines(text), MAX_LIST_ROWS + 1))
    if len(lines) > MAX_LIST_ROWS:
        raise InputError(f"{path} is over the limit of {MAX_LIST_ROWS:,} rows. Split it.")
    tables = []
    for separator in ",;\t|":
        rows = _cells(lines, separator)
        for _, row in islice(rows, 20):
            if "scene" in (keys := [_column(cell) if cell else None for cell in row]):
                tables.append((keys, rows))
                break
    if not tables:
        raise InputError(
            f"{path} has no column headed 'scene'. A list starts with a row "
            "such as: scene,labels,mask"
        )
    keys, rows = max(tables, key=lambda table: (sum(map(bool, table[0])), len(table[0])))
    if repeated := [key for key, count in Counter(keys).items() if key and count > 1]:
        raise InputError(f"{path} has two columns for the {repeated[0]}. Remove or rename one.")
    for line, row in rows:
        if any(row[len(keys) :]):
            raise InputError(
                f"Line {line} of {path} has more cells than the heading. Put quotes around a "
                "path that holds the separator."
            )
        yield line, {key: cell for key, cell in zip(keys, row) if key and cell}


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold something, each with its number."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    number, start = 1, 0
    for match in _FILLED_LINE.finditer(text):
        number += text.count("\n", start, start := match.start())
        yield number, match[0] + "\n"


def _cells(lines: dict[int, str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is no comment."""
    numbers = list(lines)
    reader = csv.reader(lines.values(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]) and not cells[0].startswith("#"):
            yield numbers[reader.line_num - 1], cells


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


def _files(folder: Path, endings: tuple[str, ...]) -> dict[Path, Kind | None]:
    """The visible files that could be inputs, each with its kind if it is an output of ours.

    An ENVI pair stands as its header.
    """
    with reading(folder, "a folder"):
        paths = [p for p in sorted(folder.iterdir()) if p.suffix.lower() in endings and p.is_file()]
    headers = {path.stem for path in paths if path.suffix.lower() == ".hdr"}
    return {
        path: kind
        for path in paths
        if not path.name.startswith(".")
        and path.name not in headers
        and not (path.stem in headers and path.suffix.lower() in DATA_ENDINGS)
        and (kind := kind_of(path)) in (None, Kind.PREDICTION, Kind.MAP, Kind.LABELS)
    }


def _distinct(source: Path, entries: list[SceneEntry]) -> list[SceneEntry]:
    seen: dict[str, SceneEntry] = {}
    for entry in entries:
        if (first := seen.setdefault(entry.name.casefold(), entry)) is not entry:
            raise InputError(
                f"In {source}, {first.scene} and {entry.scene} would both be called "
                f"{entry.name}. Remove one, or tell them apart in a CSV list's 'name' column."
            )
    return entries
