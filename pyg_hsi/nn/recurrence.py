"""A GRU's last state, for inputs that come through linear layers."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

#: ``[batch, steps, channels]`` inputs, with the weight and bias that map them to the GRU's input.
Segment = tuple[Tensor, Tensor, Tensor]

_STEPS_IN_CACHE = 8
_NEGLIGIBLE = 1e-22


@torch.compiler.disable
def last_state(gru: nn.GRU, segments: Sequence[Segment]) -> Tensor:
    """The state of a one-layer, batch-first ``gru`` after it has read the segments in turn.

    A GPU has a fused kernel for this. On a CPU the linear layers are folded into the GRU's input
    weights, and the steps run in buffers that stay in the cache.
    """
    inputs = segments[0][0]
    if not inputs.is_cpu or torch.is_autocast_enabled("cpu"):
        return gru(torch.cat([F.linear(*segment) for segment in segments], dim=1))[1][0]

    input_weight, state_weight, input_bias, state_bias = gru.parameters()
    state = inputs.new_zeros(len(inputs), gru.hidden_size)
    for x, weight, bias in segments:
        folded = input_weight @ weight, F.linear(bias, input_weight, input_bias)
        x, weights = x.transpose(0, 1), (*folded, state_weight, state_bias)
        if torch.is_grad_enabled():
            state = _Steps.apply(x.contiguous(), state, *weights)
        else:
            *_, (_, (state,)) = _run(x, state, weights, block=1)
    return state


def _run(
    x: Tensor, state: Tensor, weights: Sequence[Tensor], block: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Read ``[steps, batch, channels]``, and yield the gates and states of each ``block`` steps.

    The next block overwrites them. A step's four gates are the new state, reset, update, and twice
    the new state's recurrent part.
    """
    of_input, of_state, bias = _by_gate(*weights)
    batch, width = state.shape
    gates, states = x.new_empty(block, batch, 4, width), state.repeat(block, 1, 1)
    # Making a view takes as long as a small operation, so each is made once.
    views = [
        (gate[:, 1:].flatten(1), gate[:, 1:3], *gate.unbind(1), states[step - 1], states[step])
        for step, gate in enumerate(gates)
    ]
    minus_one, rows = state.new_tensor(-1), gates.view(block * batch, -1)
    from_input = rows[:, :-width]
    for inputs in x.flatten(0, 1).split(block * batch):
        if len(inputs) < len(rows):
            steps = len(inputs) // batch
            gates, states, views = gates[:steps], states[:steps], views[:steps]
            from_input = from_input[: len(inputs)]
        rows.copy_(bias)
        from_input.addmm_(inputs, of_input)
        for from_state, both, new, reset, update, recurrent, old, out in views:
            from_state.addmm_(old, of_state)
            both.sigmoid_()
            torch.add(minus_one, new.addcmul_(reset, recurrent).sigmoid_(), alpha=2, out=new)
            torch.lerp(new, old, update, out=out)
        yield gates, states


def _by_gate(
    input_weight: Tensor, input_bias: Tensor, state_weight: Tensor, state_bias: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The input's weights for the first three gates, the state's for the last three, and biases."""
    width = state_weight.size(1)
    # tanh(a) = 2 sigmoid(2a) - 1 takes a third of the time; the weights take the inner 2.
    scale = state_weight.new_tensor([1, 1, 2]).repeat_interleave(width)
    of_input = (input_weight.T * scale).roll(width, 1).contiguous()
    bias = F.pad((input_bias * scale).roll(width), (0, width))
    bias[width:] += state_bias * scale
    return of_input, (state_weight.T * scale).contiguous(), bias


def _derivatives(gates: Tensor, states: Tensor) -> Tensor:
    """Each state's derivatives by its four gates before activation, and by the state before it."""
    new, reset, update, doubled_recurrent = gates.unbind(2)
    out = gates.new_empty(len(gates), 5, *states.shape[1:])
    by_new, by_reset, by_update, by_recurrent, by_state = out.unbind(1)
    by_state.copy_(update)
    renewed = 1 - by_state
    torch.ops.aten.tanh_backward(renewed, new, grad_input=by_new)
    torch.sub(states, new, out=by_update).mul_(renewed)
    torch.mul(by_new, reset, out=by_recurrent)
    scratch = torch.mul(doubled_recurrent, by_new, out=renewed).mul_(0.5)
    torch.ops.aten.sigmoid_backward(scratch, reset, grad_input=by_reset)
    return out


class _Steps(torch.autograd.Function):
    """Backpropagation through time, with the weights' gradients found for a block at once."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, state: Tensor, *weights: Tensor) -> Tensor:
        derivatives, befores = [], []
        for gates, states in _run(x, state, weights, _STEPS_IN_CACHE):
            derivatives.append(_derivatives(gates, states))
            befores.append(torch.cat([state, states[:-1].flatten(0, 1)]))
            state = states[-1].clone()
        ctx.save_for_backward(x, weights[0], weights[2], *derivatives, *befores)
        return state

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        x, input_weight, state_weight, *saved = ctx.saved_tensors
        batch, width = grad.shape
        input_weight = input_weight.roll(width, 0)  # the gates have the new state first
        of_x, of_biases = torch.empty_like(x), x.new_zeros(4 * width)
        of_input_weight, of_state_weight = (
            torch.zeros_like(input_weight),
            torch.zeros_like(state_weight),
        )
        buffer = x.new_empty(_STEPS_IN_CACHE, batch, 5, width)
        views = [(row.transpose(0, 1), row[:, 1:4].flatten(1), row[:, 4]) for row in buffer]

        half = len(saved) // 2
        blocks = x.split(_STEPS_IN_CACHE), of_x.split(_STEPS_IN_CACHE), saved[:half], saved[half:]
        for inputs, of_inputs, derivatives, before in reversed([*zip(*blocks)]):
            for derivative, (row, through_gates, direct) in reversed([*zip(derivatives, views)]):
                torch.mul(derivative, grad, out=row)
                grad = direct.addmm_(through_gates, state_weight)
            # A gradient left to fade into denormal numbers would slow every earlier step.
            grad = F.hardshrink(grad, _NEGLIGIBLE)
            of_gates = buffer.view(-1, 5 * width)[: len(before), :-width]
            torch.mm(of_gates[:, :-width], input_weight, out=of_inputs.flatten(0, 1))
            of_input_weight.addmm_(of_gates[:, :-width].T, inputs.flatten(0, 1))
            of_state_weight.addmm_(of_gates[:, width:].T, before)
            of_biases += of_gates.sum(dim=0)
        of_input_side = of_input_weight.roll(-width, 0), of_biases[:-width].roll(-width)
        return of_x, grad, *of_input_side, of_state_weight, of_biases[width:]
