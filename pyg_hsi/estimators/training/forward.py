"""Call a user's network in either of the ways that PyG's networks are written."""

from collections.abc import Callable

from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.errors import InputError
from pyg_hsi.signatures import parameters_of


def run_network(network: nn.Module, graph: Data) -> Tensor:
    """Call ``forward(graph)``, or ``forward(x, edge_index, ...)`` with attributes by name."""
    needs = _arguments(network.forward)
    if not needs.get("edge_index"):
        return network(graph)
    names = list(needs)[1:]
    if missing := [name for name in names if needs[name] and name not in graph]:
        raise InputError(
            f"{type(network).__name__}.forward takes {', '.join(missing)}, which the graph lacks. "
            f"It has {', '.join(sorted(graph.keys()))}."
        )
    return network(graph.x, **{name: graph[name] for name in names if name in graph})


def classifies_nodes(network: type[nn.Module]) -> bool:
    """Whether ``forward`` needs ``edge_index`` but no ``batch``, by which it would pool."""
    needs = _arguments(network.forward)
    return needs.get("edge_index", False) and not needs.get("batch")


def _arguments(forward: Callable[..., Tensor]) -> dict[str, bool]:
    """Each named argument, and whether it must be given."""
    each = parameters_of(forward).values()
    named = (one for one in each if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    return {one.name: one.default is one.empty for one in named}
