"""Several scenes: the files of a folder, or the rows of a CSV list. No cube is opened here."""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pyg_hsi.errors import InputError
from pyg_hsi.io.folders import is_companion, is_cube_folder
from pyg_hsi.io.formats.envi import DATA_ENDINGS
from pyg_hsi.io.formats.registry import (
    PICTURE_ENDINGS,
    RASTER_ENDINGS,
    ROI_ENDINGS,
    VECTOR_ENDINGS,
    is_zarr,
)
from pyg_hsi.io.marks import Kind, kind_of
from pyg_hsi.io.raster import reading
from pyg_hsi.io.tables import COORDINATES, POINT_HEADINGS, TABLE_ENDINGS, heading_key, read_table

logger = logging.getLogger(__name__)

MAX_LIST_BYTES = 2**24
MAX_LIST_ROWS = 250_000

_RARE_ENDINGS = (*TABLE_ENDINGS, ".xml")
FEATURE_ENDINGS = (*VECTOR_ENDINGS, *_RARE_ENDINGS)

_PATH = "s?(path|file|filename|filepath)?"
_COLUMNS = {
    "scene": f"(hyperspectral|hsi)?(scene|cube|image|img|hsi){_PATH}",
    "file": f"path|file(name|path)?|(scene|cube|image|img)name|(input|data|raster|hdr){_PATH}",
    "labels": (
        "(label|gt|groundtruth|truth|annotation|anno?|target|seg|segmentation|roi)"
        f"(mask|map|image|img)?{_PATH}"
    ),
    "mask": f"mask(image|img)?{_PATH}",
    "class": "class(name|id|code|label)?|category",
    "name": "name",
}
_PARTNER_ENDINGS = {
    "labels": r"[-_. ](gt|labels?|classes|truth|masks?|rois?|points)$",
    "mask": r"[-_. ]masks?$",
    "objects": r"[-_. ](objects?|ids?)$",
}


@dataclass(frozen=True)
class ImageClass:
    """The class of a whole image, or "" for none. As a path, it is the list that gives it."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)


class SceneEntry(NamedTuple):
    """Where one scene's files are. A public scene has its name in place of a path.

    Args:
        name: What the scene's outputs are named after.
        scene: The cube.
        labels: Its labels, if any: a file, or the class of the whole image.
        mask: A raster that is 0 at the pixels to leave out, if any.

    Example:
        >>> SceneEntry("north", Path("north.hdr"), Path("fields.gpkg")).labels.name
        'fields.gpkg'
    """

    name: str
    scene: Path | str
    labels: Path | str | ImageClass | None = None
    mask: Path | None = None


def scene_name(path: Path) -> str:
    """A file's name without its ending, or without both endings of ``x.img.hdr``."""
    if path.is_dir():
        return path.resolve().name.removesuffix(".zarr")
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
    if not maps:
        paths = [path for path in paths if not is_companion(path)]
        folders = (one for one in sorted(folder.iterdir()) if one.is_dir())
        # Beside files, a subfolder is more likely to hold their labels than a scene's bands.
        paths += filter(is_zarr if paths else is_cube_folder, folders)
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
    files = _files(folder, (*RASTER_ENDINGS, *PICTURE_ENDINGS, *FEATURE_ENDINGS, *ROI_ENDINGS))
    # Maps that a command wrote beside other files are its results, and no labels.
    for path in [path for path, kind in files.items() if kind is not Kind.PREDICTION] or files:
        exact[name := scene_name(path).casefold()].append(path)
        if re.search(_PARTNER_ENDINGS[role], name):
            loose[_owner(name, role)].append(path)
    partners = []
    for entry in entries:
        name, own = entry.name.casefold(), Path(entry.scene).resolve()
        found = [path for path in exact[name] if path.resolve() != own]
        # a.tif may be the map of a_gt.png, and a.xml the metadata of a.hdr.
        if all(files[p] is Kind.MAP or p.suffix.lower() in _RARE_ENDINGS for p in found):
            found += loose[name]
        if role == "labels":  # a_labels.png says more than a_mask.png, which could be either
            found = [path for path in found if "mask" not in path.stem[len(name) :]] or found
        found = [path for path in found if files[path] is not Kind.MAP] or found
        found = [path for path in found if path.suffix.lower() not in _RARE_ENDINGS] or found
        if len(found) != 1:
            held = f"both {found[0].name} and {found[1].name}" if found else "no file"
            raise InputError(
                f"{folder} has {held} for the {role} of {entry.name}. Give each scene one file "
                "of its own name there, or pair them in a CSV list."
            )
        partners.append(found[0])
    return partners


