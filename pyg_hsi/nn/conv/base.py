"""The base of the layers, which knows when a fused kernel may stand in for ``propagate``."""

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Size

from pyg_hsi.errors import InputError

_STEPS = ("propagate", "message", "aggregate", "edge_update")
_METHODS = (*_STEPS, "update", "edge_updater")


class GraphLayer(MessagePassing):
    """A ``MessagePassing`` on ``[nodes, channels]`` features."""

    def __init_subclass__(cls) -> None:
        # PyG generates its own version of these for each class that does not define them. Those
        # are cached by class name, hide a subclass from explainers, and ignore flow for pairs.
        for name in ("propagate", "edge_updater"):
            setattr(cls, name, getattr(cls, name))

    def __init__(self, aggr: str = "sum") -> None:
        super().__init__(aggr, node_dim=0)
        self._aggregation = type(self.aggr_module)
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

    def _by_flow(self, pair: Tensor | tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        """Turn the order of ``edge_index``'s rows into (sources, targets), or back."""
        return (pair[0], pair[1]) if self.flow == "source_to_target" else (pair[1], pair[0])


def as_pair(x: Tensor | tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """The features of the nodes in each row of ``edge_index``, checked to be matrices."""
    pair = (x, x) if isinstance(x, Tensor) else x
    for side in pair:
        if side is None or side.dim() != 2:
            found = "None" if side is None else f"the shape {list(side.shape)}"
            raise InputError(f"Got {found} for x. Give features of shape [nodes, channels].")
    return pair[0], pair[1]


def is_transformed(*tensors: Tensor) -> bool:
    """Whether a compiler, ``torch.func`` or forward-mode differentiation follows the tensors."""
    return torch.compiler.is_compiling() or any(
        torch.func.debug_unwrap(one) is not one or unpack_dual(one).tangent is not None
        for one in tensors
    )
