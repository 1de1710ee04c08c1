"""The contract that every message-passing layer keeps.

A layer's test file subclasses ``LayerContract``, or ``AttentionContract`` for an attention layer::

    class TestContract(LayerContract):
        weighted = True
        expected_repr = "DiffusionConv(1)"
        layer_class = DiffusionConv
        arguments = (1,)

The layer is called as ``layer(x, edge_index, *node_inputs)``, with ``edge_weight`` as the next
argument if it is ``weighted``. Override ``call`` for any other signature.
"""

import copy
import pickle
from functools import wraps

import pytest
import torch
from torch.testing import assert_close
from torch_geometric import EdgeIndex
from torch_geometric.explain import AttentionExplainer, Explainer, GNNExplainer
from torch_geometric.nn import MaxAggregation, MessagePassing, Sequential, to_hetero

from pyg_hsi.errors import InputError

NODES = 7
EDGES = 18


class Model(torch.nn.Module):
    """A layer as a model of ``x`` and ``edge_index`` alone, with one output tensor."""

    def __init__(self, contract, layer):
        super().__init__()
        self.contract = contract
        self.layer = layer

    def forward(self, x, edge_index):
        return self.contract.run(self.layer, x, edge_index)


class HeteroModel(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index):
        return self.layer(x, edge_index)


class HeteroModelWithInput(HeteroModel):
    def forward(self, x, edge_index, extra):
        return self.layer(x, edge_index, extra)


def random_graph(channels, nodes=NODES, edges=EDGES, seed=0):
    """Features, distinct directed edges without self-loops in random order, and their weights."""
    generator = torch.Generator().manual_seed(seed)
    pairs = (~torch.eye(nodes, dtype=torch.bool)).nonzero().t()
    edge_index = pairs[:, torch.randperm(pairs.size(1), generator=generator)[:edges]]
    x = torch.randn(nodes, channels, generator=generator)
    return x, edge_index, torch.rand(edge_index.size(1), generator=generator) + 0.1


def as_blocks(edge_index, weight):
    """The test graph's dense weights, ``[1, targets, sources]``."""
    values = torch.ones(edge_index.size(1)) if weight is None else weight
    return values.new_zeros(NODES, NODES).index_put((edge_index[1], edge_index[0]), values)[None]


def doubling(parent, step):
    """A user's subclass in which ``step`` gives twice as much."""

    class Message(parent):
        @wraps(parent.message, assigned=("__name__",))
        def message(self, *args, **kwargs):
            return 2 * super().message(*args, **kwargs)

    class EdgeUpdate(parent):
        @wraps(parent.edge_update, assigned=("__name__",))
        def edge_update(self, *args, **kwargs):
            return 2 * super().edge_update(*args, **kwargs)

    class Aggregate(parent):
        def aggregate(self, inputs, index, ptr=None, dim_size=None):
            return 2 * super().aggregate(inputs, index, ptr, dim_size)

    class Update(parent):
        def update(self, inputs):
            return 2 * inputs

    kinds = {"message": Message, "edge_update": EdgeUpdate, "aggregate": Aggregate}
    return kinds.get(step, Update)


