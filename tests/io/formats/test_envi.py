import re
from pathlib import Path

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError, read_scene
from pyg_hsi.io.formats.envi_header import MAX_HEADER_BYTES, parse_header
from tests.io.samples import CUBE, ENVI_TYPES, GRID, MAP_INFO, WAVELENGTHS, envi, geotiff, listed

FACTS = (
    "wavelength units = Micrometers\n"
    + listed("wavelength", np.divide(WAVELENGTHS, 1000))
    + listed("bbl", [1, 1, 1, 0, 1])
    + "data ignore value = -99\n"
    + MAP_INFO
)


def check_facts(scene):
    assert np.array_equal(scene.read(), CUBE[..., [0, 1, 2, 4]])
    assert scene.wavelengths.tolist() == WAVELENGTHS
    assert scene.nodata == -99
    assert scene.georeference.transform == tuple(GRID)[:6]
    assert rasterio.CRS.from_wkt(scene.georeference.crs).to_epsg() == 32633


@pytest.mark.parametrize(
    "names",
    [
        ("x.hdr", "x.img"),
        ("x.img.hdr", "x.img"),
        ("x.hdr", "x"),
        ("x.hdr", "x.rfl"),
        ("X.HDR", "X.BIL"),
        ("a.b[1].hdr", "a.b[1].dat"),
    ],
)
def test_either_file_of_a_pair_opens_it(tmp_path, names):
    envi(tmp_path, names=names)
    for name in names:
        scene = read_scene(tmp_path / name)
        assert np.array_equal(scene.read(), CUBE)
        assert {file.name for file in scene.files} == set(names)


def test_a_missing_partner_lists_the_paths_tried(tmp_path):
    header = envi(tmp_path, names=("x.hdr", "y.img"))
    geotiff(tmp_path / "x.tif")
    with pytest.raises(InputError, match=r"no data file.*x\.img.*x\.dat"):
        read_scene(header)
    with pytest.raises(InputError, match=r"y\.img\.hdr.*y\.hdr"):
        read_scene(tmp_path / "y.img")


def test_two_possible_data_files_are_not_guessed_between(tmp_path):
    envi(tmp_path, names=("x.hdr", "x.dat"))
    with pytest.raises(InputError, match=r"x\.img, x\.dat"):
        read_scene(envi(tmp_path))


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("order", "<>")
def test_every_layout_gives_the_same_values(tmp_path, interleave, order):
    for kind in ENVI_TYPES:
        scene = read_scene(envi(tmp_path, CUBE.astype(order + kind), "", interleave, offset=37))
        assert np.array_equal(scene.read(), CUBE)
        assert np.array_equal(scene.read(np.s_[2:5, 1:7]), CUBE[2:5, 1:7])


