import torch
from torch.testing import assert_close
from torch_geometric.nn import MessagePassing


def overlapping_patches(side, size, bands, dtype=torch.float64):
    """Spectra, and the index of ``side`` x ``side`` patches that slide over them."""
    width = side + size - 1
    index = torch.arange(width**2).view(width, width).unfold(0, size, 1).unfold(1, size, 1)
    return torch.randn(width**2, bands, dtype=dtype), index.flatten(0, 1)


def force_message_passing(network):
    """Hook every layer, which turns its faster back end off; return the list of calls."""
    calls = []
    for module in network.modules():
        if isinstance(module, MessagePassing):
            module.register_message_forward_hook(lambda *_: calls.append(True))
    return calls


def assert_same_gradients(network, found, expected):
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    gradients = [
        dict(zip(trained, torch.autograd.grad(loss, list(trained.values()))))
        for loss in (found, expected)
    ]
    assert_close(*gradients, atol=1e-11, rtol=1e-7)
    return gradients[0]
