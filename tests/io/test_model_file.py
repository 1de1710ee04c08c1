import numpy as np
import pytest

from pyg_hsi import InputError
from pyg_hsi.io import model_file
from pyg_hsi.io.model_file import read_model, write_model

CONTENT = {"name": "maïs\n", "parts": [{"weights": np.arange(60.0).reshape(6, 10).T}, None]}


def test_round_trip(tmp_path):
    write_model(tmp_path / "m", CONTENT)
    np.testing.assert_equal(read_model(tmp_path / "m"), CONTENT | {"version": 2})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-8],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data.replace(b"name", b"nome"),
    ],
)
def test_damage_is_noticed(tmp_path, damage):
    path = tmp_path / "m"
    write_model(path, CONTENT)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        read_model(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        write_model(tmp_path / "m", CONTENT)
    with pytest.raises(InputError, match="Upgrade"):
        read_model(tmp_path / "m")


def test_only_a_model_is_replaced_unasked(tmp_path):
    path = tmp_path / "cube.npy"
    np.save(path, np.ones(3))
    with pytest.raises(InputError, match="overwrite"):
        write_model(path, CONTENT)
    assert np.load(path).sum() == 3
    write_model(path, {"estimator": "first"}, overwrite=True)
    write_model(path, {"estimator": "second"})
    assert read_model(path)["estimator"] == "second"
