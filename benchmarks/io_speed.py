"""Time and peak memory of a whole ``classify``, for one cube in each file format.

Files come from the page cache. Needs Linux, and disk for two copies of the cube.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import rasterio
import scipy.io
from measure import command
from scenes import enlarge

INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256}
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(2, 0, 364000, 0, -2, 5809000)}


def write_envi(folder, cube, interleave):
    path = folder / f"{interleave}.hdr"
    height, width, bands = cube.shape
    with path.with_suffix(".img").open("wb") as file:
        for slab in cube.transpose(INTERLEAVES[interleave]):
            file.write(slab.tobytes())
    centres = ", ".join(f"{nm:.2f}" for nm in np.linspace(400, 2500, bands))
    path.write_text(
        f"ENVI\nsamples = {width}\nlines = {height}\nbands = {bands}\ndata type = 2\n"
        f"interleave = {interleave}\nbyte order = 0\nwavelength = {{{centres}}}\n"
    )
    return path


def write_geotiff(folder, cube, **options):
    path = folder / "cube.tif"
    height, width, bands = cube.shape
    options |= PLACE
    with rasterio.open(path, "w", "GTiff", width, height, bands, dtype="int16", **options) as file:
        for top in range(0, height, 256):
            strip = cube[top : top + 256].transpose(2, 0, 1)
            file.write(strip, window=((top, top + strip.shape[1]), (0, width)))
    return path


def write_hdf5(folder, cube, **options):
    with h5py.File(folder / "cube.h5", "w") as file:
        file.create_dataset("cube", data=cube, **options)
    return folder / "cube.h5"


def write_matlab5(folder, cube):
    scipy.io.savemat(folder / "cube.mat", {"cube": cube})
    return folder / "cube.mat"


WRITERS = {
    "ENVI, BIL": partial(write_envi, interleave="bil"),
    "GeoTIFF, tiled": partial(write_geotiff, **TILED),
    "GeoTIFF, deflate": partial(write_geotiff, compress="deflate", zlevel=1),
    "HDF5": write_hdf5,
    "HDF5, deflate": partial(write_hdf5, chunks=(32, 32, 50), compression=1),
    "MATLAB 5": write_matlab5,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="only formats whose name holds this text")
    parser.add_argument("--side", type=int, default=800, help="of the square cube, in pixels")
    options = parser.parse_args()
    cube, codes = enlarge(options.side, options.side)
    print("| format | seconds | peak GB |\n|---|--:|--:|")
    for name in (name for name in WRITERS if options.only in name):
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "labels.npy"), codes)
            path = WRITERS[name](Path(folder), cube)
            job = f"classify {path.name} --labels labels.npy --split random:30 -o map.tif -q"
            seconds, peak = command(job, folder)
        print(f"| {name} | {seconds:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
