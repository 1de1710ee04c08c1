"""The files that a job writes, and the checks that come before its long work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.evaluation.files import make_folder
from pyg_hsi.io.atomic import check_writable
from pyg_hsi.io.maps.rasters import MAP_ENDINGS, map_files
from pyg_hsi.plot.checks import picture_format
from pyg_hsi.workflows.source import Source


@dataclass(frozen=True)
class Outputs:
    """Where results go. For several scenes, ``map`` and ``confidence`` are folders.

    Each scene then gets a file of its own name there, which ends in ``format``.
    """

    map: str | Path | None = None
    confidence: str | Path | None = None
    save: str | Path | None = None
    report: str | Path | None = None
    plot: str | Path | None = None
    confusion: str | Path | None = None
    tsne: str | Path | None = None
    format: str | None = None

    def rasters(self, source: Source, name: str) -> tuple[Path | None, Path | None]:
        """The map's file and the confidence's, for the scene called ``name``."""
        within = f"{name}.{self.format or 'tif'}" if source.several else ""
        first, second = (Path(one, within) if one else None for one in (self.map, self.confidence))
        return first, second

    def refuse(self, job: str, *names: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"{job} has no {name} output. Leave it out of Outputs.")

    @contextmanager
    def checked(self, source: Source, *more_inputs: str | Path) -> Iterator[None]:
        """Refuse at once what could not be written. A folder made in vain is removed again."""
        inputs = [*source.files(), *map(Path, more_inputs)]
        folders = [Path(one) for one in (self.map, self.confidence) if one and source.several]
        new = [folder for folder in folders if ranks()[0] == 0 and not folder.exists()]
        try:
            # Only rank 0 writes, so only it looks; the others learn the outcome.
            list(shared_map(lambda _: self._check(source, folders, inputs), [None]))
            yield
        except BaseException:
            for folder in new:
                with suppress(OSError):
                    folder.rmdir()
            raise

    def _check(self, source: Source, folders: list[Path], inputs: list[Path]) -> None:
        if self.format and not source.several:
            raise InputError("--format is for several scenes. One map goes by its file's ending.")
        for folder in folders:
            if folder.suffix.lower() in MAP_ENDINGS and not folder.is_dir():
                raise InputError(f"{source.scene} is several scenes: give a folder, not {folder}.")
            make_folder(folder)
        pictures = [Path(one) for one in (self.plot, self.confusion, self.tsne) if one]
        for picture in pictures:
            picture_format(picture)
        files = [*pictures, *(Path(one) for one in (self.save, self.report) if one)]
        for entry in source.entries:
            for raster in filter(None, self.rasters(source, entry.name)):
                check_writable(raster)
                files += map_files(raster)
        check_outputs(files, inputs)


def check_outputs(files: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, or another output, or cannot be written."""
    protected = {_identity(path) for path in inputs if path.exists()}
    taken = set()
    for file in files:
        if (identity := _identity(file)) in protected:
            raise InputError(f"{file} is an input, and is never replaced. Choose another name.")
        if identity in taken:
            raise InputError(f"Two outputs would both be written to {file}. Name them apart.")
        if file.exists() and not (file.is_file() or file.is_dir()):
            raise InputError(f"{file} is a device or a pipe. Give the name of an ordinary file.")
        taken.add(identity)
        check_writable(file)


def _identity(path: Path) -> object:
    """The same for all names of one file, links included."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
