"""What holds for every network: hooks and pruning see each module, and half precision works."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch.nn.utils import prune
from torch.testing import assert_close
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import Aggregation

from pyg_hsi.data.graph import grid_edges
from pyg_hsi.nn import DAPGNet, GraphMamba, ResidualGAT, SuperpixelVGAE
from tests.nn.models.helpers import overlapping_patches

BANDS = 6
NETWORKS = {
    "dapgnet": lambda: DAPGNet(BANDS, 3, hidden_channels=8, prior_channels=4, heads=2, k=2),
    "graphmamba": lambda: GraphMamba(BANDS, 3, num_tokens=5),
    "gat": lambda: ResidualGAT(BANDS, 8, 3),
    "vgae": lambda: SuperpixelVGAE(BANDS, 3),
}
_, INDEX = overlapping_patches(2, 3, BANDS)
EDGES = grid_edges(torch.ones(4, 4, dtype=torch.bool), 4)


@pytest.fixture(params=NETWORKS)
def network(request):
    torch.manual_seed(0)
    return NETWORKS[request.param]()


@pytest.fixture
def x():
    return torch.randn(16, BANDS, generator=torch.Generator().manual_seed(0))


def predict(network, x):
    if isinstance(network, SuperpixelVGAE):
        return network.encode(x, EDGES)
    return network(x, EDGES if isinstance(network, ResidualGAT) else INDEX)


def loss_of(network, x):
    if isinstance(network, SuperpixelVGAE):
        return network.adjacency_loss(predict(network, x), EDGES) + network.kl_loss()
    if isinstance(network, ResidualGAT):
        return F.cross_entropy(predict(network, x), torch.arange(16) % 3)
    return network.loss(x, torch.tensor([0, 2, 1, 2]), INDEX)


def own_weights(network):
    """Each module that has weights of its own, with the name of the first."""
    for name, module in network.named_modules():
        for weight, _ in list(module.named_parameters(recurse=False))[:1]:
            yield name, module, weight


@pytest.mark.parametrize("training", [True, False])
def test_each_module_is_called_and_its_output_left_as_it_was(network, x, training):
    outputs, called = [], set()

    def record(module, _, out):
        called.add(module)
        outputs.extend((one, one.clone()) for one in (out if isinstance(out, tuple) else [out]))

    for module in network.train(training).modules():
        if not isinstance(module, Aggregation):  # whose hook would turn the fused paths off
            module.register_forward_hook(record)
    with torch.set_grad_enabled(training):
        (loss_of if training else predict)(network, x)
    missed = [name for name, module, _ in own_weights(network) if module not in called]
    only_for_the_loss = ["aux_heads.0", "aux_heads.1"] if isinstance(network, DAPGNet) else []
    assert missed == ([] if training else only_for_the_loss)
    assert all(torch.equal(out, then) for out, then in outputs)


def test_a_pruned_network_trains(network, x):
    for _, module, weight in list(own_weights(network)):
        prune.l1_unstructured(module, weight, 0.3)
    optimizer = torch.optim.SGD(network.parameters(), 0.01)
    for _ in range(2):  # a weight that is read without a call is stale in the second step
        optimizer.zero_grad()
        loss_of(network, x).backward()
        optimizer.step()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_second_derivatives(network, x):
    network.double().eval()
    if isinstance(network, GraphMamba):  # a straight-through gradient is no true derivative
        network.lin_score.requires_grad_(False)
    x = x.double().requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x: predict(network, x), x, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("autocast", [True, False])
def test_half_precision(network, x, dtype, autocast):
    expected = predict(network.eval(), x)
    if not autocast:
        network, x = network.to(dtype), x.to(dtype)
    with torch.autocast("cpu", dtype, enabled=autocast):
        found = predict(network, x)
        loss = loss_of(network.train(), x)
    loss.backward()
    assert (found - expected).norm() < 0.05 * expected.norm()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_the_autoencoders_losses_do_not_overflow_float16():
    model, z = SuperpixelVGAE(1), torch.ones(350, 4)
    edge_index = (~torch.eye(350, dtype=torch.bool)).nonzero().T
    for loss, edges in (model.adjacency_loss, EDGES), (model.recon_loss, edge_index[:, :9000]):
        torch.manual_seed(0)
        expected = loss(z, edges)
        torch.manual_seed(0)
        assert_close(loss(z.half(), edges), expected, atol=1e-2, rtol=0)


def test_reset_parameters_gives_a_network_like_a_new_one(network):
    new = copy.deepcopy(network.state_dict())
    for value in network.state_dict().values():
        value.fill_(123)
    network.reset_parameters()
    for name, value in network.state_dict().items():
        assert value.max() < 9, name
        if value.numel() > 100 or not new[name].is_floating_point():
            assert (value.float().mean() - new[name].float().mean()).abs() < 0.2, name


@pytest.mark.filterwarnings("ignore:The tensor attributes")
@torch.no_grad()
def test_export(network, x):
    second = INDEX if isinstance(network, DAPGNet | GraphMamba) else EDGES
    shapes = [{0: torch.export.Dim.DYNAMIC}] * 2 if second is INDEX else None
    exported = torch.export.export(network.eval(), (x, second), dynamic_shapes=shapes).module()
    other = x.flip(0), second[:3] if shapes else second.flip(1)
    assert_close(exported(*other), network(*other))


@torch.no_grad()
def test_export_with_pygs_arguments(x):
    network = NETWORKS["dapgnet"]().eval()
    arguments = EDGES, torch.arange(16) // 4, 4
    exported = torch.export.export(network, (x, *arguments)).module()
    assert_close(exported(-x, *arguments), network(-x, torch.arange(16).view(4, 2, 2)))


class Means(torch.nn.Module):
    """An explainer needs one tensor, where a variational encoder gives two."""

    def __init__(self, vgae):
        super().__init__()
        self.vgae = vgae

    def forward(self, x, edge_index):
        return self.vgae.encode(x, edge_index)


def test_an_explainer_finds_the_bands_and_the_patch_that_count(network, x):
    patches = isinstance(network, DAPGNet | GraphMamba)
    model = Means(network) if isinstance(network, SuperpixelVGAE) else network
    config = {"mode": "regression", "task_level": "graph" if patches else "node"}
    explainer = Explainer(
        model,
        GNNExplainer(epochs=2),
        "phenomenon",
        config | {"return_type": "raw"},
        node_mask_type="attributes",
        edge_mask_type=None if patches else "object",
    )
    x, edges = x.repeat(2, 1), torch.cat([EDGES, EDGES + 16], dim=1)
    x[:, 2] = 0
    batch = {"batch": torch.arange(32) // 16} if patches else {}
    target = torch.ones(2 if patches else 32, 3)
    mask = explainer(x, edges, target=target, index=0, **batch).node_mask
    assert (mask[:16].sum(dim=0) > 0).tolist() == [band != 2 for band in range(BANDS)]
    assert not mask[16:].any()
