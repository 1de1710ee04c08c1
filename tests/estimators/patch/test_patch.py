import numpy as np
import pytest
import torch
from torch_geometric.loader import DataLoader

import pyg_hsi
from pyg_hsi import GraphMambaClassifier, PatchClassifier, Scene
from pyg_hsi.data import PatchDataset
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.patch import classifier as patch
from pyg_hsi.transforms.spectral import SpectralStatistics
from tests.estimators.networks import UsersNetwork, small_dapgnet, thinned

QUICK = {"epochs": 8, "batch_size": 16, "learning_rate": 0.02, "device": "cpu"}
MODELS = {
    "dapgnet": lambda **more: small_dapgnet(components=3, hidden_channels=16, **QUICK | more),
    "graphmamba": lambda **more: GraphMambaClassifier(
        patch_size=2, components=3, **QUICK | {"learning_rate": 0.01} | more
    ),
    "user": lambda **more: PatchClassifier(UsersNetwork, patch_size=4, **QUICK | more),
}


@pytest.fixture
def holed(fields):
    """The three fields, with invalid pixels inside and at a border."""
    cube, labels = fields
    cube[5:7, 5:7] = cube[23, 1] = np.nan
    return cube, labels


@pytest.mark.parametrize("name", MODELS)
def test_learns_and_tiled_prediction_equals_patch_by_patch(name, holed, monkeypatch, tmp_path):
    cube, labels = holed
    model = MODELS[name]().fit(cube, thinned(labels))
    assert model.score(cube, labels) > 0.85

    monkeypatch.setattr(patch, "_CPU_TILE_SPAN", 44)
    tiled = model.predict_proba(cube)
    dataset = PatchDataset(cube, patch_size=model.patch_size, projection=model.projection_)
    with torch.no_grad():
        logits = torch.cat([model.network_(batch) for batch in DataLoader(dataset, 200)])
    valid = Scene(cube).valid
    # Rounding can break a tie between two edges or tokens either way.
    assert np.isclose(tiled[valid], logits.softmax(1), atol=1e-4).all(1).mean() > 0.995
    assert not tiled[~valid].any()

    rows, columns = np.array([20, 0, 20, 9]), np.array([29, 0, 29, 13])
    features = torch.from_numpy(model.embed(cube, rows, columns))
    from_features = model.network_.head(features).softmax(1).detach()
    np.testing.assert_allclose(from_features, tiled[rows, columns], atol=1e-4)
    chosen = thinned(labels, 7) > 0
    assert np.array_equal(model.predict(cube, where=chosen), model.predict(cube) * chosen)

    model.save(tmp_path / "model")
    code = {"network": UsersNetwork} if name == "user" else {}
    loaded = pyg_hsi.load_model(tmp_path / "model", device="cpu", **code)
    np.testing.assert_array_equal(loaded.predict_proba(cube), tiled)


def test_one_seed_gives_one_model_and_leaves_torchs_generator_alone(fields):
    cube, labels = fields
    before = torch.get_rng_state()
    first, again, other = (
        MODELS["user"](epochs=1, random_state=seed).fit(cube, thinned(labels)).network_.head.weight
        for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)


def test_values_under_the_mask_change_nothing(fields):
    cube, labels = fields
    mask = np.random.default_rng(0).random(labels.shape) > 0.1
    scenes = [Scene(np.where(mask[..., None], cube, fill), mask=mask) for fill in (7.0, 1e9)]
    maps = [small_dapgnet().fit(one, thinned(labels)).predict_proba(one) for one in scenes]
    np.testing.assert_array_equal(*maps)


def test_dapgnet_reads_bands_by_wavelength_and_its_shallow_encoder_reads_mnf(fields):
    cube, labels = fields
    wavelengths = np.random.default_rng(0).permutation(12) * 10 + 400
    scene = Scene(cube, wavelengths=wavelengths)
    model = small_dapgnet(components=2).fit(scene, thinned(labels))
    inputs = model.projection_(cube)
    standardised = (cube - cube.mean((0, 1))) / cube.std((0, 1))
    np.testing.assert_allclose(inputs, standardised[..., wavelengths.argsort()], atol=1e-3)
    mnf = SpectralStatistics.of([scene]).mnf(2, whiten=True)(cube)
    np.testing.assert_allclose(inputs @ model.network_.shallow.basis.numpy(), mnf, atol=1e-3)


def test_graphmamba_keeps_all_of_fewer_than_15_bands(fields):
    cube, labels = fields
    model = GraphMambaClassifier(patch_size=2, epochs=1).fit(cube[..., :3], thinned(labels))
    assert model.network_.spectral.in_features == 3


@pytest.mark.parametrize(("step", "expected"), [(12, 5), (4, 6), (1, 9)])
def test_the_default_duration_has_a_floor_and_a_ceiling(fields, step, expected, monkeypatch):
    monkeypatch.setattr(PatchClassifier, "_duration", patch.Duration(2, 5, 9))
    cube, labels = fields
    model = MODELS["user"](epochs=None).fit(cube, thinned(labels, step))
    assert model.describe() == {"training_steps": expected}


class Unpooled(torch.nn.Linear):
    def forward(self, data):
        return super().forward(data.x)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PatchClassifier(), "network's class"),
        (PatchClassifier(torch.nn.Linear(1, 1)), "network's class"),
        (PatchClassifier(Unpooled), "Pool the nodes"),
        (PatchClassifier(UsersNetwork, epochs=0), "epochs"),
        (PatchClassifier(UsersNetwork, schedule="linear"), "cosine, step, constant"),
        (small_dapgnet(heads=3), "3 heads"),
        (small_dapgnet(patch_size=101), "patch_size"),
    ],
)
def test_mistakes_are_named(fields, model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*fields)


def test_loading_a_users_model_needs_its_class(fields, tmp_path):
    cube, labels = fields
    MODELS["user"](epochs=1).fit(cube, thinned(labels)).save(tmp_path / "model")
    with pytest.raises(InputError, match="network=MyNetwork"):
        pyg_hsi.load_model(tmp_path / "model")
    with pytest.raises(InputError, match="do not fit Unpooled"):
        pyg_hsi.load_model(tmp_path / "model", network=Unpooled)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("name", MODELS)
def test_a_model_trained_on_cuda_maps_alike_on_the_cpu(name, fields):
    cube, labels = fields
    model = MODELS[name](device="cuda").fit(cube, thinned(labels))
    on_cuda = model.predict(cube)
    model.network_.cpu()
    assert np.mean(on_cuda == labels) > 0.85
    assert np.mean(on_cuda == model.predict(cube)) > 0.98
