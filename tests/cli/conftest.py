import numpy as np
import pytest
import rasterio

from pyg_hsi.cli.main import main


@pytest.fixture
def write_tif():
    def write(path, values, crs="EPSG:32633", transform=None):
        bands = np.atleast_3d(values).transpose(2, 0, 1)
        transform = transform or rasterio.Affine(30, 0, 400_000, 0, -30, 5_800_000)
        shape = dict(zip(("count", "height", "width"), bands.shape))
        with rasterio.open(
            path, "w", "GTiff", dtype=bands.dtype, crs=crs, transform=transform, **shape
        ) as file:
            file.write(bands)

    return write


@pytest.fixture
def data(fields, write_tif, tmp_path, monkeypatch):
    """A working folder with cube.tif, labels.tif, and three crops in scenes/ and truth/."""
    monkeypatch.chdir(tmp_path)
    cube, codes = fields
    cube = cube + np.random.default_rng(1).normal(0, 900, cube.shape).astype(np.float32)
    cube[:2, :3] = cube[..., 4] = np.nan
    codes = codes.astype(np.uint16)
    for values, single, folder in (cube, "cube.tif", "scenes"), (codes, "labels.tif", "truth"):
        write_tif(single, values)
        (tmp_path / folder).mkdir()
        for name, crop in {"a": np.s_[:, :25], "b": np.s_[5:], "c": np.s_[9:, 6:]}.items():
            write_tif(f"{folder}/{name}.tif", values[crop])
    return cube, codes


@pytest.fixture
def run(capsys):
    """Run a command line, check its exit status, and give what it printed."""

    def call(line, status=0):
        found = main(line.split())
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return call
