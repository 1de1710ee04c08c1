"""Launch all the kernels of a training step at once."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """A step on a GPU that runs once as it is, and from then on as a recorded CUDA graph.

    A small batch takes the host far longer to launch than the GPU to compute. Only kernels are
    recorded, so ``step(spectra, index, y)`` must not look at any tensor's values on the host. It
    gets spare rows of ``spectra``, which keep all shapes the same.
    """

    def __init__(self, step: Callable[[Tensor, Tensor, Tensor], Tensor]) -> None:
        self.step = step
        self.inputs: list[Tensor] = []
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, spectra: Tensor, index: Tensor, y: Tensor) -> Tensor:
        """The step's result, which the next call overwrites."""
        first = not self.inputs
        if first:
            room = spectra.new_zeros(index.numel(), spectra.size(1))
            self.inputs = [room, torch.empty_like(index), torch.empty_like(y)]
        for held, new in zip(self.inputs, (spectra, index, y)):
            held[: len(new)] = new
        with torch.cuda.device(spectra.device):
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
