"""A hyperspectral image that is read by window."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.coordinates import DataArrayCube, Georeference, grid_georeference
from pyg_hsi.data.cube import Cube, check_cube, cube_windows, gather, take_bands
from pyg_hsi.data.spectral_axis import SpectralAxis, SpectralUnit
from pyg_hsi.data.validity import Validity, find_validity
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError

if TYPE_CHECKING:
    from xarray import DataArray

_SAMPLE_PIXELS = 2048

type Repair = Callable[[np.ndarray], object]
"""Changes float32 spectra ``[pixels, bands]`` in place."""


class Scene:
    """A cube with its wavelengths, usable bands, valid pixels and place on the map.

    Make one from an array, or open a file with :func:`~pyg_hsi.read_scene`. Its values are read
    by window, so the cube need not fit in memory.

    Args:
        cube: Values ``[height, width, bands]``, or an xarray ``DataArray``. Its dimensions
            may be in any order that their names show, and it brings its band centres, flags, fill
            value, packing and place.
        wavelengths: Band centres, in any order.
        spectral_unit: What those are in: ``"nm"``, ``"cm-1"`` or ``"eV"``.
        nodata: The stored value that marks missing data. A pixel that has it in any good band is
            invalid. NaN and infinity always mark missing data.
        mask: ``[height, width]``, false or 0 for pixels to leave out.
        bad_bands: Indices, from 0, of bands to leave out.
        scale: Factor, one or one per band, from stored values to physical ones.
        offset: Added after scaling.
        georeference: The grid's place on the map.
        name: What messages and reports call the scene.
        files: The files that it is read from, which no output may replace.
        zeros_are_data: With ``nodata=0``, leave out only the pixels that are 0 in every band.
            It is set for files that declare 0 as nodata, whose dark bands also reach 0.

    Example:
        >>> cube = np.arange(24.0).reshape(2, 3, 4)
        >>> cube[:, :, 1] = cube[0, 0] = np.nan
        >>> scene = Scene(cube)
        >>> scene.good_bands.tolist(), int(scene.valid.sum()), scene.read().shape
        ([0, 2, 3], 5, (2, 3, 3))
    """

    def __init__(
        self,
        cube: Cube,
        *,
        wavelengths: ArrayLike | None = None,
        spectral_unit: SpectralUnit = "nm",
        nodata: float | None = None,
        mask: ArrayLike | None = None,
        bad_bands: Iterable[int] = (),
        scale: ArrayLike = 1.0,
        offset: ArrayLike = 0.0,
        georeference: Georeference | None = None,
        name: str = "the scene",
        files: Sequence[Path] = (),
        zeros_are_data: bool = False,
    ) -> None:
        axis = None
        if wavelengths is not None:
            axis = SpectralAxis(np.asarray(wavelengths, float), spectral_unit)
        if hasattr(cube, "dims"):
            cube = DataArrayCube(cast("DataArray", cube), name)
            declared = cube.array.attrs
            axis = cube.spectral_axis() if axis is None else axis
            bad_bands = [*bad_bands, *cube.bad_bands()]
            georeference = georeference or grid_georeference(cube.array)
            if nodata is None:
                nodata, zeros_are_data = declared.get("_FillValue", declared.get("nodata")), True
            if np.all(np.asarray(scale) == 1) and not np.any(offset):
                scale, offset = declared.get("scale_factor", 1), declared.get("add_offset", 0)
        elif isinstance(cube, np.ma.MaskedArray):
            cube = np.ma.filled(cube.astype(np.float32), np.nan)
        elif not isinstance(getattr(cube, "dtype", None), np.dtype):
            cube = np.asarray(cube)
        check_cube(cube, name)
        self.cube = cube
        self.height, self.width, self.bands = self.shape = tuple(cube.shape)
        self.spectral_axis = axis
        self.nodata = nodata
        self.zeros_are_data = zeros_are_data
        self.mask = None if mask is None else np.asarray(mask, bool)
        self.bad_bands = np.unique(np.fromiter(bad_bands, int))
        self.scale = np.broadcast_to(np.asarray(scale, np.float32), self.bands)
        self.offset = np.broadcast_to(np.asarray(offset, np.float32), self.bands)
        self.georeference = georeference
        self.name = name
        self.files = tuple(files)
        self._repair: Repair | None = None
        self._check_metadata()

    def __repr__(self) -> str:
        return f"Scene({self.name!r}, {self.height} x {self.width} x {self.bands})"

    def _check_metadata(self) -> None:
        axis = self.spectral_axis
        if axis is not None and axis.unit not in get_args(SpectralUnit.__value__):
            raise InputError(f"spectral_unit must be 'nm', 'cm-1' or 'eV'; got {axis.unit!r}.")
        if axis is not None and axis.centres.shape != (self.bands,):
            raise InputError(
                f"{self.name} has {self.bands} bands but {axis.centres.size} wavelengths. "
                "Give one for each band, and check that bands are the last axis."
            )
        if self.mask is not None and self.mask.shape != self.shape[:2]:
            raise InputError(
                f"The mask has shape {self.mask.shape} but {self.name} is "
                f"{self.height} x {self.width}. Give a mask on the scene's grid."
            )
        if ((self.bad_bands < 0) | (self.bad_bands >= self.bands)).any():
            raise InputError(f"{self.name} has {self.bands} bands; a band to drop is past them.")
        if len(self.bad_bands) == self.bands:
            raise InputError(f"All {self.bands} bands of {self.name} are flagged bad or dropped.")

    def without(self, bands: Iterable[int] = (), pixels: ArrayLike | None = None) -> Scene:
        """A copy that leaves out more bands or pixels, and shares this scene's values.

        Args:
            bands: Indices, from 0, of bands to leave out.
            pixels: ``[height, width]``, true for pixels to leave out.
        """
        scene = copy.copy(self)
        for cached in ("_validity", "_stored_sample"):
            vars(scene).pop(cached, None)
        scene.bad_bands = np.union1d(self.bad_bands, np.fromiter(bands, int))
        if pixels is not None:
            scene.mask = ~np.asarray(pixels, bool)
        scene._check_metadata()
        if scene.mask is not None and self.mask is not None:
            scene.mask = scene.mask & self.mask
        return scene

    def view(
        self, bands: np.ndarray, scale: np.ndarray, offset: np.ndarray, repair: Repair | None = None
    ) -> Scene:
        """The scene as a model reads it. It has the same valid pixels, and copies no values.

        Args:
            bands: Indices, from 0, of the bands to read, in the order wanted.
            scale: For each of ``bands``, the factor from stored values to the model's units.
            offset: For each of ``bands``, what is added after scaling.
            repair: Called on each float32 ``[pixels, bands]`` array that is read, after scaling,
                to change it in place. Rows of invalid pixels may hold anything, NaN included.

        Returns:
            A scene whose :attr:`good_bands` are ``bands``.
        """
        scene = copy.copy(self)
        scene._validity = self._validity._replace(good_bands=bands)
        scene.scale, scene.offset = self.scale.copy(), self.offset.copy()
        scene.scale[bands], scene.offset[bands] = scale, offset
        scene._repair = repair
        return scene

    @cached_property
    def _validity(self) -> Validity:
        bands = np.delete(np.arange(self.bands), self.bad_bands)
        nodata = None if self.zeros_are_data and self.nodata == 0 else self.nodata
        mask = np.ones(self.shape[:2], bool) if self.mask is None else self.mask
        return find_validity(self.cube, bands, nodata, mask)

    @property
    def wavelengths(self) -> np.ndarray | None:
        """The band centres in nm, if they are known and have wavelengths."""
        return None if self.spectral_axis is None else self.spectral_axis.to("nm")

    @property
    def band_centres(self) -> np.ndarray | None:
        """The band centres in :attr:`spectral_unit`, if they are known."""
        return None if self.spectral_axis is None else self.spectral_axis.centres

    @property
    def spectral_unit(self) -> SpectralUnit | None:
        """``"nm"`` for wavelengths, ``"cm-1"`` for wavenumbers or ``"eV"`` for energies."""
        return None if self.spectral_axis is None else self.spectral_axis.unit

    @property
    def valid(self) -> np.ndarray:
        """``[height, width]``, true where a pixel is unmasked and has data in every good band."""
        return self._validity.valid

    @property
    def good_bands(self) -> np.ndarray:
        """Indices of the bands that :meth:`read` returns."""
        return self._validity.good_bands

    @property
    def dropped_bands(self) -> dict[str, np.ndarray]:
        """Indices of the other bands by reason: flagged, nodata, zero or constant."""
        flagged = {"flagged": self.bad_bands} if len(self.bad_bands) else {}
        return flagged | self._validity.dropped

    def windows(self, within: Window | None = None) -> list[Window]:
        """Windows that cover the scene, and are each cheap to read and to hold.

        Args:
            within: The part to cover, if not all of it.
        """
        return cube_windows(self.cube, within or Window.whole(self.shape))

    def read(self, window: tuple[slice, slice] | None = None) -> np.ndarray:
        """Read the good bands, scaled to physical values.

        Args:
            window: Slices of rows and columns. By default the whole scene is read.

        Returns:
            Float32 ``[rows, columns, bands]``, 0 at invalid pixels.
        """
        window = window or Window.whole(self.shape)
        values = self._calibrate(self.cube[window])
        values[~self.valid[window]] = 0
        return values

    def spectra(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Read the good bands of single pixels, scaled to physical values.

        Args:
            rows: The row of each pixel, from 0. The pixels must be valid.
            columns: The column of each pixel.

        Returns:
            Float32 ``[pixels, bands]``.
        """
        return self._calibrate(gather(self.cube, rows, columns))

    def random_pixels(self, count: int, seed: int | None = 0) -> tuple[np.ndarray, np.ndarray]:
        """Draw valid pixels without replacement.

        Args:
            count: How many to draw. A scene with fewer gives all that it has.
            seed: The same seed draws the same pixels.

        Returns:
            Their rows and their columns, in reading order.
        """
        pixels = np.flatnonzero(self.valid)
        if count < len(pixels):
            pixels = np.sort(np.random.default_rng(seed).choice(pixels, count, replace=False))
        return np.divmod(pixels, self.width)

    def sample(self) -> np.ndarray:
        """A fixed sample of up to 2,048 valid spectra, float32 ``[pixels, bands]``, read once."""
        return self._calibrate(self._stored_sample)

    glimpse = sample  # its released name

    @cached_property
    def _stored_sample(self) -> np.ndarray:
        return gather(self.cube, *self.random_pixels(_SAMPLE_PIXELS))

    def _calibrate(self, stored: np.ndarray) -> np.ndarray:
        bands = self.good_bands
        scale, offset = self.scale[bands], self.offset[bands]
        # Values are laid out by pixel, so that no result depends on the file's layout.
        with np.errstate(over="ignore", invalid="ignore"):
            values = take_bands(stored, bands).astype(np.float32, order="C")
            if (scale != 1).any():
                values *= scale
            if offset.any():
                values += offset
        if self._repair is not None:
            self._repair(values.reshape(-1, len(bands)))
        return values


