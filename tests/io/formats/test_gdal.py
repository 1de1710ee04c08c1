import multiprocessing

import numpy as np
import pytest
import rasterio
import rasterio.shutil

from pyg_hsi import InputError, read_scene
from pyg_hsi.io.file_cube import FileCube
from tests.io.samples import CUBE, GRID, WAVELENGTHS, envi, geotiff

LARGER = np.random.default_rng(1).integers(1, 9000, (40, 50, 6)).astype(np.uint16)
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}
LAYOUTS = [
    {"blockysize": 4},
    {"blockysize": 40},
    TILED,
    TILED | {"compress": "deflate", "predictor": 2},
    TILED | {"endianness": "big"},
    TILED | {"interleave": "band"},
]


@pytest.fixture(autouse=True)
def read_from_disk(monkeypatch):
    monkeypatch.setattr(FileCube, "spare_bytes", -(2**40))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_windows_of_any_layout(tmp_path, layout):
    scene = read_scene(geotiff(tmp_path / "x.tif", LARGER, **layout))
    assert scene.georeference.transform == tuple(GRID)[:6]
    for window in (np.s_[:, :], np.s_[3:35, 15:49], np.s_[39:40, 2:3]):
        assert np.array_equal(scene.read(window), LARGER[window])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_cut_short_is_refused(tmp_path, layout):
    path = geotiff(tmp_path / "x.tif", LARGER, **layout)
    path.write_bytes(path.read_bytes()[:12000])
    with pytest.raises(InputError, match=r"x\.tif"):
        read_scene(path).read()


def tag_bands(file):
    for band, nm in enumerate(WAVELENGTHS, 1):
        file.update_tags(band, Wavelength=nm / 1000, wavelength_units="Micrometers")


def tag_imagery(file):
    for band, nm in enumerate(WAVELENGTHS, 1):
        file.update_tags(band, ns="IMAGERY", CENTRAL_WAVELENGTH_UM=nm / 1000)


def describe(pattern, divisor=1):
    return lambda file: setattr(
        file, "descriptions", [pattern.format(nm / divisor) for nm in WAVELENGTHS]
    )


@pytest.mark.parametrize(
    "edit",
    [
        tag_bands,
        tag_imagery,
        lambda file: file.update_tags(wavelength="{450, 550, 650, 1400, 2200}"),
        describe("band 7 ({} Nanometers)"),
        describe("{}"),
        describe("{} µm", 1000),
        describe("B_{:.0f}nm"),
    ],
)
def test_wavelengths_come_out_in_nm(tmp_path, edit):
    assert read_scene(geotiff(tmp_path / "x.tif", edit=edit)).wavelengths.tolist() == WAVELENGTHS


def test_flags_scale_and_mask_are_honoured(tmp_path):
    keep = CUBE[..., 0] > 30

    def edit(file):
        file.update_tags(2, bbl="0")
        file.scales, file.offsets = [0.5] * 5, [1] * 5
        file.write_mask(keep)

    scene = read_scene(geotiff(tmp_path / "x.tif", edit=edit))
    assert np.array_equal(scene.valid, keep)
    assert np.array_equal(scene.read()[keep], CUBE[keep][:, [0, 2, 3, 4]] * 0.5 + 1)


@pytest.mark.parametrize("is_named", [False, True])
def test_an_alpha_band_is_a_mask(tmp_path, is_named):
    keep = np.arange(48).reshape(6, 8) % 5 > 0
    with rasterio.open(geotiff(tmp_path / "x.tif", np.dstack([CUBE, keep])), "r+") as file:
        if is_named:
            file.set_band_description(6, "Alpha")
        else:
            file.colorinterp = [*file.colorinterp[:5], rasterio.enums.ColorInterp.alpha]
    assert np.array_equal(read_scene(tmp_path / "x.tif").read(), CUBE * keep[..., None])


def test_a_fourth_byte_band_is_data(tmp_path):
    cube = CUBE[..., :4].astype(np.uint8)
    cube[0, 0, 3] = 0
    assert np.array_equal(read_scene(geotiff(tmp_path / "x.tif", cube)).read(), cube)


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("x.img", "HFA", {}),
        ("x.pix", "PCIDSK", {}),
        ("x.bil", "EHdr", {}),
        ("x.vrt", "VRT", {}),
        ("x.nc", "netCDF", {}),
        ("x.nc", "netCDF", {"format": "NC4"}),
    ],
)
def test_gdals_other_formats(tmp_path, name, driver, options):
    source = geotiff(tmp_path / "source.tif", edit=tag_bands)
    rasterio.shutil.copy(source, tmp_path / name, driver=driver, **options)
    scene = read_scene(tmp_path / name)
    assert np.array_equal(scene.read(), CUBE)
    assert np.allclose(scene.georeference.transform, tuple(GRID)[:6])
    assert np.allclose(scene.wavelengths, WAVELENGTHS)


def test_a_scene_lists_every_file_that_gdal_reads(tmp_path):
    rasterio.shutil.copy(envi(tmp_path).with_suffix(".img"), tmp_path / "a.vrt", driver="VRT")
    (tmp_path / "b.vrt").write_text((tmp_path / "a.vrt").read_text().replace("x.img", "a.vrt"))
    names = {path.name for path in read_scene(tmp_path / "b.vrt").files}
    assert names == {"b.vrt", "a.vrt", "x.img", "x.hdr"}
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        options = {"profile": "baseline", "tfw": "yes"}
        geotiff(tmp_path / "y.tif", edit=lambda file: file.write_mask(True), crs=None, **options)
    (tmp_path / "y.tif.aux.xml").write_text("<PAMDataset/>")
    assert set(read_scene(tmp_path / "y.tif").files) == set(tmp_path.glob("y.*"))


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_no_georeference_is_invented(tmp_path):
    assert read_scene(geotiff(tmp_path / "x.tif", transform=None, crs=None)).georeference is None


def test_an_absurd_size_is_refused_at_once(tmp_path):
    options = {"dtype": "uint8", "sparse_ok": True, "blockysize": 1000}
    rasterio.open(tmp_path / "x.tif", "w", "GTiff", 10**5, 10**5, 1, None, GRID, **options).close()
    with pytest.raises(InputError, match="100000 x 100000 pixels; the limit"):
        read_scene(tmp_path / "x.tif")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_loaders_forked_worker_can_read(tmp_path):
    scene = read_scene(geotiff(tmp_path / "x.tif", LARGER, compress="lzw", **TILED))
    scene.read()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(scene.read).get(20), LARGER)
