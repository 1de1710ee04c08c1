"""What happens to bad bands, bad pixels, masks and other units between a file and a map."""

import numpy as np
import pytest
import scipy.io

import pyg_hsi
from pyg_hsi import InputError, read_scene
from tests.io.samples import CUBE, GRID, WAVELENGTHS, envi, geotiff, hdf5, listed, matlab73, npy

CENTRES = np.linspace(400, 950, 12)


def classify(scene, codes):
    train = np.where(np.arange(codes.size).reshape(codes.shape) % 7 == 0, codes, 0)
    return pyg_hsi.SVMClassifier().fit(scene, train)


def test_bad_bands_go_before_pixels_are_masked(tmp_path):
    cube = np.dstack([CUBE, CUBE]).astype(np.float32)
    cube[..., 0], cube[..., 1], cube[..., 2] = -99, np.nan, 7
    cube[0, 0, 5], cube[0, 1, 6], cube[0, 2, 7], cube[0, 3, 3:] = -99, np.nan, np.inf, 0
    cube[0, 3, :3] = 0
    more = "data ignore value = -99\n" + listed("bbl", [1, 1, 1, 0] + [1] * 6)
    scene = read_scene(envi(tmp_path, cube, more))
    dropped = {reason: bands.tolist() for reason, bands in scene.dropped_bands.items()}
    assert dropped == {"flagged": [3], "nodata": [0, 1], "constant": [2]}
    assert np.flatnonzero(~scene.valid).tolist() == [0, 1, 2, 3]
    assert not scene.read()[0, :4].any()


def test_options_take_the_place_of_the_files_own(tmp_path):
    more = listed("wavelength", WAVELENGTHS) + "reflectance scale factor = 10"
    nodata = int(CUBE[0, 0, 1])
    scene = read_scene(
        envi(tmp_path, more=more), drop_bands="1,1350-1450nm", nodata=nodata, scale=2
    )
    kept = CUBE[..., [1, 2, 4]]
    assert np.array_equal(scene.read(), kept * 2 * (kept != nodata).all(-1, keepdims=True))
    with pytest.raises(InputError, match="positive"):
        read_scene(envi(tmp_path), scale=0)


def test_the_users_nodata_of_zero_marks_by_one_band_and_the_files_by_all(tmp_path):
    cube = CUBE.copy()
    cube[0, 0, 2] = cube[1, 1] = cube[..., 4] = 0
    for path in (envi(tmp_path, cube, "data ignore value = 0"), npy(tmp_path / "x.npy", cube)):
        assert np.argwhere(~read_scene(path).valid).tolist() == [[1, 1]]
        scene = read_scene(path, nodata=0)
        assert np.argwhere(~scene.valid).tolist() == [[0, 0], [1, 1]]
        assert scene.good_bands.tolist() == [0, 1, 2, 3]


def test_a_mask_keeps_what_is_not_zero(tmp_path):
    keep = CUBE[..., 0] > 50
    path = geotiff(tmp_path / "x.tif")
    wider = np.pad(keep * np.uint8(255), ((2, 0), (1, 3)))
    masks = [
        keep,
        np.where(keep, 0.5, np.nan),
        npy(tmp_path / "mask.npy", keep),
        hdf5(tmp_path / "mask.h5", gt=~keep, good_mask=keep),
        geotiff(tmp_path / "mask.tif", wider, transform=GRID @ GRID.translation(-1, -2)),
    ]
    for mask in masks:
        assert np.array_equal((scene := read_scene(path, mask=mask)).valid, keep)
    assert scene.files == (path, tmp_path / "mask.tif")


def test_bad_masks_are_refused(tmp_path):
    path = geotiff(tmp_path / "x.tif")
    for mask, message in [
        (np.zeros((6, 8)), "no pixel"),
        (np.ones((3, 3)), "grid"),
        (path, "5 bands"),
    ]:
        with pytest.raises(InputError, match=message):
            read_scene(path, mask=mask)


def test_one_real_scene_in_every_form_gives_one_map(tmp_path):
    cube = read_scene("indian_pines").cube[30:70, 20:70][..., ::8].astype(np.int16)
    codes = np.asarray(pyg_hsi.read_labels("indian_pines"))[30:70, 20:70]
    scipy.io.savemat(tmp_path / "v5.mat", {"x": cube.astype(float)})
    np.savez_compressed(tmp_path / "x.npz", cube)
    paths = [
        *(
            envi(tmp_path, cube.astype(">u2"), "", order, 9, (f"{order}.hdr", order))
            for order in ("bsq", "bil", "bip")
        ),
        geotiff(tmp_path / "x.tif", cube, compress="lzw"),
        matlab73(tmp_path / "v73.mat", x=cube),
        hdf5(tmp_path / "x.h5", x=cube),
        npy(tmp_path / "x.npy", np.asfortranarray(cube)),
        tmp_path / "v5.mat",
        tmp_path / "x.npz",
    ]
    expected = classify(cube, codes).predict(cube)
    assert len(np.unique(expected)) > 3
    for scene in map(read_scene, paths):
        assert np.array_equal(classify(scene, codes).predict(scene), expected), scene


@pytest.mark.parametrize(
    "change",
    [
        lambda cube: (cube * 15).astype(np.uint16),
        lambda cube: (cube - 2500).astype(np.int16),
        lambda cube: cube / 10000,
        lambda cube: np.where(np.arange(cube.size).reshape(cube.shape) == 13, 1e9, cube),
    ],
    ids=["above 32767", "negative", "scaled", "wild"],
)
def test_other_number_forms_give_the_clean_map(tmp_path, fields, change):
    cube, codes = fields
    scene = read_scene(envi(tmp_path, change(cube)))
    assert (classify(scene, codes).predict(scene) != codes).sum() <= 1


def test_a_model_finds_its_bands_and_units_in_another_file(tmp_path, fields):
    cube, codes = fields

    def scene(values, centres, more=""):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        return read_scene(envi(folder, values, listed("wavelength", centres) + more))

    model = classify(scene(cube / 10000, CENTRES), codes)
    order = np.random.default_rng(0).permutation(13)
    more, centres = np.dstack([cube, cube[..., 0]])[..., order], np.append(CENTRES, 2000)[order]
    declared = scene(more, centres / 1000, "reflectance scale factor = 10000")
    assert np.array_equal(model.predict(declared), codes)
    with pytest.raises(InputError, match="units"):
        model.predict(scene(cube, CENTRES))
    with pytest.raises(InputError, match=r"400 to 950 nm.*400 to 650 nm"):
        model.predict(scene(cube[..., :6] / 10000, CENTRES[:6]))


def test_half_of_a_small_class_trains(tmp_path, fields):
    codes = fields[1].copy()
    codes[0, :6] = 7
    train, test = pyg_hsi.split(pyg_hsi.read_labels(npy(tmp_path / "gt.npy", codes)), "random:30")
    assert (train.counts().tolist(), test.counts()[1]) == ([30, 3, 30, 30], 3)


def test_one_class_and_too_many_clusters_are_refused(tmp_path):
    scene = read_scene(envi(tmp_path))
    labels = pyg_hsi.read_labels(npy(tmp_path / "gt.npy", np.full((6, 8), 4)), scene)
    with pytest.raises(InputError, match="only class 4"):
        pyg_hsi.SVMClassifier().fit(scene, labels)
    with pytest.raises(InputError, match="49 clusters of 48"):
        pyg_hsi.KMeansClusterer(49).fit(scene)
