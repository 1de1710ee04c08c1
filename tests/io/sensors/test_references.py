import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyg_hsi import InputError, read_scene
from pyg_hsi.cli.main import main
from tests.io.samples import CUBE, envi

_rng = np.random.default_rng(0)
DARK = _rng.integers(90, 110, (3, 8, 5)).astype("u2")
WHITE = _rng.integers(2000, 4000, (4, 8, 5)).astype("u2")
COUNTS = CUBE.astype("u2") * 3  # some are below the dark current
EXPECTED = (COUNTS - DARK.mean(0)) / (WHITE.mean(0) - DARK.mean(0))


def capture(folder, counts=COUNTS, white=WHITE, prefixes=("WHITEREF_", "DARKREF_")):
    for prefix, values in zip(("", *prefixes), (counts, white, DARK)):
        envi(folder, values, interleave="bil", names=(f"{prefix}x.hdr", f"{prefix}x.raw"))
    return folder / "x.hdr"


@pytest.mark.parametrize("given", ["capture/x.hdr", "capture/x.raw", "capture", "."])
def test_references_beside_a_cube_apply_by_column(tmp_path, given):
    (tmp_path / "capture").mkdir()
    capture(tmp_path / "capture")
    scene = read_scene(tmp_path / given)
    assert_allclose(scene.read(), EXPECTED, atol=1e-6)
    assert_allclose(scene.read(np.s_[1:4, 3:7]), EXPECTED[1:4, 3:7], atol=1e-6)
    assert np.array_equal(read_scene(tmp_path / given, references=False).read(), COUNTS)


def test_references_may_have_any_name(tmp_path):
    path, white, dark = capture(tmp_path, prefixes="wd"), tmp_path / "wx.hdr", tmp_path / "dx.raw"
    assert_allclose(read_scene(path, white=white, dark=dark).read(), EXPECTED, atol=1e-6)
    assert_allclose(read_scene(path, white=white).read(), COUNTS / WHITE.mean(0), atol=1e-6)
    with pytest.raises(InputError, match="swapped"):
        read_scene(path, white=dark, dark=white)
    with pytest.raises(InputError, match=r"has 4 bands, but .* has 5"):
        read_scene(path, white=envi(tmp_path, WHITE[..., :4], names=("y.hdr", "y.raw")))


def test_the_command_line_takes_references(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(capture(tmp_path).parent)
    for options, kind in ("--no-references", "uint16"), ("--white WHITEREF_x.hdr", "float32"):
        main(["info", "x.hdr", *options.split()])
        assert kind in capsys.readouterr().out


def test_a_cropped_cube_takes_each_bands_mean(tmp_path, notes):
    dark, white = DARK.mean((0, 1)), WHITE.mean((0, 1))
    scene = read_scene(capture(tmp_path, COUNTS[:, :6]))
    assert_allclose(scene.read(), (COUNTS[:, :6] - dark) / (white - dark), atol=1e-6)
    assert "each band's mean" in notes.text


@pytest.mark.parametrize("fill", [0, -9999])
def test_fill_and_dead_columns_have_no_data(tmp_path, fill):
    counts, white = COUNTS.astype("i2"), WHITE.copy()
    counts[0], white[:, 2], white[:, 5, 0] = fill, 0, 0
    scene = read_scene(capture(tmp_path, counts, white))
    assert np.array_equal(scene.valid, np.outer(np.arange(6) != 0, np.arange(8) != 2))
    assert_allclose(scene.read()[1:, 5, 0], EXPECTED[1:, 5, 1], atol=1e-6)