class LayerContract:
    channels = 4  #: The width of ``x``.
    weighted = False  #: Whether the layer takes ``edge_weight``.
    bipartite = False  #: Whether ``x`` may be a pair (sources, targets).
    steps = ("message", "aggregate")  #: The steps of message passing that the layer has.
    expected_repr: str
    layer_class: type
    arguments: tuple  #: Those that make a layer for ``channels`` input features.

    def make_lazy(self):
        """The same layer with ``in_channels=-1``, or None if its equation needs the width."""
        return None

    def node_inputs(self, x):
        """Further arguments with one row per node, each row made from that row of ``x``."""
        return ()

    def call(self, layer, x, edge_index, edge_weight=None, **options):
        weights = () if edge_weight is None else (edge_weight,)
        targets = x[1] if isinstance(x, tuple) else x
        return layer(x, edge_index, *self.node_inputs(targets), *weights, **options)

    def run(self, layer, x, edge_index, edge_weight=None):
        """The layer's output, with several outputs side by side."""
        out = self.call(layer, x, edge_index, edge_weight)
        return torch.cat(out, dim=-1) if isinstance(out, tuple) else out

    @pytest.fixture
    def layer(self):
        torch.manual_seed(0)
        return self.layer_class(*self.arguments).eval()

    def graph(self, **sizes):
        x, edge_index, edge_weight = random_graph(self.channels, **sizes)
        return x, edge_index, edge_weight if self.weighted else None

    def test_is_message_passing(self, layer):
        assert any(isinstance(module, MessagePassing) for module in layer.modules())

    @pytest.mark.filterwarnings("ignore:Sparse")
    def test_every_form_of_adjacency_gives_the_same_values(self, layer):
        x, edge_index, weight = self.graph()
        expected = self.run(layer, x, edge_index, weight)
        assert_close(self.run(layer, x, edge_index.int(), weight), expected)
        typed = EdgeIndex(edge_index, sparse_size=(NODES, NODES))
        assert_close(self.run(layer, x, typed, weight), expected)
        for side in ("row", "col"):
            ordered, order = typed.sort_by(side)
            assert_close(
                self.run(layer, x, ordered, None if weight is None else weight[order]), expected
            )
        matrix = torch.zeros(NODES, NODES)
        matrix[edge_index[1], edge_index[0]] = 1.0 if weight is None else weight
        for adj_t in (matrix.to_sparse_coo(), matrix.to_sparse_csr(), matrix.to_sparse_csc()):
            assert_close(self.run(layer, x, adj_t), expected)
        assert_close(self.run(layer, x.repeat(2, 1), matrix.repeat(2, 1, 1)), expected.repeat(2, 1))

    def test_the_order_of_the_edges_does_not_matter(self, layer):
        x, edge_index, weight = self.graph()
        expected = self.run(layer, x, edge_index, weight)
        for order in (torch.randperm(EDGES), (edge_index[1] * NODES + edge_index[0]).argsort()):
            moved = None if weight is None else weight[order]
            assert_close(self.run(layer, x, edge_index[:, order], moved), expected)

    def test_messages_flow_from_the_first_row_to_the_second(self, layer):
        x, _, _ = self.graph()
        edge_index = torch.tensor([[0, 1, 2, 3, 4], [6, 6, 6, 6, 6]])
        before = self.run(layer, x, edge_index)
        sources_moved, target_moved = x.clone(), x.clone()
        sources_moved[:5] = 3 * x[:5].flip(1) + 1
        target_moved[6] += 1
        assert not torch.allclose(self.run(layer, sources_moved, edge_index)[6], before[6])
        assert_close(self.run(layer, target_moved, edge_index)[:6], before[:6])

    def test_a_batch_gives_what_its_graphs_give(self, layer):
        first, second = self.graph(), self.graph(nodes=5, edges=9, seed=1)
        x = torch.cat([first[0], second[0]])
        edge_index = torch.cat([first[1], second[1] + NODES], dim=1)
        weight = torch.cat([first[2], second[2]]) if self.weighted else None
        expected = torch.cat([self.run(layer, *first), self.run(layer, *second)])
        assert_close(self.run(layer, x, edge_index, weight), expected)

    @pytest.mark.parametrize(("nodes", "edges"), [(NODES, 2), (NODES, 0), (0, 0)])
    def test_isolated_nodes_and_empty_graphs_stay_finite(self, layer, nodes, edges):
        x, edge_index, weight = self.graph(nodes=nodes, edges=edges)
        out = self.run(layer, x.requires_grad_(), edge_index, weight)
        out.sum().backward()
        assert len(out) == nodes
        assert out.isfinite().all()
        for tensor in (x, *layer.parameters()):
            assert tensor.grad is None or tensor.grad.isfinite().all()

    @pytest.mark.parametrize("edge", [(NODES, 0), (0, NODES), (-1, 0)])
    @torch.no_grad()
    def test_an_edge_to_no_node_is_refused(self, layer, edge):
        with pytest.raises((IndexError, RuntimeError)):
            self.run(layer, self.graph()[0], torch.tensor(edge)[:, None])

    def test_zero_weights_stay_finite(self, layer):
        if not self.weighted:
            pytest.skip("the layer takes no weights")
        x, edge_index, weight = self.graph()
        weight[edge_index[1] == edge_index[1, 0]] = 0
        out = self.run(layer, x.requires_grad_(), edge_index, weight)
        out.sum().backward()
        assert out.isfinite().all()
        assert x.grad.isfinite().all()

    def test_lazy_input_width(self, layer):
        lazy = self.make_lazy()
        if lazy is None:
            pytest.skip("the layer has no lazy form")
        graph = self.graph()
        self.run(lazy.eval(), *graph)
        lazy.load_state_dict(layer.state_dict())
        assert_close(self.run(lazy, *graph), self.run(layer, *graph))

    def test_bipartite_input_equals_one_graph_of_both_sides(self, layer):
        if not self.bipartite:
            pytest.skip("the layer's equation needs one set of nodes")
        x, _, weight = self.graph(edges=5)
        edge_index = torch.tensor([[0, 1, 4, 2, 4], [0, 0, 0, 1, 1]])
        expected = self.run(layer, x, edge_index + torch.tensor([[0], [5]]), weight)[5:]
        assert_close(self.run(layer, (x[:5], x[5:]), edge_index, weight), expected)

    def test_reset_parameters_resets_them_all(self, layer):
        with torch.no_grad():
            for parameter in layer.parameters():
                parameter.fill_(123.0)
        layer.reset_parameters()
        assert not [name for name, value in layer.named_parameters() if (value == 123).any()]

    def test_repr(self, layer):
        assert repr(layer) == self.expected_repr

    def test_deepcopy_and_pickle_after_a_forward_pass(self, layer):
        graph = self.graph()
        expected = self.run(layer, *graph)
        assert_close(self.run(copy.deepcopy(layer), *graph), expected)
        assert_close(self.run(pickle.loads(pickle.dumps(layer)), *graph), expected)

    @pytest.mark.parametrize("varied", ["x", "x and weights", "x and dense weights"])
    def test_first_and_second_derivatives(self, layer, varied):
        x, edge_index, weight = self.graph()
        layer.double()
        inputs, weight = [x.double()], weight if weight is None else weight.double()
        if varied != "x" and self.weighted:
            inputs.append(weight)

        def run(x, weight=weight):
            if "dense" in varied:
                return self.run(layer, x, as_blocks(edge_index, weight).double())
            return self.run(layer, x, edge_index, weight)

        inputs = [one.clone().requires_grad_() for one in inputs]
        assert torch.autograd.gradcheck(run, inputs, fast_mode=True, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(run, inputs, fast_mode=True)

    def test_torchs_function_transforms(self, layer):
        x, edge_index, weight = self.graph()

        def run(x):
            return self.run(layer, x, edge_index, weight)

        assert_close(torch.vmap(run)(torch.stack([x, -x])), torch.stack([run(x), run(-x)]))
        jacobian = torch.autograd.functional.jacobian(run, x)
        assert_close(torch.func.jacrev(run)(x), jacobian)

    def in_both_forms(self, layer):
        """The outputs for the test graph as an edge list and as dense weights."""
        x, edge_index, weight = self.graph()
        dense = as_blocks(edge_index, weight)
        return torch.stack([self.run(layer, x, edge_index, weight), self.run(layer, x, dense)])

    def test_overridden_steps_are_honoured(self, layer):
        plain, stock = self.in_both_forms(layer), layer.state_dict()
        with layer.register_propagate_forward_hook(lambda _, __, out: 2 * out):
            expected = self.in_both_forms(layer)
        assert not torch.allclose(expected, plain)
        for step in (*self.steps, "update"):
            subclass = doubling(self.layer_class, step)(*self.arguments)
            subclass.load_state_dict(stock)
            assert_close(self.in_both_forms(subclass), expected, msg=step)
        assert (self.explain(subclass, GNNExplainer(epochs=2)) > 0).any()
        layer.update = lambda inputs: 2 * inputs
        assert_close(self.in_both_forms(layer), expected)

    def test_another_aggregation_is_honoured(self, layer):
        plain, made = self.in_both_forms(layer), self.layer_class(*self.arguments, aggr="max")
        made.load_state_dict(layer.state_dict())
        layer.aggr_module = MaxAggregation()
        found = self.in_both_forms(layer)
        assert_close(self.in_both_forms(made), found)
        assert_close(found[0], found[1])
        assert not torch.allclose(found, plain)

    @pytest.mark.parametrize("kind", ["pre_hook", "hook"])
    def test_every_hook_is_called_also_on_a_copy(self, layer, kind):
        layer, calls = copy.deepcopy(layer), []
        names = [f"register_{step}_forward_{kind}" for step in (*self.steps, "propagate")]
        registers = [getattr(layer, name) for name in names]
        for register in [*registers, getattr(layer.aggr_module, f"register_forward_{kind}")]:
            calls.clear()
            with register(lambda *_: calls.append(True)):
                self.in_both_forms(layer)
            assert len(calls) == 2, register
        assert layer._may_fuse()

    def test_flow_reverses_the_edges(self, layer):
        x, edge_index, weight = self.graph()
        few = torch.tensor([[0, 1, 4, 2], [0, 0, 1, 1]])
        expected = self.run(layer, x, edge_index, weight)
        between = self.bipartite and self.run(layer, (x[:5], x[5:]), few)
        state, layer = (
            layer.state_dict(),
            self.layer_class(*self.arguments, flow="target_to_source"),
        )
        layer.load_state_dict(state)
        assert_close(self.run(layer, x, edge_index.flip(0), weight), expected)
        assert_close(self.run(layer, x, as_blocks(edge_index, weight).mT), expected)
        if self.bipartite:  # as in PyG, a pair follows the rows of edge_index
            assert_close(layer((x[5:], x[:5]), few.flip(0), *self.node_inputs(x[5:])), between)

    def test_wrong_shapes_are_refused_and_not_broadcast(self, layer):
        x, edge_index, weight = self.graph()
        extras = self.node_inputs(x)
        for wrong in (x[:, 0], x[None], (None, x)):
            with pytest.raises(InputError, match="nodes, channels"):
                layer(wrong, edge_index, *extras)
        for wrong in (weight[:1], weight[:, None]) if self.weighted else ():
            with pytest.raises(InputError, match="one weight for each edge"):
                self.run(layer, x, edge_index, wrong)
        for extra in extras:
            with pytest.raises(InputError, match="shape"):
                layer(x, edge_index, extra[:1])

    def test_a_hook_sees_the_messages_and_changes_no_value_or_gradient(self, layer):
        x, edge_index, weight = self.graph()
        inputs = [x.requires_grad_(), *(p for p in layer.parameters() if p.requires_grad)]

        def values_and_gradients():
            out = self.run(layer, x, edge_index, weight)
            return out, torch.autograd.grad(out.sin().sum(), inputs, materialize_grads=True)

        expected = values_and_gradients()
        seen = []
        for module in layer.modules():
            if isinstance(module, MessagePassing):
                module.register_message_forward_hook(lambda *_: seen.append(True))
        assert_close(values_and_gradients(), expected, atol=1e-4, rtol=1e-4)
        assert seen

    @pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
    def test_autocast(self, layer, dtype):
        x, edge_index, weight = self.graph()
        expected = self.run(layer, x.requires_grad_(), edge_index, weight)
        with torch.autocast("cpu", dtype=dtype):
            out = self.run(layer, x, edge_index, weight)
        out.float().sum().backward()
        assert (out.float() - expected).norm() < 0.05 * expected.norm()
        assert x.grad.isfinite().all()

    def test_compiles_to_one_graph(self, layer):
        torch.compiler.reset()
        graph = self.graph()
        compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
        assert_close(self.run(compiled, *graph), self.run(layer, *graph))

    @pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
    @pytest.mark.parametrize("edges", [0, 3, 900])
    @pytest.mark.parametrize("dense", [False, True])
    def test_cuda_gives_the_values_and_gradients_of_the_cpu(self, layer, edges, dense):
        x, edge_index, weight = self.graph(nodes=60, edges=edges)
        if dense:
            matrix = torch.zeros(1, 60, 60)
            matrix[0, edge_index[1], edge_index[0]] = 1.0 if weight is None else weight
            edge_index, weight = matrix, None

        def on(device):
            graph = [part if part is None else part.to(device) for part in (x, edge_index, weight)]
            with torch.no_grad():
                untracked = self.run(layer.to(device), *graph)
            inputs = [graph[0].requires_grad_(), *layer.parameters()]
            out = self.run(layer, *graph)
            gradients = torch.autograd.grad(out.sin().sum(), inputs, materialize_grads=True)
            with torch.autocast(device, torch.bfloat16):
                rough = self.run(layer, *graph).float()
            assert (rough - out).norm() <= 0.05 * out.norm()
            return untracked, out, gradients

        assert_close(on("cuda"), on("cpu"), atol=1e-4, rtol=1e-4, check_device=False)

    def test_inside_sequential(self, layer):
        x, edge_index, _ = self.graph()
        extras = self.node_inputs(x)
        names = ", ".join(["x", "edge_index", *(f"extra{i}" for i in range(len(extras)))])
        model = Sequential(names, [(layer, f"{names} -> x")])
        assert_close(model(x, edge_index, *extras), self.call(layer, x, edge_index))

    @pytest.mark.filterwarnings("ignore::UserWarning")
    def test_inside_to_hetero(self, layer):
        x, edge_index, _ = self.graph()
        extras = self.node_inputs(x)
        near, inside = ("pixel", "near", "pixel"), ("pixel", "inside", "region")
        nodes, edges = {"pixel": x}, {near: edge_index}
        if self.bipartite and not extras:
            nodes["region"], edges[inside] = x[:2] + 1, torch.tensor([[0, 3, 5], [0, 1, 1]])
        wrapper = HeteroModelWithInput if extras else HeteroModel
        model = to_hetero(wrapper(layer), (list(nodes), list(edges))).eval()
        out = model(nodes, edges, *({"pixel": extra} for extra in extras))
        for kind, edge_index in edges.items():
            features = x if kind == near else (x, nodes["region"])
            expected = self.call(model.layer["__".join(kind)], features, edge_index)
            assert_close(out[kind[2]], expected)

    def explain(self, layer, algorithm):
        """The importance of each edge of the test graph for the outputs of all nodes."""
        explainer = Explainer(
            Model(self, layer),
            algorithm,
            explanation_type="model",
            edge_mask_type="object",
            model_config={"mode": "regression", "task_level": "node", "return_type": "raw"},
        )
        return explainer(*self.graph()[:2]).edge_mask

    def test_gnn_explainer_reaches_the_edges(self, layer):
        mask = self.explain(layer, GNNExplainer(epochs=2))
        assert mask.shape == (EDGES,)
        assert (mask > 0).any()  # an edge that gets no gradient is given zero


class AttentionContract(LayerContract):
    steps = ("message", "aggregate", "edge_update")

    def test_attention_weights_sum_to_one_over_each_nodes_edges(self, layer):
        x, edge_index, weight = self.graph()
        out, (edges, alpha) = self.call(layer, x, edge_index, weight, return_attention_weights=True)
        assert_close(out, self.run(layer, x, edge_index, weight))
        assert torch.equal(edges[:, :EDGES], edge_index)
        totals = torch.zeros(NODES, alpha.size(1)).index_add(0, edges[1], alpha)[edges[1]]
        assert_close(totals, torch.ones_like(totals))

    def test_attention_explainer_finds_the_weights(self, layer):
        x, edge_index, _ = self.graph()
        _, (_, alpha) = self.call(layer, x, edge_index, return_attention_weights=True)
        assert_close(self.explain(layer, AttentionExplainer()), alpha[:EDGES].amax(dim=1))

    def test_dropout_drops_attention_weights_in_training_alone(self, layer):
        dropping = self.layer_class(*self.arguments, dropout=0.5)
        dropping.load_state_dict(layer.state_dict())
        plain = self.in_both_forms(layer)
        assert not any(map(torch.allclose, self.in_both_forms(dropping), plain))
        alpha, dropped = (
            self.call(one, *self.graph(), return_attention_weights=True)[1][1]
            for one in (layer, dropping)
        )
        assert 0.2 < (dropped == 0).float().mean() < 0.8
        assert_close(dropped, 2 * alpha * (dropped != 0))
        assert_close(self.in_both_forms(dropping.eval()), plain)

    def test_targets_without_features_count_as_zeros(self, layer):
        x, edge_index = self.graph()[0], torch.tensor([[0, 1, 4, 2], [0, 0, 1, 1]])
        for size, count in (None, NODES), ((NODES, 3), 3):
            zeros = torch.zeros(count, self.channels)
            found = layer((x, None), edge_index, *self.node_inputs(zeros), size=size)
            assert_close(found, self.call(layer, (x, zeros), edge_index))
        with pytest.raises(InputError, match="size is"):
            self.call(layer, x, edge_index, size=(NODES, 3))

    def test_edge_attr_is_learned_from_and_never_ignored(self, layer):
        x, edge_index, _ = self.graph()
        edge_attr = torch.randn(EDGES, 2, requires_grad=True)
        conv = self.layer_class(*self.arguments, edge_dim=2)
        out = self.call(conv, x, edge_index, edge_attr=edge_attr)
        assert_close(self.call(conv, x, edge_index, edge_attr), out)
        assert torch.autograd.grad(out.sin().sum(), edge_attr)[0].any()
        for one, given in (layer, edge_attr), (conv, None), (conv, edge_attr[:1]):
            with pytest.raises(InputError, match="edge_attr"):
                self.call(one, x, edge_index, edge_attr=given)