VARIANTS = {
    "clean": str.encode,
    "upper case": lambda text: text.upper().encode(),
    "lower case": lambda text: text.lower().encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "comments": lambda text: text.replace(
        "\nbands = 5", "\n; bands = {9\nbands = 5 ; all"
    ).encode(),
    "comment in a list": lambda text: text.replace("0.55,", "\n; green\n0.55,").encode(),
    "empty values": lambda text: (
        f"{text}sensor type =\nfwhm = {{}}\ndata gain values = {{ }}".encode()
    ),
    "Latin-1": lambda text: text.replace("Micrometers", "µm").encode("latin-1"),
    "UTF-8": lambda text: text.replace("Micrometers", "µm").encode(),
    "no byte order": lambda text: text.replace("byte order = 0\n", "").encode(),
    "tabs": lambda text: text.replace(" = ", "\t=\t").encode(),
    "no spaces": lambda text: text.replace(" = ", "=").replace(", ", ",").encode(),
    "a line for each item": lambda text: text.replace(", ", ",\n  ").encode(),
    "brace on the next line": lambda text: text.replace("= {", "=\n{").encode(),
    "trailing comma": lambda text: text.replace("2.2}", "2.2,}").encode(),
    "long line": lambda text: text.replace("ENVI\n", f"ENVI\nhistory = {'x' * 20000}\n").encode(),
    "keys in a description": lambda text: f"{text}description = {{\nbands = 7\n}}".encode(),
    "braces in a description": lambda text: f"{text}description = {{a {{b}}\nbands = 7}}".encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_give_the_clean_result(tmp_path, variant):
    header = envi(tmp_path, more=FACTS)
    header.write_bytes(VARIANTS[variant](header.read_text()))
    check_facts(read_scene(header))


def test_a_short_data_file_is_refused_with_both_sizes(tmp_path):
    header = envi(tmp_path)
    (tmp_path / "x.img").write_bytes(CUBE.tobytes()[:-2])
    with pytest.raises(InputError, match=r"478 bytes.*480"):
        read_scene(header)


def test_a_long_data_file_is_reported(tmp_path, notes):
    header = envi(tmp_path)
    (tmp_path / "x.img").write_bytes(CUBE.tobytes() * 2)
    read_scene(header)
    assert "480 bytes more" in notes.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lines = 999999999999", "header describes 79,999,999,999,920"),
        ("bands = 10001", "at most 10,000"),
        ("samples = -4", "at least 1"),
        ("samples = 2.5", "whole number"),
        ("samples = nan", "whole number"),
        ("samples = many", "expected numbers"),
        ("data type = 6", "integers or real numbers"),
        ("interleave = abc", "bsq, bil or bip"),
        ("byte order = 2", "0 or 1"),
        ("file type = ENVI Spectral Library", "spectral library"),
        ("file compression = 1", "file compression"),
        ("wavelength = {1, 2}", "5 numbers, not 2"),
        ("wavelength = {1, 2", "no closing brace"),
        ("band names = {a,\nbbl = {1}", "no closing brace"),
        ("map info = {UTM, 1, 1}", "map info"),
        ("reflectance scale factor = nan", "not finite"),
        pytest.param("history = " + "x" * MAX_HEADER_BYTES, "limit of .* for a header", id="huge"),
    ],
)
def test_bad_headers_say_what_is_wrong(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read_scene(envi(tmp_path, more=line))


def test_a_picture_that_ends_in_hdr_is_named(tmp_path):
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\x80")
    with pytest.raises(InputError, match="Radiance HDR picture"):
        read_scene(tmp_path / "sky.hdr")


def test_declared_scales_are_applied(tmp_path):
    more = listed("data gain values", [1, 2, 3, 4, 5]) + listed("data offset values", [10] * 5)
    scene = read_scene(envi(tmp_path, more=more + "reflectance scale factor = 100"))
    assert np.allclose(scene.read(), (CUBE * np.arange(1, 6) + 10) / 100)


def test_reflectance_gains_come_before_those_of_radiance(tmp_path):
    more = listed("data gain values", [9] * 5) + listed("data reflectance offset values", [1] * 5)
    more += listed("data reflectance gain values", [1, 2, 3, 4, 5])
    assert np.allclose(read_scene(envi(tmp_path, more=more)).read(), CUBE * np.arange(1, 6) + 1)


def test_a_rotated_grid_passes_through_its_tie_point(tmp_path):
    line = MAP_INFO.replace("1, 1,", "4, 3,").replace("}", ", rotation=30}")
    place = np.reshape(read_scene(envi(tmp_path, more=line)).georeference.transform, (2, 3))
    assert place @ (3, 2, 1) == pytest.approx((364000, 5809000), abs=1e-6)


@pytest.mark.parametrize("spelling", ["rotation=-66.0", "ROTATION = -66", "rotation  -66.000"])
def test_a_rotated_grid_lies_where_gdal_puts_it(tmp_path, spelling):
    envi(tmp_path, more=MAP_INFO.replace("}", ", rotation=-66}"))
    with rasterio.open(tmp_path / "x.img") as file:
        expected = tuple(file.transform)[:6]
    scene = read_scene(envi(tmp_path, more=MAP_INFO.replace("}", f", {spelling}}}")))
    assert scene.georeference.transform == expected
    assert abs(expected[1]) > 20


@pytest.mark.parametrize(("zone", "epsg"), [("South", 32733), ("T", 32633), ("H", 32733)])
def test_a_latitude_band_gives_the_hemisphere(tmp_path, zone, epsg):
    scene = read_scene(envi(tmp_path, more=MAP_INFO.replace("North", zone)))
    assert rasterio.CRS.from_wkt(scene.georeference.crs).to_epsg() == epsg


def test_an_arbitrary_grid_has_no_crs(tmp_path):
    scene = read_scene(envi(tmp_path, more="map info = {Arbitrary, 1, 1, 5, 9, 2, 2, 0, North}"))
    assert scene.georeference.crs is None


def test_a_header_gives_a_tiff_its_wavelengths(tmp_path):
    header = envi(tmp_path, more="file type = TIFF\n" + FACTS, names=("x.hdr", "x.tif"))
    (tmp_path / "x.tif").unlink()
    check_facts(read_scene(geotiff(tmp_path / "x.tif")))
    check_facts(read_scene(header))


@given(
    st.dictionaries(
        st.from_regex(r"[a-z]{1,6}( [a-z]{1,6})?", fullmatch=True),
        st.lists(st.floats(allow_nan=False), min_size=1, max_size=6),
    ),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([",", " , ", ",\n"]),
    st.sampled_from([str.upper, str.title, str]),
)
def test_any_lists_survive_any_spelling(fields, newline, comma, case):
    lines = [f"{case(key)} = {{{comma.join(map(repr, values))}}}" for key, values in fields.items()]
    header = parse_header(newline.join(["ENVI", *lines]), Path("x.hdr"))
    assert {key: header.numbers(key).tolist() for key in header} == fields


@given(
    st.lists(st.tuples(st.integers(0, 300), st.text("{}=,;\n -.09e\0é", max_size=3)), max_size=4)
)
def test_a_garbled_header_opens_or_is_refused(tmp_path_factory, edits):
    header = envi(tmp_path_factory.mktemp("envi"), more=FACTS)
    text = header.read_text()
    for at, new in edits:
        text = text[:at] + new + text[at + 1 :]
    header.write_text(text, "utf-8")
    try:
        scene = read_scene(header)
    except InputError as error:
        assert re.search(r"x\.(hdr|img)", str(error))
    else:
        assert scene.read().shape[:2] == scene.shape[:2]


@pytest.mark.parametrize("pad", ["", " "])
def test_a_long_header_with_a_byte_order_mark_is_found_from_its_data(tmp_path, pad):
    header = envi(tmp_path, more=f"description = {{{pad}{'µ' * 900}}}\n")
    header.write_text(header.read_text("utf-8"), "utf-8-sig")
    assert np.array_equal(read_scene(tmp_path / "x.img").read(), CUBE)
