from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss

import pyg_hsi
from pyg_hsi import GraphClassifier, InputError, Labels, PatchClassifier, SSFTTClassifier
from pyg_hsi.estimators.training.classifier import hold_out
from pyg_hsi.plot import plot_history
from tests.estimators.networks import UsersGNN, UsersNetwork, thinned

MODELS = [
    partial(PatchClassifier, UsersNetwork, patch_size=3, learning_rate=0.05, device="cpu"),
    partial(GraphClassifier, UsersGNN, superpixel_size=4, learning_rate=0.05, device="cpu"),
]


@pytest.fixture
def noise(fields):
    """A cube that says nothing of its labels, so that a network can only overfit."""
    return np.random.default_rng(0).normal(size=fields[0].shape), thinned(fields[1], 3)


@pytest.mark.parametrize("make", MODELS)
def test_patience_stops_training_and_keeps_the_best_weights(make, noise):
    cube, codes = noise
    model = make(epochs=200, validation=0.3, patience=4, schedule="constant").fit(cube, codes)
    history = model.history_
    best = int(np.argmin(history["validation_loss"]))
    assert history["epoch"] == list(range(1, best + 1 + 4 + 1))

    _, [held] = hold_out([Labels.from_codes(codes)], 0.3, seed=0)
    found, y = model.predict_proba(cube)[held.labelled], held.index[held.labelled]
    assert history["validation_loss"][best] == pytest.approx(log_loss(y, found), rel=1e-4)
    assert history["validation_accuracy"][best] == pytest.approx(model.score(cube, held))
    assert model.describe()["epoch"] == best + 1


@pytest.mark.parametrize("make", MODELS)
def test_validation_labels_do_not_train(make, noise):
    cube, codes = noise
    [train], _ = hold_out([Labels.from_codes(codes)], 0.3, seed=0)
    watched, alone = (
        make(epochs=3, validation="30%").fit(cube, codes),
        make(epochs=3).fit(cube, train),
    )
    np.testing.assert_array_equal(watched.predict_proba(cube), alone.predict_proba(cube))
    assert alone.history_ == {"epoch": [1, 2, 3], "loss": watched.history_["loss"]}

    loss, accuracy = plot_history(watched).axes
    assert loss.lines[1].get_ydata().tolist() == watched.history_["validation_loss"]
    assert accuracy.lines[0].get_ydata()[2] == 100 * watched.history_["validation_accuracy"][2]
    assert len(plot_history(alone.history_).axes) == 1


def test_a_class_of_one_pixel_still_trains():
    codes = np.repeat([[1], [2]], 30, axis=1)
    codes[0, 0] = 3
    for share in 0.9, "blocks:50%":
        [train], [held] = hold_out([Labels.from_codes(codes)], share, seed=0)
        assert (train.counts()[2], held.counts()[2]) == (1, 0)
        assert not (train.labelled & held.labelled).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(
            ({"validation": one}, "share of the")
            for one in (20, "all", "random:5", "rows:20%", True)
        ),
        ({"validation": 0.001}, "holds out none"),
        ({"patience": 0}, "patience"),
    ],
)
def test_mistakes_are_named(noise, settings, message):
    with pytest.raises(InputError, match=message):
        MODELS[0](**settings).fit(*noise)


def test_the_papers_settings_yield_to_those_given_even_at_their_defaults():
    made = SSFTTClassifier(paper=True, schedule="cosine")
    for model in made, clone(made), SSFTTClassifier().set_params(schedule="cosine", paper=True):
        assert (model.epochs, model.batch_size, model.schedule) == (100, 64, "cosine")
    assert SSFTTClassifier().epochs is None


def test_a_benchmark_records_the_papers_settings_and_draws_the_curves(fields, tmp_path):
    name = "graphmamba+paper=true+epochs=1+patch_size=2+patience=1"
    results = pyg_hsi.benchmark(*fields, [name, "svm"], "random:5", seeds=1, folder=tmp_path)
    settings = results[name].runs[0].record["settings"]
    assert (settings["epochs"], settings["schedule"]) == (1, "constant")
    assert len(list(tmp_path.glob("history/*.png"))) == 1
