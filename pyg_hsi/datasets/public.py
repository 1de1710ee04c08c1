"""Open a public scene and its labels."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene, blank_scene
from pyg_hsi.datasets.catalogue import DATASETS, DataFile
from pyg_hsi.datasets.files import locate, search
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.labels.names import LabelOptions
from pyg_hsi.io.labels.read import read_label_files
from pyg_hsi.io.raster import Raster, Wanted

_OTHER_NAMES = {
    "paviau": "pavia_university",
    "paviac": "pavia_centre",
    "paviacenter": "pavia_centre",
}


@dataclass(frozen=True)
class PublicScene:
    """A registry name, and the user's own folder of its files if they gave one."""

    name: str
    folder: Path | None = None

    def open(self, wanted: Wanted) -> Raster:
        dataset = DATASETS[self.name]
        raster = open_raster(self._locate(dataset.cube), wanted)
        bands = raster.cube.shape[2]
        others = range(dataset.spectral_bands or bands, bands)
        return replace(raster, bad_bands=[*raster.bad_bands, *others])

    def labels(self, scene: Scene | None, zero_is_class: bool) -> Labels:
        """All its labels, training and test together, under the published names."""
        dataset = DATASETS[self.name]
        names = {0: "Background"} | dataset.class_names
        paths = [self._locate(file) for file in dataset.labels]
        if scene is None and dataset.spectral_bands:
            raster = self.open(Wanted())  # its labels are on a finer grid than its cube
            scene = blank_scene(raster.cube.shape, georeference=raster.georeference)
        # Each file is read alone, since classes go by their order and not by its spelling of them.
        each = [read_label_files([path], [scene], LabelOptions())[0] for path in paths]
        codes = np.maximum.reduce([np.asarray(one) * one.labelled for one in each])
        labels = Labels.from_codes(codes, zero_is_class=zero_is_class, names=names)
        if unknown := set(labels.classes.codes) - set(names):
            raise InputError(
                f"{paths[0]} holds the code {min(unknown)}, which {self.name} does not have. "
                "Give its path in place of the name to use it as it is."
            )
        return labels.where(scene.valid) if scene else labels

    def files(self) -> list[Path]:
        """Those of its files that are on disk now. Nothing is downloaded or checked."""
        dataset = DATASETS[self.name]
        return [path for f in (dataset.cube, *dataset.labels) if (path := search(f, self.folder))]

    def _locate(self, file: DataFile) -> Path:
        return locate(DATASETS[self.name], file, self.folder)


def find_public(source: str | os.PathLike[str]) -> PublicScene | None:
    """The public scene that ``source`` names, or whose provider's files that folder holds.

    A file of that name comes first. So does a folder, unless spelled just as in the registry.
    """
    path = Path(source)
    if path.is_dir():
        held = [name for name in DATASETS if _is_home(path, name)]
        if len(held) == 1:
            return PublicScene(held[0], path)
    if path.is_file() or (path.is_dir() and source not in DATASETS):
        return None
    spelled = {_letters(name): name for name in DATASETS} | _OTHER_NAMES
    name = spelled.get(_letters(str(source)))
    return PublicScene(name) if name else None


def _is_home(folder: Path, name: str) -> bool:
    """Whether a folder is the provider's own, or is named after a scene whose files it holds."""
    dataset = DATASETS[name]
    if dataset.provider:
        return (folder / dataset.cube.name).is_file()
    files = (dataset.cube, *dataset.labels)
    return folder.name == name and all((folder / file.name).is_file() for file in files)


def _letters(name: str) -> str:
    return re.sub("[-_ ]", "", name.lower())
