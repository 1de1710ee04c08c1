import hashlib
import io
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import scipy.io

from pyg_hsi import InputError, read_labels, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.datasets import DATASETS
from pyg_hsi.datasets.catalogue import DataFile
from pyg_hsi.datasets.public import PublicScene
from tests.io.samples import CUBE, GRID, geotiff, roi_text

scipy.io.savemat(buffer := io.BytesIO(), {"salinas_corrected": CUBE})
CONTENT = buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(403 if self.path == "/refuses" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"/cuts": CONTENT[:99], "/lies": CONTENT[::-1]}.get(self.path, CONTENT))

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty data folder, and a registry with none of its real addresses."""
    monkeypatch.setenv("PYG_HSI_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, dataset in DATASETS.items():
        cube, *labels = (replace(file, urls=()) for file in (dataset.cube, *dataset.labels))
        monkeypatch.setitem(DATASETS, name, replace(dataset, cube=cube, labels=tuple(labels)))
    return tmp_path / "data"


@pytest.fixture
def serve(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def serve(*paths):
            urls = tuple(f"http://127.0.0.1:{server.server_port}/{path}" for path in paths)
            cube = DataFile("Salinas_corrected.mat", hashlib.sha256(CONTENT).hexdigest(), urls)
            monkeypatch.setitem(DATASETS, "salinas", replace(DATASETS["salinas"], cube=cube))
            return server.asked

        yield serve
        server.shutdown()


def test_indian_pines_is_bundled(folder):
    [scene], [labels] = read_labelled("indian_pines")
    assert (scene.name, scene.shape) == ("indian_pines", (145, 145, 200))
    counts = dict(zip(labels.classes.names, labels.counts()))
    assert (len(counts), sum(counts.values()), counts["Oats"], counts["Woods"]) == (
        16,
        10249,
        20,
        1265,
    )
    assert np.array_equal(read_labels("Indian Pines"), labels)
    assert not folder.exists()


def test_every_scene_has_its_number_of_classes():
    counts = [len(dataset.class_names) for dataset in DATASETS.values()]
    assert counts == [16, 16, 16, 16, 9, 9, 13, 14, 15, 20, 9, 16, 22]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"indian_pines, .* pavia_university"):
        read_scene("indian_pine")


@pytest.mark.parametrize("failure", ["refuses", "cuts", "lies"])
def test_a_failure_leads_to_the_mirror_and_then_to_the_cache(serve, folder, failure):
    asked = serve(failure, "mirror")
    for _ in range(2):
        assert np.array_equal(read_scene("salinas").read(), CUBE)
    assert asked == [f"/{failure}", "/mirror"]
    assert [path.name for path in folder.iterdir()] == ["Salinas_corrected.mat"]


def test_when_all_fail_the_message_says_which_file_to_put_where(serve, folder):
    serve("refuses", "cuts", "lies")
    with pytest.raises(
        InputError, match=r"Salinas_corrected\.mat.*403.*cut short.*checksum"
    ) as error:
        read_scene("salinas")
    assert str(folder) in str(error.value)
    assert not list(folder.iterdir())


def test_a_users_own_copy_is_checked_and_never_replaced(serve, folder):
    asked = serve("mirror")
    (folder / "old").mkdir(parents=True)
    (copy := folder / "old/Salinas_corrected.mat").write_bytes(CONTENT)
    assert read_scene("salinas").files == (copy,)
    assert PublicScene("salinas").files() == [copy]
    copy.write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match="checksum differs"):
        read_scene("salinas")
    assert (asked, copy.read_bytes()) == ([], CONTENT[:-1])


@pytest.mark.parametrize(
    ("name", "page"), [("houston_2013", "uh.edu"), ("whu_hi_honghu", "whu.edu")]
)
def test_scenes_with_conditions_name_their_provider(folder, name, page):
    with pytest.raises(InputError, match=f"{page}.*{DATASETS[name].cube.name}"):
        read_scene(name)


def test_houston_2013_from_a_users_folder(tmp_path):
    geotiff(tmp_path / "2013_IEEE_GRSS_DF_Contest_CASI.tif")
    expected = np.zeros(48, int)
    for start, part in ((0, "TR"), (20, "VA")):
        regions = {f"{part} {n}": [divmod(start + n, 8)] for n in range(15)}
        path = tmp_path / f"2013_IEEE_GRSS_DF_Contest_Samples_{part}.txt"
        path.write_text(roi_text(regions, (6, 8)))
        expected[start : start + 15] = range(1, 16)
    [scene], [labels] = read_labelled(tmp_path)
    assert scene.name == "houston_2013"
    assert np.array_equal(np.ravel(labels), expected)
    assert labels.classes.names[::14] == ("Healthy grass", "Running Track")


def test_houston_2018_has_finer_labels_and_two_bands_that_are_no_spectra(folder):
    (inner := folder / "2018IEEE_Contest/Phase2").mkdir(parents=True)
    geotiff(inner / "20170218_UH_CASI_S4_NAD83.pix", np.tile(CUBE, 10), driver="PCIDSK")
    expected = np.zeros((6, 8), np.uint8)
    expected[3:, 2:4], expected[3:, 4:6] = 7, 20
    fine = expected[3:, 2:6].repeat(2, 0).repeat(2, 1)
    grid = GRID @ GRID.translation(2, 3) @ GRID.scale(0.5)
    geotiff(inner / "2018_IEEE_GRSS_DFC_GT_TR.tif", fine, transform=grid)
    [scene], [labels] = read_labelled("houston_2018")
    assert scene.good_bands.tolist() == list(range(48))
    assert labels.classes.names == ("Water", "Stadium seats")
    assert np.array_equal(labels, expected)
    assert np.array_equal(read_labels("houston_2018"), expected)


def test_every_download_has_a_mirror(monkeypatch):
    monkeypatch.undo()  # this only counts the addresses
    files = [file for one in DATASETS.values() for file in (one.cube, *one.labels) if file.sha256]
    assert len(files) == 13
    assert all(len(set(file.urls)) > 1 for file in files)


def test_pavia_centres_names_follow_its_label_map():
    names = DATASETS["pavia_centre"].class_names
    assert [names[code] for code in (3, 6, 8, 9)] == ["Meadows", "Asphalt", "Tiles", "Shadows"]
