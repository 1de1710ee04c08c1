"""GraphMamba: a token graph and cross-attention, read by a GRU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.errors import InputError
from pyg_hsi.nn.attention import dense_attention
from pyg_hsi.nn.conv.token_graph import TokenGraph
from pyg_hsi.nn.models.patch_network import PatchNetwork, rename_graph

_TOKEN_CHANNELS = 64
_STATE_CHANNELS = 128
_LONGEST_MEMORY = 127
_CPU_CHUNK = 2**12  # pixels whose tokens stay in a CPU's cache when predicting
_GRU_STEPS = 8  # read at a time: torch's GRU first computes the gates' inputs for all its steps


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
        self.register_load_state_dict_pre_hook(rename_graph)
        if not (use_graph or use_attention):
            raise InputError("use_graph and use_attention are both off. Keep at least one.")
        self.num_tokens, self.lambda_l2 = num_tokens, lambda_l2
        self.use_graph, self.use_attention = use_graph, use_attention
        width = _TOKEN_CHANNELS
        self.spatial = nn.Conv2d(in_channels, width, 3, padding=1)
        self.spectral = nn.Linear(in_channels, width)
        if use_graph:
            self.lin_score = nn.Linear(width, 1)
            self.learned_graph = TokenGraph(width, width)
            self.learned_graph.explain = False  # an explainer's edge mask is not over the tokens
            self.fuse_graph = nn.Linear(width, width)
        if use_attention:
            self.lin_query = nn.Linear(width, _STATE_CHANNELS)
            self.lin_key = nn.Linear(width, _STATE_CHANNELS)
            self.lin_value = nn.Linear(width, _STATE_CHANNELS)
            self.fuse_attention = nn.Linear(_STATE_CHANNELS, width)
        self.gru = nn.GRU(width, _STATE_CHANNELS)
        self._lengthen_memory()
        self.lin_hidden = nn.Linear(_STATE_CHANNELS, _STATE_CHANNELS)
        self.head = nn.Linear(_STATE_CHANNELS, num_classes)

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        super().reset_parameters()
        self._lengthen_memory()

    @torch.no_grad()
    def _lengthen_memory(self) -> None:
        """With the usual biases, the GRU forgets the graph's tokens before they get a gradient."""
        _, update_bias, _ = self.gru.get_parameter("bias_hh_l0").chunk(3)
        update_bias.uniform_(1, _LONGEST_MEMORY).log_()

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row for each patch of ``x[index]``."""
        spectral = self.spectral(x).relu()  # eq. 2, once for each pixel
        memory = (self.lin_key(spectral), self.lin_value(spectral)) if self.use_attention else ()
        whole = torch.is_grad_enabled() or torch.compiler.is_compiling() or not x.is_cpu
        parts = [index] if whole else index.split(max(1, _CPU_CHUNK // index.size(1) ** 2))
        sequence = torch.cat([self._sequence(x, part, spectral, *memory) for part in parts], dim=1)
        state = sequence.new_zeros(1, index.size(0), _STATE_CHANNELS)
        for steps in sequence.split(_GRU_STEPS):
            _, state = self.gru(steps, state)  # eqs. 15 to 18
        return self.lin_hidden(state[0]).relu()

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        """The cross-entropy for the class numbers ``y``, plus the classifier's penalty (eq. 19)."""
        return super().loss(data, y, index) + self.lambda_l2 * self.head.weight.square().sum()

    def _sequence(self, x: Tensor, index: Tensor, spectral: Tensor, *memory: Tensor) -> Tensor:
        """The GRU's input, steps first. ``spectral`` and its keys and values are by pixel."""
        pixels, image = index.flatten(1), F.embedding(index, x).permute(0, 3, 1, 2)
        spatial = self.spatial(image).relu().permute(0, 2, 3, 1).flatten(1, 2)  # eq. 1
        sequence = []
        if self.use_graph:
            nodes = self._prioritise(spatial, F.embedding(pixels, spectral))  # eqs. 3 to 7
            sequence.append(self.fuse_graph(self.learned_graph(nodes)))  # eqs. 8 to 10
        if self.use_attention:
            inputs = self.lin_query(spatial), *(F.embedding(pixels, one) for one in memory)
            attended = dense_attention(*(one.unsqueeze(2) for one in inputs))  # eqs. 11 to 13
            sequence.append(self.fuse_attention(attended))
        return torch.cat([tokens.transpose(0, 1) for tokens in sequence])  # eq. 14

    def _prioritise(self, spatial: Tensor, spectral: Tensor) -> Tensor:
        """Eqs. 3 to 7, ranked before eq. 5's ReLU, which would tie the negative scores."""
        tokens = torch.cat([spatial, spectral], dim=1)
        patches, count, _ = tokens.shape
        score, best = self.lin_score(tokens.detach()).squeeze(-1).topk(min(self.num_tokens, count))
        first = torch.arange(patches, device=tokens.device)[:, None] * count
        nodes = F.embedding(first + best, tokens.flatten(0, 1))
        if score.requires_grad:
            # Choosing has no gradient. A factor of exactly 1 gives the score layer one, and leaves
            # every other gradient as it is.
            nodes = nodes * (1 + (score - score.detach()))[..., None]
        return nodes
