"""Square patches of scenes as PyG graphs, cut on demand."""

import hashlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset
from torch_geometric.utils import grid, remove_self_loops

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels, share_classes
from pyg_hsi.data.patch_grid import MAX_PATCH_SIZE, PatchGrid
from pyg_hsi.data.scene import Scene, as_scene
from pyg_hsi.errors import InputError
from pyg_hsi.progress import track

_MOST_HELD_BYTES = 2**29
_VALUES_PER_READ = 2**23


class PatchDataset(Dataset):
    """One graph for each labelled pixel, or for each valid pixel if there are no labels.

    A graph has ``x`` (the spectra, row by row), ``pos`` (row and column within the patch),
    ``edge_index`` (8 neighbours) and ``y`` (the position in ``classes``, or -1 without labels).
    Patches are mirrored at the borders, and their centre stands in for invalid pixels.

    Each pixel that the patches need is held once. If that would take over 512 MB, nothing is
    held, and the pixels are read from the scene whenever they are asked for.

    Args:
        scene: A ``Scene`` or ``[height, width, bands]`` array, or a list of them.
        labels: ``Labels`` or a ``[height, width]`` array of codes; for several scenes, a list.
        patch_size: The side of a patch. Size 8 around row r covers rows r - 4 to r + 3.
        stride: Keep only the pixels whose row and column are multiples of this.
        projection: Applied to ``[pixels, bands]`` spectra, such as a fitted PCA.
        transform: Applied to each ``Data``, as in any PyG dataset.
        device: Where the pixels are held and the patches gathered.

    >>> cube = np.random.default_rng(0).random((10, 12, 6))
    >>> patches = PatchDataset(cube, patch_size=3, stride=2)
    >>> len(patches), patches[0]
    (30, Data(x=[9, 6], edge_index=[2, 40], y=[1], pos=[9, 2]))
    """

    def __init__(
        self,
        scene: Any,
        labels: Any = None,
        patch_size: int = 15,
        stride: int = 1,
        projection: Callable[[np.ndarray], np.ndarray] | None = None,
        transform: Callable[[Data], Data] | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        super().__init__(transform=transform)
        if not isinstance(scene, list | tuple):
            scene, labels = [scene], None if labels is None else [labels]
        self.scenes = [as_scene(one) for one in scene]
        each = None if labels is None else share_classes(labels)
        _check(self.scenes, each, patch_size, stride)
        self.patch_size, self.projection, self.device = patch_size, projection, device
        self.classes: ClassTable | None = None if each is None else each[0].classes

        self._grid = PatchGrid([one.valid for one in self.scenes], patch_size)
        chosen = np.concatenate([_on_stride(one.valid, stride).ravel() for one in self.scenes])
        classes = np.full(len(chosen), -1, np.int16)
        if each is not None:
            classes = np.concatenate([one.index.ravel() for one in each])
            chosen &= classes >= 0
        self._centres = np.flatnonzero(chosen)
        if not len(self._centres):
            raise InputError(
                "No valid pixel is left to centre a patch on. Check labels and stride."
            )
        self._targets = classes[self._centres]
        self._held: Tensor | None = None
        self._hold()

    @property
    def pixels(self) -> np.ndarray:
        """``[patches, 3]``: the scene, row and column of each patch's centre."""
        return np.stack(self._grid.locate(self._centres[self.indices()]), axis=1)

    @property
    def targets(self) -> np.ndarray:
        """Each patch's ``y``."""
        return self._targets if self._indices is None else self._targets[self._indices]

    @property
    def num_classes(self) -> int:
        return len(self.classes or ())

    def len(self) -> int:
        return len(self._centres)

    def get(self, idx: int) -> Data:
        x, y = self.gather(np.array([idx]))
        edge_index, pos = patch_layout(self.patch_size, x.device)
        return Data(x=x.flatten(0, 2), edge_index=edge_index.clone(), y=y, pos=pos.clone())

    def gather(self, samples: np.ndarray) -> tuple[Tensor, Tensor]:
        """The ``[patches, size, size, channels]`` spectra and ``y`` of :meth:`get`'s samples."""
        if self._held is None:
            spectra, index, y = self.cut(samples)
            return spectra[index], y
        return self._take(self._grid.patches(self._centres[samples])), self._y(samples)

    def cut(
        self, samples: np.ndarray, turns: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The samples as distinct spectra, a ``[patches, size, size]`` index into them, and ``y``.

        ``turns`` picks, from 0 to 7, each patch's flip or quarter turn.
        """
        patches = self._grid.patches(self._centres[samples], turns)
        pixels, index = np.unique(patches, return_inverse=True)
        return self._take(pixels), self._tensor(index).view(patches.shape), self._y(samples)

    def digest(self) -> str:
        """A checksum of the patches' places, classes and spectra."""
        reached = self._grid.reached(self._centres)
        digest = hashlib.sha256(repr([scene.shape[:2] for scene in self.scenes]).encode())
        for array in (self.pixels, self.targets, reached):
            digest.update(array.tobytes())
        for spectra in self._read_in_parts(reached):
            digest.update(spectra.tobytes())
        return digest.hexdigest()

    def _hold(self) -> None:
        reached = self._grid.reached(self._centres)
        shape = int(reached.sum()), self._read(self._centres[:1]).shape[1]
        if 4 * shape[0] * shape[1] > _MOST_HELD_BYTES:
            return
        held, start = np.empty(shape, np.float32), 0
        for spectra in self._read_in_parts(reached):
            held[start : start + len(spectra)] = spectra
            start += len(spectra)
        self._row_of_pixel = np.zeros(len(reached), np.int32)
        self._row_of_pixel[reached] = np.arange(shape[0], dtype=np.int32)
        self._held = self._tensor(held)

    def _take(self, pixels: np.ndarray) -> Tensor:
        if self._held is None:
            return self._tensor(self._read(pixels))
        rows = self._row_of_pixel[pixels]
        if self._held.is_cpu:  # where NumPy copies rows half again as fast
            return torch.from_numpy(self._held.numpy().take(rows, axis=0))
        return self._held[self._tensor(rows)]

    def _read_in_parts(self, reached: np.ndarray) -> Iterator[np.ndarray]:
        pixels, step = np.flatnonzero(reached), _VALUES_PER_READ // self.scenes[0].bands
        for start in track(range(0, len(pixels), step), "Reading patches"):
            yield self._read(pixels[start : start + step])

    def _read(self, pixels: np.ndarray) -> np.ndarray:
        """The projected spectra of pixels given in rising order."""
        scene, rows, columns = self._grid.locate(pixels)
        spectra = np.concatenate(
            [
                self.scenes[n].spectra(rows[scene == n], columns[scene == n])
                for n in np.unique(scene)
            ]
        )
        spectra = spectra if self.projection is None else self.projection(spectra)
        return np.ascontiguousarray(spectra, np.float32)

    def _y(self, samples: np.ndarray) -> Tensor:
        return self._tensor(self._targets[samples].astype(np.int64))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)


@lru_cache(maxsize=8)
def patch_layout(size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The ``edge_index`` and ``pos`` that all patches of one size have. Do not change them."""
    with torch.inference_mode(False):  # a later call may be for training
        steps = torch.arange(size, dtype=torch.float32, device=device)
        # PyG's grid lists a pixel's neighbours wrongly when it is under 3 pixels wide.
        edge_index = grid(size, size)[0] if size > 2 else torch.ones(size**2, size**2).nonzero().T
        return remove_self_loops(edge_index)[0].to(device), torch.cartesian_prod(steps, steps)


def _on_stride(valid: np.ndarray, stride: int) -> np.ndarray:
    chosen = np.zeros_like(valid)
    chosen[::stride, ::stride] = valid[::stride, ::stride]
    return chosen


def _check(scenes: list[Scene], labels: list[Labels] | None, patch_size: int, stride: int) -> None:
    if not isinstance(patch_size, int | np.integer) or not 1 <= patch_size <= MAX_PATCH_SIZE:
        raise InputError(
            f"patch_size must be a whole number from 1 to {MAX_PATCH_SIZE}; got {patch_size!r}."
        )
    if not isinstance(stride, int | np.integer) or stride < 1:
        raise InputError(f"stride must be a whole number of at least 1; got {stride!r}.")
    if len({len(scene.good_bands) for scene in scenes}) != 1:
        raise InputError("Give one scene or more, all with the same number of good bands.")
    if labels is not None:
        grids, given = [scene.shape[:2] for scene in scenes], [one.shape for one in labels]
        if grids != given:
            raise InputError(
                f"The labels have the shapes {given} but the scenes {grids}. "
                "Give labels on each scene's grid."
            )
