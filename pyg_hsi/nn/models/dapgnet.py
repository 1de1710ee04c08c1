"""DAPGNet: prior-guided diffusion on a graph learned within each patch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.nn.adaptive_graph import AdaptiveGraph, spatial_graph
from pyg_hsi.nn.conv.edges import block_edges
from pyg_hsi.nn.conv.physics_gated_conv import PhysicsGatedConv
from pyg_hsi.nn.fusion import CrossLayerFusion
from pyg_hsi.nn.models.patch_network import PatchNetwork, rename_graph, spectra_and_index
from pyg_hsi.nn.prior import SpectralPriorEncoder
from pyg_hsi.nn.shallow import ShallowEncoder

# Nodes predicted at a time: few enough for a CPU's cache, and enough to keep a GPU busy.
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
            bands. Set ``shallow.basis`` to their ``[in_channels, components]`` matrix before the
            first call. The prior always reads the bands.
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
        self.register_load_state_dict_pre_hook(rename_graph)
        self.k, self.lambda_aux, self.lambda_spe = k, lambda_aux, lambda_spe
        width = hidden_channels
        if not (use_prior and (use_gate or use_adaptive_graph)):
            prior_channels = 0
        self.shallow = ShallowEncoder(in_channels, width, components)
        self.prior = SpectralPriorEncoder(prior_channels) if prior_channels else None
        self.learned_graph = (
            AdaptiveGraph(width, prior_channels, heads, k, 2 * k) if use_adaptive_graph else None
        )
        self.lin_start = nn.Linear(width, width)
        self.convs = nn.ModuleList()
        for _ in range(num_layers):
            conv = PhysicsGatedConv(width, prior_channels if use_gate else 0, heads)
            conv.explain = False  # an explainer's edge mask is not over the learned edges
            self.convs.append(conv)
        self.fusion = CrossLayerFusion(width, num_layers + 1)
        self.enhance = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.lin_hidden = nn.Linear(3 * width, width)
        self.head = nn.Linear(width, num_classes)
        self.aux_heads = nn.ModuleList(
            nn.Linear(width, num_classes) for _ in range(num_layers if lambda_aux else 0)
        )

    @property
    def graph(self) -> AdaptiveGraph | None:
        """``learned_graph``. ``torch.export`` cannot take a submodule of this name."""
        return self.learned_graph

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row for each patch of ``x[index]``."""
        prior = None if self.prior is None else self.prior(x)  # eq. 2, once for each pixel
        if self.training or torch.is_grad_enabled() or torch.compiler.is_compiling():
            return self._readout(self._diffuse(x, prior, index))
        patches = max(1, (_CPU_CHUNK if x.is_cpu else _GPU_CHUNK) // index.size(1) ** 2)
        features = []
        for part in index.split(patches):
            pixels, part = part.unique(return_inverse=True)
            states = self._diffuse(x[pixels], None if prior is None else prior[pixels], part)
            features.append(self._readout(states))
        return torch.cat(features)

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        """Eq. 22, a scalar, for :meth:`forward`'s arguments and the class numbers ``y``."""
        x, index = spectra_and_index(data, index)
        states = self._diffuse(x, None if self.prior is None else self.prior(x), index)
        loss = F.cross_entropy(self.head(self._readout(states)), y)  # eq. 19
        for head, state in zip(self.aux_heads, states[1:]):
            auxiliary = F.cross_entropy(head(state.mean(dim=1)), y)  # eq. 20
            loss = loss + self.lambda_aux / len(self.aux_heads) * auxiliary
        if self.prior is not None and self.lambda_spe:
            centres = x[index[:, index.size(1) // 2, index.size(1) // 2]]
            loss = loss + self.lambda_spe * self.prior.smoothness(centres)  # eq. 21
        return loss

    def edges(self, data: Data | Tensor, index: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Eq. 1 for :meth:`forward`'s arguments: ``edge_index`` and ``edge_weight``."""
        x, index = spectra_and_index(data, index)
        prior = None if self.prior is None else self.prior(x)[index.flatten()]
        return block_edges(self._adjacency(self.shallow(x, index), prior, index))

    def _diffuse(self, x: Tensor, prior: Tensor | None, index: Tensor) -> list[Tensor]:
        """The states at every depth, each ``[patches, nodes, channels]``."""
        features = self.shallow(x, index)
        prior = None if prior is None else prior.index_select(0, index.flatten())
        adjacency = self._adjacency(features, prior, index)  # eqs. 3 to 12
        states = [self.lin_start(features)]
        for conv in self.convs:
            states.append(conv(states[-1], adjacency, prior))  # eqs. 13 to 17
        return [state.unflatten(0, (-1, index.size(1) ** 2)) for state in states]

    def _adjacency(self, features: Tensor, prior: Tensor | None, index: Tensor) -> Tensor:
        dtype = torch.promote_types(features.dtype, torch.float32)
        steps = torch.arange(index.size(1), dtype=dtype, device=index.device)
        pos = torch.cartesian_prod(steps, steps)
        if self.learned_graph is None:
            return spatial_graph(pos, index.size(0), self.k)
        return self.learned_graph(features, prior, pos, dense=True)

    def _readout(self, states: list[Tensor]) -> Tensor:
        fused = self.fusion([state.flatten(0, 1) for state in states]).view_as(states[0])  # eq. 18
        mean, largest = fused.mean(dim=1), fused.amax(dim=1)
        return self.lin_hidden(torch.cat([mean, largest, self.enhance(mean)], dim=-1)).relu()
