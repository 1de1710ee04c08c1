"""A GRU's last state, for inputs that come through linear layers."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

#: ``[batch, steps, channels]`` inputs, with the weight and bias that map them to the GRU's input.
Segment = tuple[Tensor, Tensor, Tensor]


def last_state(gru: nn.GRU, segments: Sequence[Segment]) -> Tensor:
    """The state of a one-layer, batch-first ``gru`` after it has read the segments in turn.

    A GPU has a fused kernel for this. On a CPU the linear layers are folded into the GRU's input
    weights, and the steps run in place.
    """
    inputs = segments[0][0]
    if not inputs.is_cpu or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling():
        return gru(torch.cat([F.linear(*segment) for segment in segments], dim=1))[1][0]

    input_weight, state_weight, input_bias, state_bias = gru.parameters()
    state = inputs.new_zeros(len(inputs), gru.hidden_size)
    for x, weight, bias in segments:
        folded = input_weight @ weight, F.linear(bias, input_weight, input_bias)
        arguments = x.transpose(0, 1), state, *folded, state_weight, state_bias
        state = _Steps.apply(*arguments) if torch.is_grad_enabled() else _run(*arguments)[1][-1]
    return state


def _run(
    x: Tensor,
    state: Tensor,
    input_weight: Tensor,
    input_bias: Tensor,
    state_weight: Tensor,
    state_bias: Tensor,
    keep: bool = False,
) -> tuple[Tensor, Tensor]:
    """Take the steps of ``[steps, batch, channels]`` inputs; return the gates and the states.

    The four gates of a step are the new state's input, reset, update and the new state's
    recurrent part. Unless all steps are kept, each overwrites the last, and so stays in cache.
    """
    steps, batch, _ = x.shape
    width = state.size(1)
    # tanh(a) = 2 sigmoid(2a) - 1 takes a third of the time; the weights take the inner 2.
    scale = state.new_tensor([1, 1, 2])[:, None, None]
    of_input = (input_weight.unflatten(0, (3, width)).mT * scale).roll(1, 0).contiguous()
    of_state = (state_weight.unflatten(0, (3, width)).mT * scale).contiguous()
    bias = F.pad((input_bias.view(3, 1, width) * scale).roll(1, 0), (0, 0, 0, 0, 0, 1))
    bias[1:] += state_bias.view(3, 1, width) * scale

    gates = x.new_empty(steps if keep else 1, 4, batch, width)
    states = x.new_empty(steps + 1 if keep else 1, batch, width)
    states[0] = state
    one = state.new_ones(())
    for step, inputs in enumerate(x[:, None].expand(-1, 3, -1, -1)):
        if keep or step == 0:
            gate, state, following = gates[step], states[step], states[step + keep]
            new, reset, update, recurrent = gate
            from_input, from_state, both = gate[:3], gate[1:], gate[1:3]
            repeated = state.expand(3, -1, -1)
        gate.copy_(bias)
        from_input.baddbmm_(inputs, of_input)
        from_state.baddbmm_(repeated, of_state)
        both.sigmoid_()
        torch.add(-one, new.addcmul_(reset, recurrent).sigmoid_(), alpha=2, out=new)
        torch.lerp(new, state, update, out=following)
    return gates, states


class _Steps(torch.autograd.Function):
    """Backpropagation through time, with each weight's gradient found in one product."""

    @staticmethod
    def forward(ctx: Any, *arguments: Tensor) -> Tensor:
        x, state, input_weight, input_bias, state_weight, state_bias = arguments
        x = x.contiguous()
        gates, states = _run(x, state, input_weight, input_bias, state_weight, state_bias, True)
        ctx.save_for_backward(x, gates, states, input_weight, state_weight)
        return states[-1].clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
        x, gates, states, input_weight, state_weight = ctx.saved_tensors
        steps, _, batch, width = gates.shape
        grads = x.new_empty(steps, batch, 4 * width)  # of the gates, before their activations
        sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
        tanh_backward = torch.ops.aten.tanh_backward.grad_input
        for step in reversed(range(steps)):
            new, reset, update, doubled_recurrent = gates[step]
            row = grads[step]
            d_new, d_reset, d_update, d_recurrent = row.split(width, dim=1)
            carried = grad * update
            tanh_backward(grad - carried, new, grad_input=d_new)
            sigmoid_backward((states[step] - new).mul_(grad), update, grad_input=d_update)
            sigmoid_backward((d_new * doubled_recurrent).mul_(0.5), reset, grad_input=d_reset)
            torch.mul(d_new, reset, out=d_recurrent)
            grad = carried.addmm_(row[:, width:], state_weight)
            # A gradient that has faded to denormal numbers would slow every step before it.
            grad = F.hardshrink(grad, 1e-25)

        grads = grads.flatten(0, 1)
        of_input, of_state, totals = grads[:, :-width], grads[:, width:], grads.sum(dim=0)
        return (
            (of_input @ input_weight.roll(width, 0)).view_as(x),
            grad,
            (of_input.T @ x.flatten(0, 1)).roll(-width, 0),
            totals[:-width].roll(-width),
            of_state.T @ states[:-1].flatten(0, 1),
            totals[width:],
        )
