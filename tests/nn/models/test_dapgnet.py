import copy

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

from pyg_hsi.errors import InputError
from pyg_hsi.nn import DAPGNet, prior
from pyg_hsi.nn.models import dapgnet
from tests.nn.models.helpers import (
    assert_same_gradients,
    force_message_passing,
    overlapping_patches,
)

BANDS, HEADS, K = 11, 2, 3
ABLATIONS = [{}, {"use_prior": False}, {"use_adaptive_graph": False}, {"use_gate": False}]


def make(**options):
    torch.manual_seed(0)
    widths = {"hidden_channels": 16, "prior_channels": 6, "heads": HEADS, "k": K}
    network = DAPGNet(BANDS, 3, lambda_spe=0.01, **widths | options).double()
    if "components" in options:
        network.shallow.basis = torch.randn(BANDS, options["components"]).double()
    with torch.no_grad():  # so that no test passes thanks to a zero or a one
        for tensor in [*network.parameters(), *network.buffers()]:
            if tensor.is_floating_point():
                tensor += 0.1 * torch.randn_like(tensor)
    return network


def attention(q, k, v, matrix=1.0):
    q, k, v = (t.unflatten(-1, (HEADS, -1)) for t in (q, k, v))
    unnormalised = matrix * (torch.einsum("ihd,jhd->hij", q, k) / q.size(-1) ** 0.5).exp()
    return torch.einsum("hij,jhd->ihd", F.normalize(unnormalised, p=1, dim=-1), v).flatten(1)


def dense_shallow(encoder, patches):
    def norm(layer, image):
        kept = layer.running_mean.clone(), layer.running_var.clone()
        return F.batch_norm(image, *kept, layer.weight, layer.bias, layer.training).relu()

    patches = patches if encoder.basis is None else patches @ encoder.basis
    image = F.conv2d(patches.permute(0, 3, 1, 2), encoder.lin_in.weight[..., None, None])
    image = encoder.depthwise(norm(encoder.norm_in, image))
    image = F.conv2d(image, encoder.lin_out.weight[..., None, None])
    return norm(encoder.norm_out, image).flatten(2).mT


def dense_prior(encoder, spectra):
    """Eq. 2, and each spectrum's responses before pooling."""
    responses = []
    for first, _, second, _ in encoder.branches:
        u = F.conv1d(spectra[:, None], first.weight[:, :, 0], first.bias, padding="same").relu()
        responses.append(F.conv1d(u, second.weight[:, :, 0], second.bias, padding="same").relu())
    u = torch.cat(responses, dim=1)
    pooled = u.mean(-1)
    weighted = encoder.lin_weighted(pooled * encoder.attention(pooled).sigmoid())
    return weighted + encoder.lin_direct(pooled), u


def dense_graph(graph, f, p, size):
    """Eqs. 3 to 12."""
    n = size * size
    r = torch.tensor([divmod(i, size) for i in range(n)], dtype=f.dtype)
    delta = (r[:, None] - r).square().sum(-1).sqrt() / ((size - 1) * 2**0.5)
    eye = torch.eye(n, dtype=f.dtype)

    def top(score, allowed, k):
        order = score.masked_fill(allowed == 0, -torch.inf).argsort(descending=True, stable=True)
        return torch.zeros_like(eye).scatter(1, order[:, :k], 1.0)

    if graph is None:
        e = top(-delta, 1 - eye, K)
    else:
        f = f + graph.lin_context(attention(*graph.lin_qkv(f).chunk(3, dim=-1)))
        screens = [screen(t) for screen, t in zip(graph.screens, [f, p])]
        s = sum(F.cosine_similarity(t[:, None], t[None], dim=-1) for t in screens) - delta
        nodes = [f] if p is None else [f, p]
        ends = [end.expand(n, n, -1) for t in nodes for end in (t[:, None], t[None])]
        hidden = F.linear(
            torch.cat([*ends, delta[..., None]], dim=-1), *graph.lin_pair.parameters()
        )
        e = graph.lin_score(hidden.relu()).squeeze(-1).sigmoid()
        e = e * top(e, top(s, 1 - eye, 2 * K), K)
    a = (e + e.T) / 2
    return (eye + torch.diag(1 / a.sum(1)) @ a) / 2


