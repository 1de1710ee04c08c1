"""Small files in each format, written without the code under test."""

import json

import h5py
import numpy as np
import rasterio
from rasterio import Affine

SPECTRUM = np.array([0, 50, 0, 50, 0], np.int16)  # by which a file shows its axis of bands
CUBE = np.random.default_rng(0).integers(20, 70, (6, 8, 5), np.int16) + SPECTRUM
CODES = np.array([0, 1, 10, 300])[np.arange(48).reshape(6, 8) // 4 % 4]
WAVELENGTHS = [450.0, 550.0, 650.0, 1400.0, 2200.0]
UTM = "EPSG:32633"
GRID = Affine(30, 0, 364000, 0, -30, 5809000)
MAP_INFO = "map info = {UTM, 1, 1, 364000, 5809000, 30, 30, 33, North, WGS-84, units=Meters}\n"
ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}


def listed(key, values):
    return f"{key} = {{{', '.join(map(str, values))}}}\n"


def envi(folder, cube=CUBE, more="", interleave="bip", offset=0, names=("x.hdr", "x.img")):
    cube = np.atleast_3d(cube)
    order = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    (folder / names[1]).write_bytes(b"\xff" * offset + cube.transpose(order).tobytes())
    text = (
        f"ENVI\nsamples = {cube.shape[1]}\nlines = {cube.shape[0]}\nbands = {cube.shape[2]}\n"
        f"header offset = {offset}\ndata type = {ENVI_TYPES[cube.dtype.str[1:]]}\n"
        f"interleave = {interleave}\nbyte order = {int(cube.dtype.str[0] == '>')}\n{more}"
    )
    (folder / names[0]).write_text(text, "utf-8")
    return folder / names[0]


def geotiff(path, cube=CUBE, edit=None, transform=GRID, crs=UTM, driver="GTiff", **options):
    cube = np.atleast_3d(cube)
    height, width, bands = cube.shape
    with rasterio.open(
        path, "w", driver, width, height, bands, crs, transform, cube.dtype, **options
    ) as file:
        file.write(cube.transpose(2, 0, 1))
        if edit:
            edit(file)
    return path


def npy(path, array=CUBE):
    np.save(path, array)
    return path


def hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def matlab73(path, compression=None, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            stored = file.create_dataset(name, data=np.atleast_2d(array).T, compression=compression)
            stored.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def box(left, top, right, bottom):
    """A polygon by the columns and rows of GRID."""
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return {"type": "Polygon", "coordinates": [[place(*corner) for corner in corners]]}


def point(column, row):
    return {"type": "Point", "coordinates": place(column, row)}


def place(column, row):
    return [GRID.c + GRID.a * column, GRID.f + GRID.e * row]


def geojson(path, shapes, crs=UTM):
    features = [
        {"type": "Feature", "geometry": shape, "properties": {"id": number, "crop": value}}
        for number, (shape, value) in enumerate(shapes)
    ]
    content = {"type": "FeatureCollection", "features": features}
    if crs:
        content["crs"] = {"type": "name", "properties": {"name": crs}}
    path.write_text(json.dumps(content))
    return path


def roi_text(regions, shape):
    """ENVI Classic's export of ``{name: [(row, column), ...]}``."""
    lines = ["; ENVI Output of ROIs (4.8)", f"; Number of ROIs: {len(regions)}"]
    lines.append(f"; File Dimension: {shape[1]} x {shape[0]}")
    for number, (name, pixels) in enumerate(regions.items()):
        lines += [";", f"; ROI name: {name}", f"; ROI rgb value: {{{number}, 205, 0}}"]
        lines.append(f"; ROI npts: {len(pixels)}")
    lines.append(";   ID     X    Y        Lat         Lon")
    for pixels in regions.values():
        lines += [f"{n:6} {c + 1:5} {r + 1:4}  29.72  -95.35" for n, (r, c) in enumerate(pixels, 1)]
        lines.append("")
    return "\n".join(lines)
