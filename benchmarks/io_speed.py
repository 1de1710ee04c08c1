"""Time each reader and writer beside the library that people would otherwise use.

    python benchmarks/io_speed.py             # two sizes, ten times apart
    python benchmarks/io_speed.py --memory    # peak memory while reading a large cube by window

"Values" opens a cube and brings every stored value into memory, beside the library's bare call.
"Scene" also drops dead bands, masks pixels and converts to float32, beside the library's call
"checked" by NumPy that does the same. Labels are read as far as each pixel's place in a class
table. Only our maps are checked against their classes, carry the names, and appear whole or not at
all; they are deflated at level 3, and the libraries' at their default of 6.
Files come from the page cache, and each figure is the best of several runs.
"""

import argparse
import json
import mmap
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import rasterio
import scipy.io
import spectral
from measure import heading, race, row
from PIL import Image
from rasterio.features import rasterize
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform
from scenes import enlarge

import pyg_hsi

INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256}
NODATA = -9999
UTM, DEGREES = rasterio.CRS.from_epsg(32633), rasterio.CRS.from_epsg(4326)
GRID = rasterio.Affine(2, 0, 364000, 0, -2, 5809000)
PALETTE = np.uint8([(0, 0, 0), *pyg_hsi.data.ClassTable.from_codes(range(1, 17)).colours])
SWEEP = """
import sys, pyg_hsi
from pyg_hsi.data.windows import Window
scene = pyg_hsi.read_scene(sys.argv[1])
for window in [*scene.windows(), *Window.whole(scene.shape).tiles(256, 256)[:20]]:
    scene.read(window)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""

# Cubes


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


def write_matlab5(folder, cube, **options):
    scipy.io.savemat(folder / "cube.mat", {"cube": cube}, **options)
    return folder / "cube.mat"


def write_matlab73(folder, cube):
    with h5py.File(folder / "cube.mat", "w", userblock_size=512) as file:
        stored = file.create_dataset("cube", data=cube.T, chunks=(8, 64, 64), compression=1)
        stored.attrs["MATLAB_class"] = np.bytes_("int16")
    return folder / "cube.mat"


def write_netcdf3(folder, cube):
    with scipy.io.netcdf_file(folder / "cube.nc", "w", version=2) as file:
        for name, size in zip(("y", "x", "band"), cube.shape):
            file.createDimension(name, size)
        file.createVariable("cube", "h", ("y", "x", "band"))[:] = cube
    return folder / "cube.nc"


def write_emit(folder, cube):
    """A float32 swath with three absent bands, which lies at 20 degrees to its map grid."""
    side = len(cube)
    swath = cube.astype(np.float32)
    swath[..., 100:103] = NODATA
    cos, sin = np.cos(np.radians(20)), np.sin(np.radians(20))
    size = int(side * (cos + sin))
    down, across = np.indices((size, size)) - size / 2
    table = np.ceil(np.add([cos * down + sin * across, cos * across - sin * down], side / 2))
    table *= ((table > 0) & (table <= side)).all(0)
    with h5py.File(folder / "cube.nc", "w") as file:
        file.create_dataset("reflectance", data=swath).attrs["_FillValue"] = np.float32(NODATA)
        file["location/glt_y"], file["location/glt_x"] = table.astype(np.int32)
        file.attrs["geotransform"] = [61.5, 0.0005, 0, 36.25, 0, -0.0005]
    return folder / "cube.nc"


def write_npy(folder, cube):
    np.save(folder / "cube.npy", cube)
    return folder / "cube.npy"


def write_npz(folder, cube, save):
    save(folder / "cube.npz", cube=cube)
    return folder / "cube.npz"


def by_spectral(path):
    return np.asarray(spectral.open_image(str(path)).load())


def by_rasterio(path):
    with rasterio.open(path.with_suffix(".img") if path.suffix == ".hdr" else path) as file:
        return file.read().transpose(1, 2, 0)


def by_h5py(path):
    with h5py.File(path) as file:
        values = file["cube"][()]
    return values.T if path.suffix == ".mat" else values


def by_loadmat(path):
    return scipy.io.loadmat(path)["cube"]


def by_netcdf_file(path):
    with scipy.io.netcdf_file(path) as file:
        return file.variables["cube"].data.astype(np.int16)


def by_lookup_table(path):
    with h5py.File(path) as file:
        rows, columns = file["location/glt_y"][()], file["location/glt_x"][()]
        values = file["reflectance"][()][rows - 1, columns - 1]
    values[rows == 0] = NODATA
    return values


def by_numpy(path):
    return np.load(path)["cube"] if path.suffix == ".npz" else np.load(path)


ENVI = {"spectral": by_spectral, "rasterio": by_rasterio}
RASTERIO, H5PY, NUMPY = {"rasterio": by_rasterio}, {"h5py": by_h5py}, {"NumPy": by_numpy}
CUBES = {
    **{f"ENVI {name}": (partial(write_envi, interleave=name), ENVI) for name in INTERLEAVES},
    "GeoTIFF, tiled": (partial(write_geotiff, **TILED), RASTERIO),
    "GeoTIFF, deflate": (partial(write_geotiff, compress="deflate", zlevel=1), RASTERIO),
    "HDF5": (write_hdf5, H5PY),
    "HDF5, chunked": (partial(write_hdf5, chunks=(32, 32, 50)), H5PY),
    "MATLAB 5": (write_matlab5, {"SciPy": by_loadmat}),
    "MATLAB 7.3, deflate": (write_matlab73, H5PY),
    "NetCDF 3": (write_netcdf3, {"SciPy": by_netcdf_file}),
    "EMIT": (write_emit, {"h5py": by_lookup_table}),
    "npy": (write_npy, NUMPY),
    "npz": (partial(write_npz, save=np.savez), NUMPY),
    "npz, deflate": (partial(write_npz, save=np.savez_compressed), NUMPY),
}


def our_values(path):
    values = owner = pyg_hsi.read_scene(path).cube[:, :]
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return values.copy("K") if isinstance(owner, mmap.mmap) else values  # a map is not yet read


def our_scene(path):
    return pyg_hsi.read_scene(path).read()


def plain_scene(read, path):
    """Float32 without constant bands, and 0 at pixels that are all 0 or lack a value."""
    stored = read(path)
    low, high = stored.min((0, 1)), stored.max((0, 1))
    if not (live := low != high).all():
        stored = stored.compress(live, axis=-1)
    valid = stored.any(-1)
    if not low[live].min() > NODATA:
        valid &= stored.min(-1) > NODATA
    if not np.isfinite(high).all():
        valid &= np.isfinite(stored).all(-1)
    values = stored.astype(np.float32, copy=False)
    values[~valid] = 0
    return values


def time_cubes(folder, side, compare, only):
    cube, _ = enlarge(side, side)
    for name, (write, libraries) in CUBES.items():
        if only in name:
            path, what = write(folder, cube), f"{name}, {side} x {side} x 200"
            bare = {library: partial(read, path) for library, read in libraries.items()}
            compare(f"{what}, values", partial(our_values, path), bare)
            checked = {f"{n}, checked": partial(plain_scene, f, path) for n, f in libraries.items()}
            if "spectral" in bare:
                checked["spectral"] = bare["spectral"]
            compare(f"{what}, scene", partial(our_scene, path), checked)
            for file in folder.iterdir():
                file.unlink()


# Labels


def write_label_geotiff(folder, codes, grid=GRID, crs=UTM):
    options = {"crs": crs, "transform": grid, "dtype": "uint8", "compress": "deflate", **TILED}
    with rasterio.open(folder / "labels.tif", "w", "GTiff", *codes.shape, 1, **options) as file:
        file.write(codes, 1)
    return folder / "labels.tif"


def write_finer_labels(folder, codes):
    return write_label_geotiff(folder, codes.repeat(2, 0).repeat(2, 1), GRID * GRID.scale(0.5))


def write_labels_in_degrees(folder, codes):
    [left], [top] = transform(UTM, DEGREES, [GRID.c], [GRID.f])
    grid = rasterio.Affine(3e-5, 0, left, 0, -1.8e-5, top)
    return write_label_geotiff(folder, codes, grid, DEGREES)


def write_picture(folder, codes, mode):
    picture = Image.fromarray(codes)
    picture.putpalette(PALETTE.tobytes())
    picture.convert(mode).save(folder / "labels.png")
    return folder / "labels.png"


def write_features(folder, codes, name, vertices):
    """In degrees, a point or a round field in each labelled block of 16 x 16 pixels."""
    import pyogrio
    import shapely

    rows, columns = 16 * np.argwhere(codes[:-16:16, :-16:16]).T
    ring = 7.3 * np.exp(2j * np.pi * np.arange(vertices) / vertices)
    pixels = (columns + 8.5 + 1j * (rows + 8.5))[:, None] + ring
    metres = GRID * (pixels.real.ravel(), pixels.imag.ravel())
    points = np.transpose(transform(UTM, DEGREES, *metres)).reshape(len(rows), vertices, 2)
    shapes = shapely.points(points[:, 0]) if vertices == 1 else shapely.polygons(points)
    options = {"crs": "EPSG:4326", "geometry_type": shapes[0].geom_type}
    classes = codes[rows, columns].astype(np.int32)
    pyogrio.raw.write(folder / name, shapely.to_wkb(shapes), [classes], ["class"], **options)
    return folder / name


def write_roi(folder, codes):
    """Every third labelled pixel of every third row."""
    regions = [3 * np.argwhere(codes[::3, ::3] == code) + 1 for code in range(1, 17)]
    lines = [f"; File Dimension: {codes.shape[1]} x {codes.shape[0]}"]
    for code, pixels in enumerate(regions, 1):
        lines += [f"; ROI name: class {code}", f"; ROI npts: {len(pixels)}"]
    lines.append(";   ID     X     Y")
    for pixels in regions:
        lines += [*(f"{n:6}{x:6}{y:6}" for n, (y, x) in enumerate(pixels.tolist(), 1)), ""]
    (folder / "labels.txt").write_text("\n".join(lines))
    return folder / "labels.txt"


def places(codes):
    """Each pixel's place among the codes that are present, and -1 for 0."""
    present = np.bincount(codes.ravel()) > 0
    present[0] = False
    return (present.cumsum() - 1).astype(np.int16).take(codes)


