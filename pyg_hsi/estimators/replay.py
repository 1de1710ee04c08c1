"""Launch all the kernels of a training step at once."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """A step on a GPU that runs once as it is, and from then on as a recorded CUDA graph.

    A small batch takes the host far longer to launch than the GPU to compute. Only kernels are
    recorded, so ``step`` must not look at any tensor's values on the host, and all calls must have
    the same shapes.
    """

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self.step = step
        self.inputs: list[Tensor] = []
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> Tensor:
        """The step's result, which the next call overwrites."""
        first = not self.inputs
        self.inputs = self.inputs or [torch.empty_like(one) for one in inputs]
        for held, new in zip(self.inputs, inputs):
            held.copy_(new)
        with torch.cuda.device(inputs[0].device):
            if first:
                return self._warm_up()
            if self.graph is None:
                self.graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self.graph, None, self.stream, "thread_local"):
                    self.result = self.step(*self.inputs)
            self.graph.replay()
        return self.result

    def _warm_up(self) -> Tensor:
        """Let the libraries set themselves up, on the stream that will be recorded."""
        self.stream = torch.cuda.Stream()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = self.step(*self.inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return result
