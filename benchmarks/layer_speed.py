"""Each layer beside the nearest that PyG or the plain models have, forward and backward."""

import argparse
from collections.abc import Callable
from typing import Any

import measure
import torch
from measure import heading, row
from plain_dapgnet import PlainDAPGNet
from sklearn.neighbors import kneighbors_graph
from torch import Tensor
from torch_geometric import nn as pyg
from torch_geometric.utils import to_torch_csr_tensor

from pyg_hsi import nn
from pyg_hsi.data.graph import grid_edges
from pyg_hsi.evaluation.experiments.costs import peak_memory


def step(forward: Callable[[], Tensor | tuple[Tensor, ...]]) -> Callable[[], None]:
    def run() -> None:
        out = forward()
        parts = [out] if isinstance(out, Tensor) else out
        sum(part.square().sum() for part in parts if part.requires_grad).backward()

    return run


def compare(*race: Any) -> None:
    measure.compare(*race, rounds=2 if torch.get_default_device().type == "cpu" else 8)


def compare_steps(what: str, ours: Callable, alternative: str, theirs: Callable) -> None:
    compare(what, step(ours), alternative, step(theirs))


def on_graphs(side: int) -> None:
    """On the 12-neighbour graph of a square of pixels, with 32 channels."""
    edges, nodes = grid_edges(torch.ones(side, side, dtype=torch.bool), 12), side**2
    x, weight = torch.randn(nodes, 32, requires_grad=True), torch.rand(edges.size(1)) + 0.1

    def pair(ours: torch.nn.Module, alternative: str, theirs: Callable, *more: Tensor) -> None:
        name = f"`{type(ours).__name__}`, {nodes:,} nodes"
        compare_steps(name, lambda: ours(x, edges, *more), alternative, lambda: theirs(x, edges))

    stock = pyg.TransformerConv(32, 8, heads=4, root_weight=False)
    pair(nn.EdgeBiasedAttentionConv(32, 32, 4), "`TransformerConv`", stock, weight)
    stock = pyg.TransformerConv(32, 8, heads=4, beta=True)
    pair(nn.PhysicsGatedConv(32, 32, 4), "`TransformerConv(beta=True)`", stock, x, weight)
    pair(nn.ResidualGATConv(32, 4), "`GATConv`", pyg.GATConv(32, 32, heads=4, concat=False))
    pair(nn.ResidualGAT(32, 32, 16), "`GAT`", pyg.GAT(32, 128, 3, 16, heads=4))
    pair(nn.TokenGraph(32, 32), "`AGNNConv`", pyg.AGNNConv(add_self_loops=False))
    heads = pyg.GCNConv(32, 32), pyg.GCNConv(32, 32)

    def two_heads(x: Tensor, edges: Tensor) -> list[Tensor]:
        return [head(x, edges) for head in heads]

    pair(nn.VariationalGraphConv(32, 32), "two `GCNConv`", two_heads)

    ours, hidden = nn.SuperpixelVGAE(32), pyg.GCNConv(32, 32)
    vgae = pyg.VGAE(lambda x, edges: two_heads(hidden(x, edges).relu(), edges))
    compare_steps(
        f"`SuperpixelVGAE` and its loss, {nodes:,} nodes",
        lambda: ours.adjacency_loss(ours.encode(x, edges), edges) + ours.kl_loss(),
        "`VGAE`",
        lambda: vgae.recon_loss(vgae.encode(x, edges), edges, edges.roll(7, 1)) + vgae.kl_loss(),
    )

    walk, appnp = nn.DiffusionConv(32, chebyshev=True), pyg.APPNP(32, alpha=0, normalize=False)
    name, matrix = f"`DiffusionConv`, 32 steps, {nodes:,} nodes", to_torch_csr_tensor(edges)
    runs = (lambda: walk(x, edges)), (lambda: appnp(x, matrix))
    compare_steps(name, runs[0], "`APPNP` on a sparse matrix", runs[1])
    with torch.no_grad():
        compare(f"{name}, forward only", runs[0], "`APPNP` on a sparse matrix", runs[1])

    regions = torch.arange(nodes) // 100
    compare_steps(
        f"`pool_pixels`, `unpool_pixels`, {nodes:,} nodes",
        lambda: nn.unpool_pixels(nn.pool_pixels(x, regions), regions),
        "`global_mean_pool`, indexing",
        lambda: pyg.global_mean_pool(x, regions)[regions],
    )


def on_patches(patches: int) -> None:
    """On patches of 15 x 15 pixels and 200 bands, at DAPGNet's widths."""
    plain = PlainDAPGNet(200, 16)
    spectra, size = torch.randn(patches, 225, 200), f"{patches} patches"
    x, prior = (torch.randn(patches, 225, width, requires_grad=True) for width in (128, 64))
    pos = torch.cartesian_prod(torch.arange(15.0), torch.arange(15.0))
    encoder, graph = nn.SpectralPriorEncoder(64), nn.AdaptiveGraph(128, 64)
    fusion = nn.CrossLayerFusion(128, 3)

    def fuse_plainly() -> Tensor:
        stack = torch.stack([x] * 3)
        share = (plain.depth_score(stack) + plain.depth_bias).softmax(0)
        return plain.fuse(torch.cat([x] * 3, -1)) + (share * stack).sum(0)

    for name, ours, theirs in [
        (
            "SpectralPriorEncoder",
            lambda: encoder(spectra.flatten(0, 1)),
            lambda: plain.prior(spectra)[0],
        ),
        (
            "AdaptiveGraph",
            lambda: graph(x.flatten(0, 1), prior.flatten(0, 1), pos),
            lambda: plain.graph(x, prior),
        ),
        ("CrossLayerFusion", lambda: fusion([x.flatten(0, 1)] * 3), fuse_plainly),
    ]:
        compare_steps(f"`{name}`, {size}", ours, "the plain model's", theirs)

    nodes, batch = x.detach()[..., :32], torch.arange(patches).repeat_interleave(225)
    on_host = nodes.cpu().numpy()
    compare(
        f"`knn_graph`, {size}",
        lambda: nn.knn_graph(nodes.flatten(0, 1), 12, batch),
        "`kneighbors_graph`",
        lambda: [kneighbors_graph(one, 12) for one in on_host],
    )


def memory(side: int) -> None:
    edges = grid_edges(torch.ones(side, side, dtype=torch.bool), 12)
    x, found = torch.randn(side**2, 32, requires_grad=True), []
    for conv in nn.ResidualGATConv(32, 4), pyg.GATConv(32, 32, heads=4, concat=False):
        with peak_memory() as peaks:
            conv(x, edges).sum().backward()
        found.append(peaks["peak_memory_mb" if x.is_cpu else "peak_gpu_memory_mb"])
    row(f"`ResidualGATConv`, {side**2:,} nodes", found[0], "`GATConv`", found[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    torch.set_default_device(args.device)
    sides, patches = ((95, 300), (6, 60)) if args.device == "cpu" else ((300, 950), (60, 600))
    heading("peak MB")
    memory(sides[1])
    heading("ms")
    for side, count in zip(sides, patches):
        on_graphs(side)
        on_patches(count)


if __name__ == "__main__":
    main()
