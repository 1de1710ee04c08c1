import pytest
import torch

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, share_work, shared_map


def test_a_process_group_is_used_only_when_asked_for(monkeypatch):
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    assert list(shared_map(str, range(3))) == ["0", "1", "2"]
    with share_work():
        assert ranks() == (1, 2)
    assert ranks() == (0, 1)


def test_results_come_in_order_up_to_a_fault():
    def work(item):
        if item == 2:
            raise InputError("two")
        return -item

    results = shared_map(work, range(4))
    assert [next(results), next(results)] == [0, -1]
    with pytest.raises(InputError, match="two"):
        next(results)
