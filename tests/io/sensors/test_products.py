"""Satellites' products, written by their documented layouts in any size."""

import h5py
import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pyg_hsi import InputError, read_scene
from tests.io.samples import CUBE, GRID, WAVELENGTHS, geotiff, hdf5

few = settings(max_examples=8)
shapes = st.tuples(st.integers(2, 9), st.integers(2, 9), st.integers(5, 9))


def with_attributes(path, arrays, attributes):
    with h5py.File(hdf5(path, **arrays), "a") as file:
        for name, values in attributes.items():
            file[name].attrs.update(values)
    return path


def noise(shape):
    """Values that do not show their band axis, and wavelengths."""
    values = np.random.default_rng(shape).integers(1, 9000, shape, np.int16)
    return values, np.linspace(400, 2400, shape[2])


def place(scene):
    crs = rasterio.CRS.from_wkt(scene.georeference.crs)
    return scene.georeference.transform, crs.to_epsg()


@few
@given(shapes, st.integers(0, 2))
def test_prisma_joins_its_detectors_in_order(tmp_path_factory, shape, unused):
    stored, centres = noise(shape)
    arrays, expected = {}, np.empty(shape)
    facts = {"Product_ULcorner_easting": GRID.c + 15, "Product_ULcorner_northing": GRID.f - 15}
    # The detectors overlap, and each lists its bands downwards with one that is unused.
    for name, bands, top in ("Vnir", [3, 1, 0], 0.8), ("Swir", [*range(shape[2] - 1, 3, -1), 2], 2):
        cube = np.insert(stored[..., bands], unused, 0, axis=2).astype("u2").transpose(0, 2, 1)
        arrays[f"HDFEOS/SWATHS/PRS_L2D_HCO/Data Fields/{name.upper()}_Cube"] = cube
        facts[f"List_Cw_{name}"] = np.insert(centres[bands], unused, 0)
        facts |= {f"L2Scale{name}Min": 0.1, f"L2Scale{name}Max": top, "Epsg_Code": 32733}
        expected[..., bands] = 0.1 + stored[..., bands] / 65535 * (top - 0.1)
    path = tmp_path_factory.mktemp("prisma") / "x.he5"
    scene = read_scene(with_attributes(path, arrays, {"/": facts}))
    assert_allclose(scene.read(), expected, 1e-5)
    assert_allclose(scene.wavelengths, centres, 1e-6)
    assert place(scene) == (tuple(GRID)[:6], 32733)


@few
@given(shapes, st.sampled_from(["surface_reflectance", "toa_radiance"]), st.sampled_from([33, -7]))
def test_tanager_has_its_flags_and_grid(tmp_path_factory, shape, name, zone):
    stored, centres = noise(shape)
    right, bottom = GRID.c + 30 * shape[1], GRID.f - 30 * shape[0]
    group, empty = "HDFEOS/GRIDS/HYP/Data Fields", np.zeros(shape[:2], "u1")
    empty[0, 1] = 1
    arrays = {
        f"{group}/{name}": stored.transpose(2, 0, 1),
        f"{group}/{name}_uncertainty": stored.transpose(2, 0, 1),
        f"{group}/nodata_pixels": empty,
        "HDFEOS INFORMATION/StructMetadata.0": f"\tUpperLeftPointMtrs=({GRID.c},{GRID.f})\n"
        f"\tLowerRightMtrs=({right},{bottom})\n\tZoneCode={zone}\n",
    }
    facts = {"wavelengths": centres, "good_wavelengths": np.sign(np.arange(shape[2]))}
    path = tmp_path_factory.mktemp("tanager") / "x.h5"
    scene = read_scene(with_attributes(path, arrays, {f"{group}/{name}": facts}))
    assert np.array_equal(scene.read(), stored[..., 1:] * (empty == 0)[..., None])
    assert_allclose(scene.wavelengths, centres)
    assert place(scene) == (tuple(GRID)[:6], {33: 32633, -7: 32707}[zone])


@few
@given(shapes)
def test_pace_takes_the_wavelengths_of_its_reflectance(tmp_path_factory, shape):
    stored, centres = noise(shape)
    stored[0, 0] = -32767
    arrays = {
        "geophysical_data/Rrs": stored,
        "geophysical_data/Rrs_unc": stored,
        "sensor_band_parameters/wavelength": np.arange(300.0, 340),
        "sensor_band_parameters/wavelength_3d": centres,
    }
    facts = {"scale_factor": 2e-6, "add_offset": 0.05, "_FillValue": np.int16(-32767)}
    path = tmp_path_factory.mktemp("pace") / "x.nc"
    scene = read_scene(with_attributes(path, arrays, {"geophysical_data/Rrs": facts}))
    assert_allclose(scene.read(), (stored * 2e-6 + 0.05) * (stored > 0), 1e-5)
    assert_allclose(scene.wavelengths, centres)


def test_neon_drops_its_water_bands(tmp_path):
    arrays = {
        "SJER/Reflectance/Reflectance_Data": CUBE,
        "SJER/Reflectance/Metadata/Weather_Quality_Indicator": CUBE[..., :3],
        "SJER/Reflectance/Metadata/Wavelength": WAVELENGTHS,
        "SJER/Reflectance/Metadata/Map_Info": "UTM, 1, 1, 364000, 5809000, 30, 30, 33, North",
        "SJER/Reflectance/Metadata/EPSG Code": "32633",
    }
    facts = {"SJER/Reflectance": {"Band_Window_1_Nanometers": [1340, 1445]}}
    scene = read_scene(with_attributes(tmp_path / "x.h5", arrays, facts))
    assert np.array_equal(scene.read(), CUBE[..., [0, 1, 2, 4]])
    assert place(scene) == (tuple(GRID)[:6], 32633)


def enmap(folder, order=range(5), before=""):
    bands = "".join(
        f'<bandID number="{n + 1}"><wavelengthCenterOfBand>{WAVELENGTHS[n]}'
        f"</wavelengthCenterOfBand><GainOfBand>{n + 1}e-4</GainOfBand>"
        "<OffsetOfBand>0.5</OffsetOfBand></bandID>"
        for n in order
    )
    body = f"<specific><bandCharacterisation>{bands}</bandCharacterisation></specific>"
    (folder / "ENMAP01-METADATA.XML").write_text(f"{before}<level_X>{body}</level_X>")
    geotiff(folder / "ENMAP01-QL_VNIR.TIF", CUBE[..., :3])
    return geotiff(folder / "ENMAP01-SPECTRAL_IMAGE_COG.TIF")


@few
@given(st.permutations(range(5)))
def test_enmap_opens_from_its_image_its_xml_or_its_folder(tmp_path_factory, order):
    folder = tmp_path_factory.mktemp("enmap")
    for path in enmap(folder, order), folder / "ENMAP01-METADATA.XML", folder:
        scene = read_scene(path)
        assert_allclose(scene.read(), CUBE * np.arange(1, 6) / 1e4 + 0.5, 1e-6)
        assert scene.wavelengths.tolist() == WAVELENGTHS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"order": range(4)}, "lists 4 bands, but .* has 5"),
        ({"before": '<!DOCTYPE level_X [<!ENTITY a "b">]>'}, "defines XML entities"),
        ({"before": " " * 2**25}, "is over the limit"),
        ({"before": "<"}, "as XML"),
    ],
)
def test_bad_enmap_metadata_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=f"METADATA.XML {message}"):
        read_scene(enmap(tmp_path, **change))
