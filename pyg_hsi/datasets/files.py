"""Find a public scene's files on this machine, and download those that are open to all."""

import logging
import os
from pathlib import Path

from pyg_hsi.datasets.catalogue import BUNDLED, DataFile, Dataset
from pyg_hsi.errors import InputError
from pyg_hsi.progress import is_shown

logger = logging.getLogger(__name__)

_TIMEOUT_S = 30


def data_folder() -> Path:
    """Where public scenes are kept: ``PYG_HSI_DATA`` if that is set, or else the user's cache.

    Example:
        >>> fetched_by_hand = data_folder() / "KSC.mat"
    """
    if chosen := os.environ.get("PYG_HSI_DATA"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("pyg_hsi"))


def search(file: DataFile, folder: Path | None) -> Path | None:
    """The file in ``folder``, or up to three folders down, as providers' archives unpack."""
    if file == BUNDLED:
        return Path(__file__).with_name(file.name)
    folder = folder or data_folder()
    found = (path for depth in range(4) for path in sorted(folder.glob("*/" * depth + file.name)))
    return next(found, None)


def locate(dataset: Dataset, file: DataFile, folder: Path | None = None) -> Path:
    """The path of one of a scene's files, which is downloaded first if need be."""
    path = search(file, folder)
    if path and not file.sha256:
        return path
    folder = folder or data_folder()
    if path is None and not file.urls:
        raise InputError(
            f"{dataset.title} comes with its provider's conditions, so it is not downloaded. Ask "
            f"for it at {dataset.provider} and put {file.name} in {folder}, or set PYG_HSI_DATA "
            "to the folder that holds it."
        )
    if path is None:
        return _download(file, folder)
    import pooch

    if pooch.file_hash(str(path)) != file.sha256:
        raise InputError(
            f"{path} is not the published {file.name}: its checksum differs. Delete it to "
            "download it again, or give its path in place of the name to use it as it is."
        )
    return path


def _download(file: DataFile, folder: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)  # it would print even when asked to be quiet
    failures = []
    for url in file.urls:
        logger.info("Downloading %s to %s.", url, folder)
        downloader = pooch.HTTPDownloader(progressbar=is_shown(), timeout=_TIMEOUT_S)
        try:
            return Path(pooch.retrieve(url, file.sha256, file.name, folder, None, downloader))
        except ValueError:
            failures.append(f"{url} (wrong checksum)")
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            reason = f"HTTP {status}" if status else error.strerror or "no answer, or cut short"
            failures.append(f"{url} ({reason})")
    raise InputError(
        f"Could not download {file.name}. Tried {'; '.join(failures)}. Get it with a browser and "
        f"save it as {folder / file.name}, or set PYG_HSI_DATA to a folder that holds it."
    )
