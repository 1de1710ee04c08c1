import pytest

collect_ignore = ["pyg_hsi/viewer/qt"]  # importing it needs Qt's system libraries


@pytest.fixture(autouse=True)
def _examples_write_in_an_empty_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
