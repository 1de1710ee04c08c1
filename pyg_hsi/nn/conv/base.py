"""The base of the layers, which knows when a fused kernel may stand in for ``propagate``."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch_geometric.nn import Aggregation, Linear, MessagePassing, SumAggregation
from torch_geometric.typing import Size

from pyg_hsi.errors import InputError

OptPair = tuple[Tensor | None, Tensor | None]
_STEPS = ("propagate", "message", "aggregate", "edge_update")
_METHODS = (*_STEPS, "update", "edge_updater")


class GraphLayer(MessagePassing):
    """A ``MessagePassing`` on ``[nodes, channels]`` features."""

    _aggregation: type[Aggregation] = SumAggregation

    def __init_subclass__(cls) -> None:
        # PyG generates its own version of these for each class that does not define them. Those
        # are cached by class name, hide a subclass from explainers, and ignore flow for pairs.
        for name in ("propagate", "edge_updater"):
            setattr(cls, name, getattr(cls, name))

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**{"aggr": self._aggregation()} | kwargs, node_dim=0)
        # A hook's handle is the only public way to the table that lists the hooks of its kind.
        owners = [*((self, f"{step}_") for step in _STEPS), (self.aggr_module, "")]
        self._hook_tables = []
        for owner, step in owners:
            for kind in ("pre_hook", "hook"):
                with getattr(owner, f"register_{step}forward_{kind}")(print) as handle:
                    self._hook_tables.append(handle.hooks_dict_ref())

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in self.children():
            module.reset_parameters()

    def propagate(self, edge_index: Tensor, size: Size = None, **kwargs: object) -> Tensor:
        """As PyG's ``MessagePassing.propagate``."""
        return super().propagate(edge_index, size, **kwargs)

    def edge_updater(self, edge_index: Tensor, size: Size = None, **kwargs: object) -> Tensor:
        """As PyG's ``MessagePassing.edge_updater``."""
        return super().edge_updater(edge_index, size, **kwargs)

    def _may_fuse(self) -> bool:
        """Whether every step of message passing is ours, and nothing watches it."""
        modules = [getattr(getattr(self, name), "__module__", "") for name in _METHODS]
        return (
            all(name.startswith(("pyg_hsi.nn.", "torch_geometric.")) for name in modules)
            and type(self.aggr_module) is self._aggregation
            and self.flow == "source_to_target"
            and not (self.explain or any(self._hook_tables))
        )

    def _by_flow[T](self, pair: tuple[T, T]) -> tuple[T, T]:
        """Turn the order of ``edge_index``'s rows into (sources, targets), or back."""
        return (pair[0], pair[1]) if self.flow == "source_to_target" else (pair[1], pair[0])


class AttentionLayer(GraphLayer):
    """A layer that takes ``GATConv``'s options and forms of input."""

    def __init__(self, dropout: float, edge_dim: int | None, edge_channels: int, **kwargs: object):
        super().__init__(**kwargs)
        if not 0 <= dropout <= 1:
            raise InputError(f"dropout must be from 0 to 1; got {dropout}.")
        self.dropout, self.edge_dim = dropout, edge_dim
        self.lin_edge = None if edge_dim is None else Linear(edge_dim, edge_channels, bias=False)

    def _may_fuse(self) -> bool:
        plain = self.lin_edge is None and not (self.training and self.dropout)
        return plain and super()._may_fuse()

    def _sides(self, x: Tensor | OptPair, size: Size, width: int) -> tuple[Tensor, Tensor]:
        """The sources' and the targets' features. Targets without any get ``width`` zeros."""
        sources, targets = self._by_flow((x, x) if isinstance(x, Tensor) else x)
        counts = self._by_flow(size or (None, None))
        if targets is None and sources is not None:
            rows = len(sources) if counts[1] is None else counts[1]
            targets = sources.new_zeros(rows, width if width > 0 else sources.size(-1))
        sides = as_pair((sources, targets))
        if any(count not in (None, side.size(0)) for count, side in zip(counts, sides)):
            found = self._by_flow((len(sides[0]), len(sides[1])))
            raise InputError(f"size is {size}, but x has {found} nodes. Give x as a pair.")
        return sides

    def _edge_features(self, edge_attr: Tensor | None, edge_index: Tensor) -> Tensor | None:
        """``edge_attr`` projected to ``[edges, heads, channels]``."""
        if (edge_attr is None) != (self.lin_edge is None):
            raise InputError("Give edge_attr if, and only if, the layer was made with edge_dim.")
        if edge_attr is None or self.lin_edge is None:
            return None
        listed = edge_index.layout == torch.strided and edge_index.dim() == 2
        if not listed or edge_attr.dim() > 2 or len(edge_attr) != edge_index.size(1):
            raise InputError(
                f"edge_attr has the shape {list(edge_attr.shape)}. Give one row for each column "
                "of a [2, edges] edge_index."
            )
        edge_attr = edge_attr[:, None] if edge_attr.dim() == 1 else edge_attr
        return self.lin_edge(edge_attr).unflatten(1, (self.heads, -1))


def as_pair(x: Tensor | OptPair) -> tuple[Tensor, Tensor]:
    """The features of the nodes in each row of ``edge_index``, checked to be matrices."""
    first, second = (x, x) if isinstance(x, Tensor) else x
    return _matrix(first), _matrix(second)


def _matrix(x: Tensor | None) -> Tensor:
    if x is None or x.dim() != 2:
        found = "None" if x is None else f"the shape {list(x.shape)}"
        raise InputError(f"Got {found} for x. Give features of shape [nodes, channels].")
    return x


def is_transformed(*tensors: Tensor) -> bool:
    """Whether a compiler, ``torch.func`` or forward-mode differentiation follows the tensors."""
    return torch.compiler.is_compiling() or any(
        torch.func.debug_unwrap(one) is not one or unpack_dual(one).tangent is not None
        for one in tensors
    )
