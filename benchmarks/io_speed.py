"""Time each reader beside the library that people would otherwise use.

    python benchmarks/io_speed.py             # two sizes, ten times apart
    python benchmarks/io_speed.py --memory    # peak memory while reading a large cube by window

"Values" opens a file and brings every stored value into memory, which is what the alternatives do.
"Scene" also finds the bad bands and invalid pixels and converts to float32. Files are read from
the page cache, and each figure is the best of several runs.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import rasterio
import scipy.io
import spectral
from scenes import enlarge

import pyg_hsi

INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256}
SWEEP = """
import sys, pyg_hsi
from pyg_hsi.data.windows import Window
scene = pyg_hsi.read_scene(sys.argv[1])
for window in [*scene.windows(), *Window.whole(scene.shape).tiles(256, 256)[:20]]:
    scene.read(window)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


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
    with rasterio.open(path, "w", "GTiff", width, height, bands, dtype="int16", **options) as file:
        for top in range(0, height, 256):
            strip = cube[top : top + 256].transpose(2, 0, 1)
            file.write(strip, window=((top, top + strip.shape[1]), (0, width)))
    return path


def write_hdf5(folder, cube, **options):
    with h5py.File(folder / "cube.h5", "w") as file:
        file.create_dataset("cube", data=cube, **options)
    return folder / "cube.h5"


def write_matlab(folder, cube):
    scipy.io.savemat(folder / "cube.mat", {"cube": cube})
    return folder / "cube.mat"


def write_npy(folder, cube):
    np.save(folder / "cube.npy", cube)
    return folder / "cube.npy"


def by_rasterio(path):
    with rasterio.open(path.with_suffix(".img") if path.suffix == ".hdr" else path) as file:
        return file.read()


def by_h5py(path):
    with h5py.File(path) as file:
        return file["cube"][()]


def stored_values(path):
    values = pyg_hsi.read_scene(path).cube[:, :]
    return values if values.flags.writeable else values.copy("K")  # a map is not yet read


ENVI = {"spectral": lambda path: spectral.open_image(str(path)).load(), "rasterio": by_rasterio}
FORMATS = {
    **{f"ENVI {name}": (partial(write_envi, interleave=name), ENVI) for name in INTERLEAVES},
    "GeoTIFF, tiled": (partial(write_geotiff, **TILED), {"rasterio": by_rasterio}),
    "GeoTIFF, deflate": (
        partial(write_geotiff, compress="deflate", zlevel=1),
        {"rasterio": by_rasterio},
    ),
    "HDF5": (write_hdf5, {"h5py": by_h5py}),
    "HDF5, chunked": (partial(write_hdf5, chunks=(32, 32, 50)), {"h5py": by_h5py}),
    "MATLAB 5": (write_matlab, {"SciPy": scipy.io.loadmat}),
    "NumPy": (write_npy, {"NumPy": np.load}),
}


def best(read, path, clock, repeats):
    times = []
    for _ in range(repeats):
        start = clock()
        read(path)
        times.append(clock() - start)
    return 1000 * min(times)


def speed(formats, sides, clock, repeats):
    print("| format | size | alternative | its ms | values, ms | ratio | scene, ms | ratio |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for side in sides:
        cube, _ = enlarge(side, side)
        for name, (write, alternatives) in formats.items():
            with tempfile.TemporaryDirectory() as folder:
                timed = partial(best, path=write(Path(folder), cube), clock=clock, repeats=repeats)
                values = timed(stored_values)
                scene = timed(lambda path: pyg_hsi.read_scene(path).read())
                for other, read in alternatives.items():
                    theirs = timed(read)
                    print(
                        f"| {name} | {side} x {side} x 200 | {other} | {theirs:.1f} | {values:.1f} "
                        f"| {theirs / values:.1f}x | {scene:.1f} | {theirs / scene:.1f}x |"
                    )


def memory(formats, height, width):
    print("| format | file, MB | peak resident memory, MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        cube = np.memmap(Path(scratch, "source"), np.int16, "w+", shape=(height, width, 200))
        enlarge(height, width, out=cube)
        for name, (write, _) in formats.items():
            if name != "MATLAB 5":  # which can only be read whole
                with tempfile.TemporaryDirectory() as folder:
                    command = [sys.executable, "-c", SWEEP, write(Path(folder), cube)]
                    peak = int(subprocess.check_output(command)) / 1000
                print(f"| {name} | {cube.nbytes / 1e6:.0f} | {peak:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sides", type=int, nargs="+", default=[160, 506])
    parser.add_argument("--only", default="", help="only formats whose name holds this text")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is shared")
    parser.add_argument("--memory", action="store_true", help="measure memory instead (Linux)")
    parser.add_argument("--shape", type=int, nargs=2, default=[512, 4000], help="for --memory")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    formats = {name: how for name, how in FORMATS.items() if options.only in name}
    if options.memory:
        memory(formats, *options.shape)
    else:
        clock = time.process_time if options.cpu_time else time.perf_counter
        speed(formats, options.sides, clock, options.repeats)


if __name__ == "__main__":
    main()
