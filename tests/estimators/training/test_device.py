import pytest
import torch

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training import device, parallel
from pyg_hsi.estimators.training.memory import out_of_memory_advice


@pytest.fixture
def card(monkeypatch):
    """Let torch see one GPU, whose kernels fail with ``card["error"]`` if that is set."""
    state, real_ones = {"error": None}, torch.ones

    def ones(*size, dtype, device):
        if state["error"]:
            raise RuntimeError(state["error"])
        return real_ones(*size, dtype=dtype)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    device._gpu_works.cache_clear()
    yield state
    device._gpu_works.cache_clear()


def test_a_card_that_works_is_the_default(card):
    assert device.resolve_device(None).type == "cuda"


def test_a_card_that_the_build_lacks_kernels_for_is_passed_over_or_refused(card):
    card["error"] = "CUDA error: no kernel image is available for execution on the device"
    assert device.resolve_device(None).type == "cpu"
    with pytest.raises(InputError, match=r"no kernel image.*Use cpu"):
        device.resolve_device("cuda")


@pytest.mark.parametrize(
    ("name", "message"),
    [("mps", "float64"), (torch.device("mps:0"), "float64"), ("gpu", "'gpu'"), ("meta", "'meta'")],
)
def test_a_device_that_cannot_compute_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        device.resolve_device(name)


@pytest.mark.parametrize(
    ("nccl", "processes", "backend"),
    [(True, "1", "cpu:gloo,cuda:nccl"), (True, "2", "gloo"), (False, "1", "gloo")],
)
def test_nccl_needs_a_build_with_it_and_a_gpu_each(card, monkeypatch, nccl, processes, backend):
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: nccl)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", processes)
    assert parallel._choose_backend() == backend


def test_running_out_of_memory_is_told_from_other_errors():
    with pytest.raises(RuntimeError) as on_the_cpu:
        torch.empty(2**60, dtype=torch.uint8)
    assert out_of_memory_advice(on_the_cpu.value) == out_of_memory_advice(MemoryError())
    for text in "CUDA out of memory. Tried to", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when":
        assert "--device cpu" in out_of_memory_advice(torch.OutOfMemoryError(text))
    assert out_of_memory_advice(RuntimeError("shapes cannot be multiplied")) is None
