"""A GRU's last state, for inputs that come through linear layers."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_NEGLIGIBLE = 1e-22
_STEPS_IN_CACHE = 8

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
    before, after = (states[:-1], states[1:]) if keep else (states, states)
    # Taking all the views at once costs a fraction of taking them step by step.
    views = gates, gates[:, :3], gates[:, 1:], gates[:, 1:3], *gates.unbind(1), before, after
    stepwise = cycle(zip(*(view.unbind() for view in (*views, _thrice(before)))))
    minus_one = state.new_tensor(-1)
    for inputs, step in zip(_thrice(x).unbind(), stepwise):
        gate, from_input, from_state, both, new, reset, update, recurrent, old, out, repeated = step
        gate.copy_(bias)
        torch.baddbmm(from_input, inputs, of_input, out=from_input)
        torch.baddbmm(from_state, repeated, of_state, out=from_state)
        both.sigmoid_()
        torch.add(minus_one, new.addcmul_(reset, recurrent).sigmoid_(), alpha=2, out=new)
        torch.lerp(new, old, update, out=out)
    return gates, states


def _thrice(steps: Tensor) -> Tensor:
    return steps[:, None].expand(-1, 3, -1, -1)


def _gate_derivatives(gates: Tensor, before: Tensor) -> Tensor:
    """``[steps, batch, 4, width]``: each state's derivatives by its gates before activation."""
    new, reset, update, doubled_recurrent = gates.unbind(1)
    out = new.new_empty(*new.shape[:2], 4, new.size(2))
    by_new, by_reset, by_update, by_recurrent = out.unbind(2)
    scratch = 1 - update
    torch.ops.aten.tanh_backward(scratch, new, grad_input=by_new)
    torch.ops.aten.sigmoid_backward(
        torch.sub(before, new, out=scratch), update, grad_input=by_update
    )
    torch.mul(by_new, reset, out=by_recurrent)
    torch.mul(by_new, doubled_recurrent, out=scratch).mul_(0.5)
    torch.ops.aten.sigmoid_backward(scratch, reset, grad_input=by_reset)
    return out


def _back_through(
    gates: Tensor, before: Tensor, state_weight: Tensor, grad: Tensor
) -> tuple[Tensor, Tensor]:
    """From the last state's gradient, those of the gates and of the state before these steps."""
    grads = _gate_derivatives(gates, before)
    views = grads.transpose(1, 2), grads[:, :, 1:].flatten(2), gates[:, 2]
    for of_gates, of_state, update in reversed([*zip(*(view.unbind() for view in views))]):
        of_gates.mul_(grad)
        grad = (grad * update).addmm_(of_state, state_weight)
    # A gradient left to fade into denormal numbers would slow every earlier step.
    return grads.flatten(2).flatten(0, 1), F.hardshrink(grad, _NEGLIGIBLE)


class _Steps(torch.autograd.Function):
    """Backpropagation through time, with the weights' gradients found for several steps at once."""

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
        width = states.size(2)
        # The input's three gates are ordered as in ``gates``, with the new state first.
        input_weight = input_weight.roll(width, 0)
        of_x, of_biases = torch.empty_like(x), x.new_zeros(4 * width)
        of_input_weight, of_state_weight = (
            w.new_zeros(w.shape[::-1]) for w in (input_weight, state_weight)
        )
        for start in reversed(range(0, len(x), _STEPS_IN_CACHE)):
            block = slice(start, min(start + _STEPS_IN_CACHE, len(x)))
            of_gates, grad = _back_through(gates[block], states[block], state_weight, grad)
            of_input, of_state = of_gates[:, :-width], of_gates[:, width:]
            torch.mm(of_input, input_weight, out=of_x[block].flatten(0, 1))
            of_input_weight.addmm_(x[block].flatten(0, 1).T, of_input)
            of_state_weight.addmm_(states[block].flatten(0, 1).T, of_state)
            of_biases += of_gates.sum(dim=0)
        of_input_side = of_input_weight.T.roll(-width, 0), of_biases[:-width].roll(-width)
        return of_x, grad, *of_input_side, of_state_weight.T, of_biases[width:]