type SceneLike = Scene | Cube
"""A scene, or a plain ``[height, width, bands]`` array."""
type ScenesLike = SceneLike | Sequence[SceneLike]
"""One scene or array, or a list of them."""


def as_scene(scene: SceneLike) -> Scene:
    """Accept a plain ``[height, width, bands]`` array wherever a scene is expected."""
    if isinstance(scene, str | Path):
        raise InputError(f"Expected a scene or an array. Use pyg_hsi.read_scene({str(scene)!r}).")
    return scene if isinstance(scene, Scene) else Scene(scene)


def as_scenes(scenes: ScenesLike) -> list[Scene]:
    """Accept one scene or a list of them."""
    if isinstance(scenes, Sequence) and not isinstance(scenes, str):
        return [as_scene(one) for one in scenes]
    return [as_scene(scenes)]


def blank_scene(
    shape: Sequence[int],
    *,
    georeference: Georeference | None = None,
    name: str = "the scene",
    files: Sequence[Path] = (),
) -> Scene:
    """A scene that is only a grid of valid pixels, and takes no memory for values."""
    ones = np.broadcast_to(np.uint8(1), (*shape[:2], 1))
    return Scene(ones, georeference=georeference, name=name, files=files)


def check_grid(what: str, shape: tuple[int, ...], scene: Scene) -> None:
    """Refuse ``what``, a plural, unless it has the scene's height and width."""
    if shape != scene.shape[:2]:
        raise InputError(
            f"The {what} are {' x '.join(map(str, shape))} but {scene.name} is "
            f"{scene.height} x {scene.width}. Give them on the scene's grid."
        )


def sample_spectra(scenes: Sequence[Scene], count: int, seed: int | None = 0) -> np.ndarray:
    """About ``count`` spectra drawn evenly from all valid pixels of ``scenes``."""
    sizes = np.array([scene.valid.sum() for scene in scenes], np.int64)
    shares = np.ceil(count * sizes / sizes.sum()).astype(int)
    return np.concatenate([s.spectra(*s.random_pixels(n, seed)) for s, n in zip(scenes, shares)])
