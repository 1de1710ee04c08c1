"""DAPGNet: prior-guided diffusion on a graph learned within each patch."""

from itertools import repeat

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.nn.adaptive_graph import AdaptiveGraph, spatial_graph
from pyg_hsi.nn.chunks import map_chunks
from pyg_hsi.nn.conv.edges import block_edges
from pyg_hsi.nn.conv.physics_gated_conv import PhysicsGatedConv
from pyg_hsi.nn.fusion import CrossLayerFusion
from pyg_hsi.nn.models.patch_network import PatchNetwork, spectra_and_index
from pyg_hsi.nn.prior import SpectralPriorEncoder
from pyg_hsi.nn.shallow import ShallowEncoder
from pyg_hsi.nn.shared_rows import Rows, SharedRows, gathered, mapped

# Nodes diffused at a time: few enough for a CPU's cache, and enough to keep a GPU busy.
_CPU_CHUNK = 2**11
_GPU_CHUNK = 2**17


class DAPGNet(PatchNetwork):
    """The network of arXiv 2607.15128, eqs. 1 to 22.

    Args:
        in_channels: The number of bands.
        num_classes: The number of classes.
        hidden_channels: The width of the node states.
        prior_channels: The width of the spectral prior.
        num_layers: The number of diffusion layers.
        heads: The number of attention heads.
        k: The edges that each node chooses, out of twice as many candidates.
        components: If given, the shallow encoder reads this many fixed linear combinations of the
            bands, to be stored in ``shallow.basis``. The prior always reads the bands.
        use_prior: False leaves out the prior, and with it the gate.
        use_adaptive_graph: False joins each node to its ``k`` nearest.
        use_gate: False passes the diffused states on as they are.
        lambda_aux: The weight of the auxiliary losses.
        lambda_spe: The weight of the spectral smoothness loss.

    >>> spectra, index = torch.randn(30, 20), torch.randint(30, (4, 5, 5))
    >>> DAPGNet(20, 3)(spectra, index).shape
    torch.Size([4, 3])
    """

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        *,
        hidden_channels: int = 128,
        prior_channels: int = 64,
        num_layers: int = 2,
        heads: int = 8,
        k: int = 12,
        components: int | None = None,
        use_prior: bool = True,
        use_adaptive_graph: bool = True,
        use_gate: bool = True,
        lambda_aux: float = 0.3,
        lambda_spe: float = 1e-4,
    ) -> None:
        super().__init__()
        self.k, self.lambda_aux, self.lambda_spe = k, lambda_aux, lambda_spe
        width = hidden_channels
        if not (use_prior and (use_gate or use_adaptive_graph)):
            prior_channels = 0
        self.shallow = ShallowEncoder(in_channels, width, components)
        self.prior = SpectralPriorEncoder(prior_channels) if prior_channels else None
        self.graph = (
            AdaptiveGraph(width, prior_channels, heads, k, 2 * k) if use_adaptive_graph else None
        )
        self.lin_start = nn.Linear(width, width)
        self.convs = nn.ModuleList(
            PhysicsGatedConv(width, prior_channels if use_gate else 0, heads)
            for _ in range(num_layers)
        )
        self.fusion = CrossLayerFusion(width, num_layers + 1)
        self.enhance = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.lin_hidden = nn.Linear(3 * width, width)
        self.head = nn.Linear(width, num_classes)
        self.aux_heads = nn.ModuleList(
            nn.Linear(width, num_classes) for _ in range(num_layers if lambda_aux else 0)
        )

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        return self._describe(*self._pooled(x, index)[:2])

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        x, index = spectra_and_index(data, index)
        largest, mean, *of_layers = self._pooled(x, index)
        loss = F.cross_entropy(self.head(self._describe(largest, mean)), y)
        for head, of_layer in zip(self.aux_heads, of_layers):
            auxiliary = F.cross_entropy(head(of_layer), y)
            loss = loss + self.lambda_aux / len(self.aux_heads) * auxiliary
        if self.prior is not None and self.lambda_spe:
            centre = index.size(1) // 2
            loss = loss + self.lambda_spe * self.prior.smoothness(x[index[:, centre, centre]])
        return loss

    def edges(self, data: Data | Tensor, index: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Eq. 1: the patches' graphs, as ``edge_index`` and ``edge_weight`` over all nodes."""
        x, index = spectra_and_index(data, index)
        return block_edges(self._connect(*self._encode(x, index), _positions(index, x)))

    def _encode(self, x: Tensor, index: Tensor) -> tuple[Rows, Rows | None]:
        features = self.shallow(x, index)
        if self.prior is None:
            return features, None
        prior = SharedRows(self.prior(x), index.flatten())
        return features, gathered(prior) if isinstance(features, Tensor) else prior

    def _connect(self, features: Rows, prior: Rows | None, pos: Tensor) -> Tensor:
        if self.graph is None:
            return spatial_graph(pos, len(features) // len(pos), self.k)
        return self.graph(features, prior, pos, dense=True)

    def _pooled(self, x: Tensor, index: Tensor) -> tuple[Tensor, ...]:
        """Per patch, the fused states' maximum and mean, and then the mean of each layer's."""
        pos = _positions(index, x)
        features, prior = self._encode(x, index)
        start = mapped(self.lin_start, features)
        size = max(1, (_CPU_CHUNK if x.is_cpu else _GPU_CHUNK) // len(pos)) * len(pos)
        priors = repeat(None) if prior is None else prior.split(size)
        chunks = list(zip(features.split(size), start.split(size), priors))
        return map_chunks(self, lambda chunk: self._diffuse(*chunk, pos), chunks).unbind(1)

    def _diffuse(self, features: Rows, start: Rows, prior: Rows | None, pos: Tensor) -> Tensor:
        walk = self._connect(features, prior, pos)
        # A GPU and a compiler prefer whole blocks, whose shapes are known before their values.
        sparse = pos.is_cpu and not torch.compiler.is_compiling()
        edge_index, edge_weight = block_edges(walk) if sparse else (walk, None)
        states: list[Tensor] = []
        for conv in self.convs:
            states.append(conv(states[-1] if states else start, edge_index, prior, edge_weight))
        fused = self.fusion([start, *states])
        by_patch = [state.unflatten(0, (-1, len(pos))) for state in (fused, *states)]
        return torch.stack([by_patch[0].amax(dim=1), *(one.mean(dim=1) for one in by_patch)], dim=1)

    def _describe(self, largest: Tensor, mean: Tensor) -> Tensor:
        return self.lin_hidden(torch.cat([mean, largest, self.enhance(mean)], dim=-1)).relu()


def _positions(index: Tensor, x: Tensor) -> Tensor:
    steps = torch.arange(index.size(1), dtype=x.dtype, device=x.device)
    return torch.cartesian_prod(steps, steps)