def drawn_places(geometries, codes, shape):
    """Drawn in rising and in falling order of class, to leave out pixels that two classes claim."""
    pairs = [(geometries[n], codes[n]) for n in np.argsort(codes)]
    top, bottom = (rasterize(pairs[::n], shape, transform=GRID, dtype="uint8") for n in (1, -1))
    return places(top * (top == bottom))


def labels_by_rasterio(path, shape):
    with rasterio.open(path) as file:
        if file.transform == GRID:
            return places(file.read(1))
        grid = {"crs": UTM, "transform": GRID, "height": shape[0], "width": shape[1]}
        # GDAL's default tolerance, an eighth of a pixel, gives other labels along the edges.
        with WarpedVRT(file, tolerance=1e-4, **grid) as warped:
            return places(warped.read(1))


def labels_by_pillow(path, shape):
    picture = Image.open(path)
    if picture.mode == "P":
        return places(np.asarray(picture))
    packed = np.frombuffer(picture.tobytes("raw", "BGRX"), "<u4").reshape(shape)
    return np.searchsorted(np.unique(packed), packed).astype(np.int16) - 1


def labels_by_pyogrio(path, shape):
    import pyogrio
    import shapely

    meta, _, geometries, [codes] = pyogrio.raw.read(path, columns=["class"])
    project = partial(transform, meta["crs"], UTM)
    shapes = shapely.transform(shapely.from_wkb(geometries), project, interleaved=False)
    if meta["geometry_type"] == "Point":
        columns, rows = np.int64(~GRID * shapely.get_coordinates(shapes).T)
        image = np.zeros(shape, np.uint8)
        image[rows, columns] = codes
        return places(image)
    return drawn_places([one.__geo_interface__ for one in shapes], codes, shape)


