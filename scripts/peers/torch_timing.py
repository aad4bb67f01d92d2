"""A PyTorch twin as a contender: channels last, with a fused optimiser."""

from dataclasses import dataclass
from itertools import cycle

import torch
from timing import Rate, rate_of
from torch import Tensor, nn
from torch_nets import CRYSTAL_MAP, NETS


def wait_for(events: Tensor) -> None:
    """A GPU returns before it is done."""
    if events.is_cuda:
        torch.cuda.synchronize()


@dataclass
class TorchRun:
    name: str
    batch: int
    compiled: bool = False
    bf16: bool = False

    def training(self, events: Tensor) -> Rate:
        net, batches = self._network().train(), self._batches(events)
        if NETS[self.name][1] == CRYSTAL_MAP:
            optimiser = torch.optim.AdamW(net.parameters(), 1e-4, fused=True)
        else:
            optimiser = torch.optim.SGD(net.parameters(), 1e-5, momentum=0.9, fused=True)
        run = torch.compile(net) if self.compiled else net

        def step() -> None:
            with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
                output = run(next(batches))
            optimiser.zero_grad()
            output.float().square().mean().backward()
            optimiser.step()
            wait_for(events)

        return rate_of(step, self.batch)

    def inference(self, events: Tensor) -> Rate:
        net, batches = self._network().eval(), self._batches(events)
        run = torch.compile(net, options={"freezing": True}) if self.compiled else net

        def step() -> None:
            with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16), torch.no_grad():
                run(next(batches))
            wait_for(events)

        return rate_of(step, self.batch)

    def _network(self) -> nn.Module:
        return NETS[self.name][0]().to(memory_format=torch.channels_last)

    def _batches(self, events: Tensor) -> "cycle[Tensor]":
        starts = range(0, 8 * self.batch, self.batch)
        batches = [events[torch.arange(start, start + self.batch) % len(events)] for start in starts]
        if events.dim() == 4:
            batches = [x.contiguous(memory_format=torch.channels_last) for x in batches]
        return cycle(batches)
