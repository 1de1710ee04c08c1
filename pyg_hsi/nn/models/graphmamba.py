"""GraphMamba: a token graph and cross-attention, read by a GRU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.errors import InputError
from pyg_hsi.nn.chunks import map_chunks
from pyg_hsi.nn.conv.token_graph import TokenGraph
from pyg_hsi.nn.models.patch_network import PatchNetwork
from pyg_hsi.nn.recurrence import Segment, last_state

_TOKEN_CHANNELS = 64
_STATE_CHANNELS = 128
_LONGEST_MEMORY = 127

# Pixels of patches taken at a time: few enough for a CPU's cache, enough to keep a GPU busy.
_CPU_CHUNK = 2**13
_GPU_CHUNK = 2**19


class GraphMamba(PatchNetwork):
    """The network of Ahmad et al., IEEE TETC 2025, eqs. 1 to 19.

    Args:
        in_channels: The number of bands or components.
        num_classes: The number of classes.
        num_tokens: How many prioritised tokens form the graph, at most.
        use_graph: False leaves out the token graph.
        use_attention: False leaves out the cross-attention.
        lambda_l2: The weight of the classifier's squared weights in the loss.

    >>> sum(parameter.numel() for parameter in GraphMamba(15, 9).parameters())
    143498
    """

    def __init__(
        self,
        in_channels: int,
        num_classes: int,
        *,
        num_tokens: int = 64,
        use_graph: bool = True,
        use_attention: bool = True,
        lambda_l2: float = 0.01,
    ) -> None:
        super().__init__()
        if not (use_graph or use_attention):
            raise InputError("use_graph and use_attention are both off. Keep at least one.")
        self.num_tokens, self.lambda_l2 = num_tokens, lambda_l2
        self.use_graph, self.use_attention = use_graph, use_attention
        width = _TOKEN_CHANNELS
        self.spatial = nn.Conv2d(in_channels, width, 3, padding=1)
        self.spectral = nn.Linear(in_channels, width)
        if use_graph:
            self.lin_score = nn.Linear(width, 1)
            self.graph = TokenGraph(width, width)
            self.fuse_graph = nn.Linear(width, width)
        if use_attention:
            self.lin_query = nn.Linear(width, _STATE_CHANNELS)
            self.lin_key = nn.Linear(width, _STATE_CHANNELS)
            self.lin_value = nn.Linear(width, _STATE_CHANNELS)
            self.fuse_attention = nn.Linear(_STATE_CHANNELS, width)
        self.gru = nn.GRU(width, _STATE_CHANNELS, batch_first=True)
        with torch.no_grad():
            # Give the units memories of up to a whole sequence. With the usual biases they forget
            # the graph's tokens, which come first, before any gradient can reach them.
            _, update_bias, _ = self.gru.get_parameter("bias_hh_l0").chunk(3)
            update_bias.uniform_(1, _LONGEST_MEMORY).log_()
        self.lin_hidden = nn.Linear(_STATE_CHANNELS, _STATE_CHANNELS)
        self.head = nn.Linear(_STATE_CHANNELS, num_classes)

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        patches = max(1, (_CPU_CHUNK if x.is_cpu else _GPU_CHUNK) // index[0].numel())
        state = map_chunks(
            self, lambda part: self._read(F.embedding(part, x)), index.split(patches)
        )
        return self.lin_hidden(state).relu()

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        penalty = self.head.weight.square().sum()
        return F.cross_entropy(self(data, index), y) + self.lambda_l2 * penalty

    def _read(self, patches: Tensor) -> Tensor:
        """The GRU's last state for ``[patches, size, size, bands]``."""
        spatial = self.spatial(patches.permute(0, 3, 1, 2)).relu_()
        spatial = spatial.permute(0, 2, 3, 1).flatten(1, 2)
        spectral = self.spectral(patches.flatten(1, 2)).relu_()
        segments: list[Segment] = []
        if self.use_graph:
            nodes = self._prioritise(torch.cat([spatial, spectral], dim=1))
            segments.append((self.graph(nodes), self.fuse_graph.weight, self.fuse_graph.bias))
        if self.use_attention:
            segments.append(self._attend(spatial, spectral))
        return last_state(self.gru, segments)

    def _prioritise(self, tokens: Tensor) -> Tensor:
        """Eqs. 4 to 7, ranked before eq. 5's ReLU, which would tie the negative scores."""
        patches, count, _ = tokens.shape
        score = tokens.detach() @ self.lin_score.weight[0] + self.lin_score.bias
        score, best = score.topk(min(self.num_tokens, count))
        first = torch.arange(patches, device=tokens.device)[:, None] * count
        nodes = tokens.flatten(0, 1).index_select(0, (best + first).flatten())
        nodes = nodes.unflatten(0, best.shape)
        if score.requires_grad:
            # Choosing has no gradient. A factor of exactly 1 gives the score layer one, and leaves
            # every other gradient as it is.
            nodes = nodes * (1 + (score - score.detach()))[..., None]
        return nodes

    def _attend(self, spatial: Tensor, spectral: Tensor) -> Segment:
        """Eqs. 11 to 13, in the tokens' own width.

        The query and key layers fold into one, and the value layer into the one after it.
        """
        query, key = self.lin_query, self.lin_key
        keys = key.weight.T * _STATE_CHANNELS**-0.5
        # The softmax cancels the key's bias, which is here only to get its gradient of zero.
        bias = keys @ query.bias + 0 * key.bias.sum()
        scores = F.linear(spatial, keys @ query.weight, bias) @ spectral.mT
        return (
            scores.softmax(dim=-1) @ spectral,
            self.fuse_attention.weight @ self.lin_value.weight,
            self.fuse_attention(self.lin_value.bias),
        )
