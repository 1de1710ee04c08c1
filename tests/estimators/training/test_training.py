import functools
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from pyg_hsi import GraphClassifier, GraphMambaClassifier, PatchClassifier
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training import checkpoint
from pyg_hsi.estimators.training.loop import Plan, Trainer
from pyg_hsi.nn import DAPGNet, GraphMamba
from tests.estimators.networks import UsersGNN, UsersNetwork, small_dapgnet, thinned
from tests.estimators.two_ranks import gradients

assert_equal = functools.partial(assert_close, atol=0, rtol=0)


def users_model(**settings):
    return PatchClassifier(
        UsersNetwork, **{"patch_size": 3, "epochs": 1, "device": "cpu"} | settings
    )


@pytest.fixture
def steps(monkeypatch):
    """The steps taken so far. Training dies at the step ``fatal``."""

    class Steps(list):
        fatal = None

    taken, backward = Steps(), Trainer.backward

    def counted(trainer, step):
        if step == taken.fatal:
            raise KeyboardInterrupt
        taken.append(step)
        return backward(trainer, step)

    monkeypatch.setattr(Trainer, "backward", counted)
    monkeypatch.setattr(checkpoint, "_SECONDS_BETWEEN_SAVES", 0)
    return taken


def graph_model(epochs, batch_size=None, **settings):
    return GraphClassifier(UsersGNN, epochs=3 * epochs, superpixel_size=9, device="cpu", **settings)


@pytest.mark.parametrize("make", [small_dapgnet, users_model, graph_model])
def test_a_killed_run_resumes_to_the_same_model(make, fields, steps, tmp_path):
    data, settings = (fields[0], thinned(fields[1])), {"batch_size": 12, "patience": 99}
    expected = make(epochs=6, validation=0.25, **settings).fit(*data)
    model = make(epochs=6, validation=0.25, checkpoint=tmp_path, **settings)
    steps.fatal = 14
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data)
    steps.clear()
    steps.fatal = None
    assert_equal(model.fit(*data).network_.state_dict(), expected.network_.state_dict())
    assert model.history_ == expected.history_
    assert steps == list(range(14, expected.steps_))


def test_a_checkpoint_serves_no_other_settings_labels_or_spectra(fields, steps, tmp_path):
    cube, labels = fields[0], thinned(fields[1])
    other_cube, other_labels = cube.copy(), labels.copy()
    other_cube[1, 1, 0] += 1
    other_labels[0, 0] = 10
    runs = [
        ({}, cube, labels),
        ({"learning_rate": 0.1}, cube, labels),
        ({"random_state": 1}, cube, labels),
        ({"patch_size": 5}, cube, labels),
        ({"network": functools.partial(UsersNetwork, dropout=0.5)}, cube, labels),
        ({}, other_cube, labels),
        ({}, cube, other_labels),
    ]
    for settings, *data in runs * 2:
        users_model(checkpoint=tmp_path).set_params(**settings).fit(*data)
    assert steps == [0, 1] * len(runs)


def test_a_damaged_checkpoint_and_a_file_for_a_folder_are_named(fields, tmp_path):
    data = fields[0], thinned(fields[1])
    users_model(checkpoint=tmp_path).fit(*data)
    (saved,) = tmp_path.iterdir()
    saved.write_bytes(saved.read_bytes()[:-9])
    with pytest.raises(InputError, match="Delete it"):
        users_model(checkpoint=tmp_path).fit(*data)
    with pytest.raises(InputError, match="writable folder"):
        users_model(checkpoint=saved).fit(*data)


def test_a_loss_that_turns_nan_stops_training_and_leaves_no_model(fields, steps):
    model = small_dapgnet(learning_rate=1e20, epochs=100)
    with pytest.raises(InputError, match="Lower learning_rate"):
        model.fit(*fields)
    assert len(steps) <= 11
    assert not hasattr(model, "class_table_")


def test_an_epoch_shows_every_label_once_in_a_new_order(fields):
    seen = []

    class Recorder(UsersNetwork):
        def forward(self, data):
            assert (data.y == -1).all()
            if self.training:
                seen.extend(data.x[4::9, 0].tolist())
            return super().forward(data)

    cube, labels = fields[0], thinned(fields[1])
    model = PatchClassifier(Recorder, patch_size=3, epochs=2, batch_size=32).fit(cube, labels)
    centres = model.projection_(cube)[labels > 0][:, 0]
    np.testing.assert_allclose(np.sort(np.reshape(seen, (2, -1))), [np.sort(centres)] * 2)
    assert seen[:48] != seen[48:]


def test_the_step_schedule_is_torchs_steplr():
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1e-3)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 10, 0.7)
    plan = Plan(100, 1e-3, 0, "step", seed=0)
    for epoch in range(25):
        assert plan.rate(4 * epoch, epoch) == pytest.approx(schedule.get_last_lr()[0])
        optimizer.step()
        schedule.step()


@pytest.mark.parametrize(
    "make",
    [
        users_model,
        small_dapgnet,
        functools.partial(GraphMambaClassifier, patch_size=3, device="cpu"),
    ],
)
def test_training_compiles_at_its_first_step_to_the_same_model(make, fields, steps, monkeypatch):
    compiled_at = set()

    def backend(graph, _):
        compiled_at.add(steps[-1])
        return graph.forward

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend=backend))
    data = fields[0], thinned(fields[1], 2)
    plain, found = (make(epochs=1, compile=flag).fit(*data) for flag in (False, True))
    assert compiled_at == {0}
    assert_close(found.network_.state_dict(), plain.network_.state_dict())


def test_two_ranks_find_one_processs_gradients_and_end_with_one_model(fields, tmp_path):
    cube, labels = fields[0], thinned(fields[1])
    np.save(tmp_path / "cube.npy", cube)
    np.save(tmp_path / "labels.npy", labels)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port"
    subprocess.run(
        [
            sys.executable,
            "-m",
            *f"{torchrun} {port} -m tests.estimators.two_ranks".split(),
            tmp_path,
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]},
        cwd=Path(__file__).parents[3],
        check=True,
        timeout=240,
    )
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert_equal(first, second)
    shared, trained, resumed, _ = first
    assert_close(shared, gradients(cube, labels), atol=1e-6, rtol=1e-4)
    assert_equal(resumed, trained)


@pytest.mark.parametrize("make", [DAPGNet, GraphMamba])
def test_off_the_cpu_a_step_never_waits_for_a_value(make):
    with torch.device("meta"):  # whose tensors have shapes but no values
        network, y = make(12, 3), torch.zeros(2, dtype=torch.long)
        spectra, index = torch.zeros(50, 12), torch.zeros(2, 5, 5, dtype=torch.long)
    network.loss(spectra, y, index).backward()
    assert all(p.grad.shape == p.shape for p in network.parameters())