def read_list(path: Path, field: str | None = None) -> list[SceneEntry]:
    """The rows of a CSV list, whose paths start from the list's own folder.

    Its column ``class``, or else the one that ``field`` names, labels whole images.
    """
    roles = _COLUMNS | ({"field": re.escape(heading_key(field))} if field else {})
    table = read_table(path, roles, "scene,labels,mask", MAX_LIST_BYTES, MAX_LIST_ROWS)
    if not (source := next((r for r in ("scene", "file", "name") if r in table.roles), None)):
        raise InputError(f"{path} has no column headed 'scene'. Add one with each scene's file.")
    blank = [""] * len(table.rows)
    labels, masks, names = (
        table.texts(role) if role in table.roles and role != source else blank
        for role in ("labels", "mask", "name")
    )
    # A column headed "label" holds files in some lists, and classes in others.
    are_files = any(
        re.search(r"\.[a-zA-Z]\w*$", t) or _path(path, t).is_file() for t in set(labels)
    )
    column = next((role for role in ("field", "class", "labels") if role in table.roles), None)
    classes = table.texts(column) if column and not are_files else blank
    entries, has_classes = [], any(classes)
    rows = zip(table.lines, table.texts(source), labels, masks, names, classes)
    for line, scene, its_labels, mask, name, its_class in rows:
        if not scene:
            raise InputError(f"Line {line} of {path} names no scene. Fill it in or delete the row.")
        if re.search(r"[/\\\x00-\x1f]|^\.", name):
            raise InputError(
                f"Line {line} of {path} has the name {name!r}, which cannot name a file."
            )
        file = _path(path, its_labels) if its_labels else None
        given = ImageClass(path, its_class) if has_classes else file
        entries.append(
            SceneEntry(name, _path(path, scene), given, _path(path, mask) if mask else None)
        )
    if not entries:
        raise InputError(f"{path} lists no scenes. Add a row for each.")
    return _distinct(path, _named(entries))


def match_list(
    entries: list[SceneEntry], path: Path, field: str | None
) -> list[Path | str | ImageClass] | None:
    """Each scene's labels from a list that names the scenes; None if the table is of points."""
    roles = read_table(path, _COLUMNS | COORDINATES, POINT_HEADINGS).roles
    if len(roles.keys() & COORDINATES) > 1 or not roles.keys() & {"scene", "file", "name"}:
        return None
    rows = read_list(path, field)
    by_file = {Path(row.scene).resolve(): row.labels for row in rows}
    by_name = {row.name.casefold(): row.labels for row in rows}
    found = [
        by_file.get(Path(e.scene).resolve()) or by_name.get(e.name.casefold()) for e in entries
    ]
    missing = [entry.name for entry, labels in zip(entries, found) if labels is None]
    if missing and not (any(found) and isinstance(rows[0].labels, ImageClass)):
        raise InputError(
            f"{path} has no class or labels for {missing[0]}. Give it a row with a 'class' column."
        )
    if missing:
        logger.info("%s has no row for %d scenes, such as %s.", path, len(missing), missing[0])
    return [labels or ImageClass(path, "") for labels in found]


def _path(table: Path, text: str) -> Path:
    return table.parent / Path(text.replace("\\", "/")).expanduser()


def _owner(name: str, role: str = "labels") -> str:
    return re.sub(_PARTNER_ENDINGS[role], "", name)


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
        and (kind := kind_of(path)) in (None, Kind.PREDICTION, Kind.MAP, Kind.LABELS, Kind.POINTS)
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