def labels_by_json(path, shape):
    features = json.loads(path.read_bytes())["features"]
    shapes = rasterio.warp.transform_geom(DEGREES, UTM, [one["geometry"] for one in features])
    codes = [one["properties"]["class"] for one in features]
    return drawn_places(shapes, codes, shape)


def labels_by_loadtxt(path, shape):
    counts = [int(count) for count in re.findall(r"ROI npts: (\d+)", path.read_text())]
    columns, rows = np.loadtxt(path, int, ";", usecols=(1, 2), unpack=True) - 1
    index = np.full(shape, -1, np.int16)
    index[rows, columns] = np.repeat(np.arange(len(counts)), counts)
    return index


WARP, PILLOW = {"rasterio": labels_by_rasterio}, {"Pillow": labels_by_pillow}
OGR = {"pyogrio + rasterio": labels_by_pyogrio}
JSON = {"json + rasterio": labels_by_json}
LABELS = {
    "Label GeoTIFF": (write_label_geotiff, WARP),
    "Label GeoTIFF on a finer grid": (write_finer_labels, WARP),
    "Label GeoTIFF in another CRS": (write_labels_in_degrees, WARP),
    "Label PNG, palette": (partial(write_picture, mode="P"), PILLOW),
    "Label PNG, RGB": (partial(write_picture, mode="RGB"), PILLOW),
    "Polygons, GeoPackage": (partial(write_features, name="features.gpkg", vertices=24), OGR),
    "Polygons, GeoJSON": (partial(write_features, name="features.geojson", vertices=24), JSON),
    "Points, Shapefile": (partial(write_features, name="features.shp", vertices=1), OGR),
    "ROI text": (write_roi, {"NumPy": labels_by_loadtxt}),
}