def dense_layer(conv, h, p, a):
    """Eqs. 13 to 17."""
    z = attention(conv.lin_query(h), conv.lin_key(h), conv.lin_value(h), a)
    z = conv.norm(z + conv.lin_skip(h)).relu()
    if not conv.prior_channels:
        return z
    p = conv.lin_prior(p)
    g = conv.lin_gate(conv.lin_hidden(torch.cat([z, p], dim=-1)).relu()).sigmoid()
    return g * z + (1 - g) * p


def dense_fusion(fusion, states):
    """Eq. 18."""
    w = (fusion.lin_score(torch.stack(states)) + fusion.depth_bias[..., None]).softmax(0)
    joint = fusion.lin_out(fusion.lin_states(torch.cat(states, dim=-1)).relu())
    return joint + (w * torch.stack(states)).sum(0)


def dense(network, patches, y):
    """The logits, the loss and the graphs, patch by patch as the paper writes them."""
    size = patches.size(1)
    logits, losses, graphs = [], [], []
    for patch, f, label in zip(patches, dense_shallow(network.shallow, patches), y):
        p, smoothness = None, 0
        if network.prior is not None:
            p, u = dense_prior(network.prior, patch.flatten(0, 1))
            u = u[size // 2 * (size + 1)]
            smoothness = (u[:, 2:] - 2 * u[:, 1:-1] + u[:, :-2]).square().sum()
        graphs.append(dense_graph(network.graph, f, p, size))
        states = [network.lin_start(f)]
        for conv in network.convs:
            states.append(dense_layer(conv, states[-1], p, graphs[-1]))
        fused = dense_fusion(network.fusion, states)
        pooled = torch.cat([fused.mean(0), fused.amax(0), network.enhance(fused.mean(0))])
        logits.append(network.head(network.lin_hidden(pooled).relu()))
        aux = [F.cross_entropy(f(h.mean(0)), label) for f, h in zip(network.aux_heads, states[1:])]
        losses.append(F.cross_entropy(logits[-1], label) + 0.3 * sum(aux) / 2 + 0.01 * smoothness)
    return torch.stack(logits), torch.stack(losses).mean(), torch.block_diag(*graphs)


@pytest.mark.parametrize("message_passing", [False, True])
@pytest.mark.parametrize("options", [*ABLATIONS, {"components": 5}], ids=str)
def test_training_equals_the_dense_equations(options, message_passing, monkeypatch):
    monkeypatch.setattr(prior, "_CPU_CHUNK", 10 * BANDS)
    network = make(**options)
    if network.graph is not None:
        network.graph.screens.requires_grad_(False)  # which turns the straight-through gradient off
    calls = force_message_passing(network) if message_passing else []
    x, index = overlapping_patches(2, 4, BANDS)
    y = torch.tensor([0, 2, 1, 2])
    logits, loss, _ = dense(network, x[index], y)
    assert_close(network(x, index), logits)
    assert_close(network.loss(x, y, index), loss)
    gradients = assert_same_gradients(network, network.loss(x, y, index), loss)
    assert [name for name, value in gradients.items() if value.abs().max() < 1e-12] == []
    assert bool(calls) == message_passing


@torch.no_grad()
def test_prediction_in_chunks_equals_the_dense_equations(monkeypatch):
    monkeypatch.setattr(dapgnet, "_CPU_CHUNK", 20 * 81)
    network = make().eval()
    x, index = overlapping_patches(9, 9, BANDS)
    index = index.flip(1)
    index[40, 2, 3] = index[40, 4, 4]  # as for an invalid pixel
    found = network(x, index)
    expected, _, _ = dense(network, x[index[::10]], torch.zeros(9, dtype=torch.long))
    assert_close(found[::10], expected)


def test_the_screening_learns_yet_changes_no_value():
    network = make()
    x, index = overlapping_patches(2, 4, BANDS)
    y = torch.tensor([0, 2, 1, 2])
    loss = network.loss(x, y, index)
    assert_close(loss, dense(network, x[index], y)[1])
    loss.backward()
    assert [name for name, p in network.named_parameters() if p.grad.abs().max() < 1e-12] == []


def test_edges_are_the_propagation_matrix_with_rows_as_targets():
    network = make().eval()
    x, index = overlapping_patches(2, 5, BANDS)
    (source, target), weight = network.edges(x, index)
    matrix = torch.zeros(100, 100, dtype=x.dtype).index_put((target, source), weight)
    assert_close(matrix, dense(network, x[index], torch.zeros(4, dtype=torch.long))[2])


def test_a_batch_of_graphs_gives_what_an_index_gives():
    network = make().eval()
    x, index = overlapping_patches(2, 3, BANDS)
    graphs = [Data(x=patch.flatten(0, 1)) for patch in x[index]]
    assert_close(network(Batch.from_data_list(graphs)), network(x, index))
    assert_close(network(graphs[1]), network(x, index)[1:2])
    with pytest.raises(InputError, match="square patches"):
        network(Data(x=x[:7]))


@pytest.mark.parametrize(
    "options", [{"lambda_aux": 0}, {"use_gate": False, "use_adaptive_graph": False}]
)
def test_ablations_leave_no_unused_weight(options):
    network = make(**options)
    x, index = overlapping_patches(2, 3, BANDS)
    network.loss(x, torch.tensor([0, 2, 1, 2]), index).backward()
    assert all(p.grad is not None for p in network.parameters() if p.requires_grad)


def test_bfloat16_autocast_trains_and_predicts():
    network = make().float()
    x, index = overlapping_patches(9, 9, BANDS, torch.float32)
    expected = network.eval()(x, index)
    with torch.autocast("cpu", torch.bfloat16):
        with torch.no_grad():
            found = network(x, index)
        loss = network.train().loss(x, torch.tensor([0, 1]), index[:2])
    loss.backward()
    assert (found - expected).norm() < 0.05 * expected.norm()
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.requires_grad)


