"""Square patches of scenes as PyG graphs, cut on demand."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import joblib
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data, Dataset
from torch_geometric.utils import grid, remove_self_loops

from pyg_hsi.data.labels import LabelsLike, share_classes
from pyg_hsi.data.patch_grid import MAX_PATCH_SIZE, PatchGrid
from pyg_hsi.data.scene import ScenesLike, as_scenes, check_grid
from pyg_hsi.errors import InputError
from pyg_hsi.progress import track

_MAX_PRELOADED_BYTES = 2**29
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

    Example:
        >>> cube = np.random.default_rng(0).random((10, 12, 6))
        >>> patches = PatchDataset(cube, patch_size=3, stride=2)
        >>> len(patches), patches[0]
        (30, Data(x=[9, 6], edge_index=[2, 40], y=[1], pos=[9, 2]))
    """

    def __init__(
        self,
        scene: ScenesLike,
        labels: LabelsLike | Sequence[LabelsLike] | None = None,
        patch_size: int = 15,
        stride: int = 1,
        projection: Callable[[np.ndarray], np.ndarray] | None = None,
        transform: Callable[[Data], Data] | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        super().__init__(transform=transform)
        self.scenes = as_scenes(scene)
        self.patch_size, self.projection, self.device = patch_size, projection, device
        _check_size("patch_size", patch_size, MAX_PATCH_SIZE)
        _check_size("stride", stride, np.inf)
        if len({len(one.good_bands) for one in self.scenes}) != 1:
            raise InputError("Give one scene or more, all with the same number of good bands.")

        self._grid = PatchGrid([one.valid for one in self.scenes], patch_size)
        chosen = np.concatenate([_on_stride(one.valid, stride).ravel() for one in self.scenes])
        self.classes, classes = None, np.full(len(chosen), -1, np.int16)
        if labels is not None:
            given: list = list(labels) if isinstance(scene, list | tuple) else [labels]  # type: ignore[arg-type]
            if len(given) != len(self.scenes):
                raise InputError(f"Got {len(self.scenes)} scenes but labels for {len(given)}.")
            each = share_classes(given)
            for one, its_scene in zip(each, self.scenes):
                check_grid("labels", one.shape, its_scene)
            self.classes = each[0].classes
            classes = np.concatenate([one.index.ravel() for one in each])
            chosen &= classes >= 0
        self._centres = np.flatnonzero(chosen)
        if not len(self._centres):
            raise InputError(
                "No valid pixel is left to centre a patch on. Check labels and stride."
            )
        self._targets = classes[self._centres]
        self._pixels = np.flatnonzero(self._grid.reached(self._centres))
        self._spectra = self._preload()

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
        """The number of ``classes``, and 0 without labels."""
        return len(self.classes or ())

    def len(self) -> int:
        """The number of patches, before any slicing."""
        return len(self._centres)

    def get(self, idx: int) -> Data:
        """The patch numbered ``idx``, before any slicing and ``transform``."""
        x, y = self.gather(np.array([idx]))
        edge_index, pos = patch_layout(self.patch_size, x.device)
        return Data(x=x.flatten(0, 2), edge_index=edge_index.clone(), y=y, pos=pos.clone())

    def gather(self, samples: np.ndarray) -> tuple[Tensor, Tensor]:
        """The ``[patches, size, size, channels]`` spectra and ``y`` of :meth:`get`'s samples."""
        spectra, index, y = self.cut(samples)
        return F.embedding(index, spectra), y

    def cut(
        self, samples: np.ndarray, turns: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The samples as distinct spectra, a ``[patches, size, size]`` index into them, and ``y``.

        ``turns`` picks, from 0 to 7, each patch's flip or quarter turn.
        """
        patches = self._grid.patches(self._centres[samples], turns)
        pixels, index = np.unique(patches, return_inverse=True)
        if self._spectra is None:
            spectra = self._tensor(self._read(pixels))
        else:
            spectra = F.embedding(self._tensor(self._pixels.searchsorted(pixels)), self._spectra)
        y = self._tensor(self._targets[samples]).long()
        return spectra, self._tensor(index).view(patches.shape), y

    def digest(self) -> str:
        """A checksum of the patches' places, classes and spectra."""
        return joblib.hash([self.pixels, self.targets, *map(joblib.hash, self._read_all())])

    def _preload(self) -> Tensor | None:
        """The spectra of all the pixels that the patches need, if they are few enough."""
        if len(self._pixels) * self._read(self._centres[:1]).nbytes > _MAX_PRELOADED_BYTES:
            return None
        return self._tensor(np.concatenate(list(self._read_all())))

    def _read_all(self) -> Iterator[np.ndarray]:
        step = _VALUES_PER_READ // self.scenes[0].bands
        for start in track(range(0, len(self._pixels), step), "Reading patches"):
            yield self._read(self._pixels[start : start + step])

    def _read(self, pixels: np.ndarray) -> np.ndarray:
        """The projected spectra of pixels given in rising order."""
        scene, rows, columns = self._grid.locate(pixels)
        parts = [
            self.scenes[n].spectra(rows[scene == n], columns[scene == n]) for n in np.unique(scene)
        ]
        spectra = np.concatenate(parts)
        spectra = spectra if self.projection is None else self.projection(spectra)
        return np.ascontiguousarray(spectra, np.float32)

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


def _check_size(name: str, value: int, most: float) -> None:
    if not isinstance(value, int | np.integer) or not 1 <= value <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most}; got {value!r}.")