def our_labels(path, scene):
    field = "class" if path.stem == "features" else None
    return pyg_hsi.read_labels(path, scene, field=field).index


def time_labels(folder, side, compare, only):
    codes, scene = labelled_grid(side)
    for name, (write, libraries) in LABELS.items():
        if only in name:
            path = write(folder, codes)
            others = {n: partial(read, path, codes.shape) for n, read in libraries.items()}
            compare(f"{name}, {side} x {side}", partial(our_labels, path, scene), others)


def labelled_grid(side):
    cube, codes = enlarge(side, side, 1)
    place = pyg_hsi.data.Georeference(tuple(GRID)[:6], UTM.to_wkt())
    return codes, pyg_hsi.Scene(cube, georeference=place)


# Maps


def map_by_rasterio(path, codes):
    options = {"tiled": True, "compress": "deflate"} if path.suffix == ".tif" else {}
    options |= {"crs": UTM, "transform": GRID, "dtype": "uint8", "nodata": 0}
    data, driver = (path, "GTiff") if path.suffix == ".tif" else (path.with_suffix(".img"), "ENVI")
    with rasterio.open(data, "w", driver, *codes.shape, 1, **options) as file:
        file.write_colormap(1, dict(enumerate(map(tuple, PALETTE.tolist()))))
        file.write(codes, 1)


def map_by_pillow(path, codes):
    picture = Image.fromarray(codes)
    picture.putpalette(PALETTE.tobytes())
    picture.save(path)


MAPS = {
    ".tif": {"rasterio": map_by_rasterio},
    ".hdr": {"rasterio": map_by_rasterio},
    ".png": {"Pillow": map_by_pillow},
}


def time_maps(folder, side, compare, only):
    codes, scene = labelled_grid(side)
    classes = pyg_hsi.Labels.from_codes(codes).classes
    for ending, libraries in MAPS.items():
        if only in (name := f"Writing a {ending} map"):
            ours = partial(pyg_hsi.write_map, folder / f"ours{ending}", codes, scene, classes)
            theirs = folder / f"theirs{ending}"
            others = {n: partial(write, theirs, codes) for n, write in libraries.items()}
            compare(f"{name}, {side} x {side}", ours, others)


def compare(what, ours, others, rounds):
    """Print a row for each alternative, once it is seen to give the same result."""
    expected = ours()
    for name, other in others.items():
        if np.mean(other() != expected) > 1e-4:
            raise AssertionError(f"{what}: {name} gives another result.")
    del expected
    our_time, *their_times = race(ours, *others.values(), rounds=rounds)
    for name, their_time in zip(others, their_times):
        row(what, 1000 * our_time, name, 1000 * their_time)


def speed(only):
    for part, sides in (
        (time_cubes, (160, 506)),
        (time_labels, (640, 2024)),
        (time_maps, (640, 2024)),
    ):
        heading("ms")
        for side, rounds in zip(sides, (7, 2)):
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), side, partial(compare, rounds=rounds), only)


def memory(only, height, width):
    print("| format | file, MB | peak resident memory, MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        cube = np.memmap(Path(scratch, "source"), np.int16, "w+", shape=(height, width, 200))
        enlarge(height, width, out=cube)
        for name, (write, _) in CUBES.items():
            # Two are only read whole, and this script writes only a square granule.
            if only in name and name not in ("MATLAB 5", "npz, deflate", "EMIT"):
                with tempfile.TemporaryDirectory() as folder:
                    command = [sys.executable, "-c", SWEEP, write(Path(folder), cube)]
                    peak = int(subprocess.check_output(command)) / 1000
                print(f"| {name} | {cube.nbytes / 1e6:.0f} | {peak:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="only formats whose name holds this text")
    parser.add_argument("--memory", action="store_true", help="measure memory instead (Linux)")
    parser.add_argument("--shape", type=int, nargs=2, default=[512, 4000], help="for --memory")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.memory:
        memory(options.only, *options.shape)
    else:
        speed(options.only)


if __name__ == "__main__":
    main()
