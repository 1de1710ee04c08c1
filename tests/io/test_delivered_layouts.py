"""Small cubes in vendors' layouts, each beside a ``truth.npz`` with its right result."""

import numpy as np
import pytest
import rasterio

from pyg_hsi import InputError, read_scene

CASES = """
enmap_l2a/*.TIF enmap_l2a/*.XML enmap_l2a/ envi_reflectance_gains/*.hdr esri_bil/*.hdr
envi_rotated_tie_point/*.hdr geotiff_alpha_band/*.tif hdf5_zstd/*.h5 mat_flat/*.mat
mat_with_string/*.mat neon_reflectance/*.h5 netcdf_cf_georeference/*.nc
netcdf_cf_missing_values/*.nc nexus_bands_first/*.nxs npy_bands_first/*.npy
one_geotiff_per_band/bands pace_oci_l2/*.nc prisma_l2d/*.he5 specim_capture/capture
specim_capture/capture/sample.* tanager_ortho/*.h5 tiff_from_tifffile/*.tif
tiff_one_band_per_page/*.tif undeclared_fill/*.hdr wyvern_band_names/*.tiff zarr_from_xarray/*.zarr
"""


@pytest.mark.parametrize("pattern", CASES.split())
def test_a_file_gives_its_truth_with_no_argument(shared_data, pattern):
    truth = dict(np.load(shared_data / "faults" / pattern.partition("/")[0] / "truth.npz"))
    paths = list(shared_data.glob(f"faults/{pattern}"))
    assert paths
    for scene in map(read_scene, paths):
        if "cube" in truth:
            assert scene.shape == truth["cube"].shape
            expected = truth["cube"][..., truth.get("good_bands", slice(None))]
            valid = np.isfinite(expected).all(-1)
            assert np.array_equal(scene.valid, valid)
            np.testing.assert_allclose(scene.read()[valid], expected[valid], 1e-5, 1e-7)
        if "wavelengths_nm" in truth:
            np.testing.assert_allclose(scene.wavelengths, truth["wavelengths_nm"])
        if "transform" in truth:
            np.testing.assert_allclose(scene.georeference.transform, truth["transform"], 0, 1e-6)
            assert rasterio.CRS.from_wkt(scene.georeference.crs).to_epsg() == truth["epsg"]
        else:
            assert scene.georeference is None


def test_cdf5_is_named_with_its_remedy(shared_data):
    with pytest.raises(InputError, match=r"CDF-5.*nccopy"):
        read_scene(shared_data / "faults" / "netcdf_cdf5" / "cube.nc")
