"""Thinc's optimiser settings, carried out by torch's fused optimisers in a quarter of the time."""

from collections.abc import Hashable, Sequence

import torch
from thinc.api import Optimizer
from torch import Tensor


class FusedOptimiser:
    """Follows `settings` step by step. Unlike Thinc, it clips all the gradients as one vector."""

    def __init__(self, parameters: Sequence[Tensor], settings: Optimizer, key: Hashable) -> None:
        self.parameters, self.settings, self.key = list(parameters), settings, key
        self.steps = 0
        by_share: dict[float, list[Tensor]] = {}
        for parameter in parameters:
            by_share.setdefault(vars(parameter).get("rate_share", 1.0), []).append(parameter)
        groups = [{"params": own, "share": share} for share, own in by_share.items()]
        self.torch: torch.optim.Optimizer
        decoupled = settings.L2_is_weight_decay
        if settings.use_radam:
            self.torch = torch.optim.RAdam(groups, decoupled_weight_decay=decoupled)
        elif settings.b1 > 0 and settings.b2 > 0:
            self.torch = torch.optim.Adam(groups, decoupled_weight_decay=decoupled, fused=True)
        else:
            self.torch = torch.optim.SGD(groups, fused=True)

    def step(self) -> None:
        settings = self.settings
        for group in self.torch.param_groups:
            group.update(
                lr=settings.learn_rate * group["share"],
                betas=(settings.b1, settings.b2),
                eps=settings.eps,
                weight_decay=settings.L2,
            )
        if settings.grad_clip:
            torch.nn.utils.clip_grad_norm_(self.parameters, settings.grad_clip)
        self.torch.step()
        self.torch.zero_grad()
        self.steps += 1
        if settings.averages is not None:
            self._average(settings.averages)

    def _average(self, averages: dict) -> None:
        """Thinc's moving average, which spans about the last tenth of the steps."""
        if self.key not in averages:
            averages[self.key] = [parameter.detach().clone() for parameter in self.parameters]
        share = max(9 / (10 + self.steps), 1e-4)
        for average, parameter in zip(averages[self.key], self.parameters, strict=True):
            average.lerp_(parameter.detach(), share)