def test_components_need_a_basis():
    network, (x, index) = DAPGNet(BANDS, 3, components=3), overlapping_patches(2, 3, BANDS)
    for _ in range(2):
        with pytest.raises(InputError, match=r"shallow.basis to the \[11, 3\] matrix"):
            network(x.float(), index)
    network.load_state_dict(network.state_dict() | {"shallow.basis": torch.randn(BANDS, 3)})
    assert network(x.float(), index).isfinite().all()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_components_keep_their_precision_under_autocast(dtype):
    network = DAPGNet(2, 3, components=1)
    network.shallow.basis = torch.tensor([[1e4], [-1e4]])  # the noise of two bands that agree
    seen = []
    network.shallow.lin_in.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    x = torch.tensor([[1.0001, 1], [1, 1.0002], [1, 1], [1.0003, 1]])
    with torch.autocast("cpu", dtype):
        network(x, torch.arange(4).view(1, 2, 2))
    assert_close(seen[0].flatten(), torch.tensor([1.0, -2, 0, 3]), atol=0.01, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("options", ABLATIONS, ids=str)
def test_cuda_gives_the_values_and_gradients_of_the_cpu(options):
    network = make(**options)
    x, index = overlapping_patches(9, 9, BANDS)

    def on(device):
        spectra, patches = x.to(device), index.to(device)
        with torch.no_grad():
            logits = copy.deepcopy(network).to(device).eval()(spectra, patches)
        trained = copy.deepcopy(network).to(device)
        loss = trained.loss(spectra, torch.tensor([0, 2, 1], device=device), patches[::30])
        return logits, torch.autograd.grad(loss, list(trained.parameters()))

    assert_close(on("cuda"), on("cpu"), check_device=False)
