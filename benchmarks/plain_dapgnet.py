"""DAPGNet typed straight from its equations: dense, one patch at a time, nothing shared.

A yardstick for speed, not a design to follow. Widths that the paper leaves open are those of
pyg_hsi.nn.DAPGNet.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for fan_in, fan_out in pairwise(widths):
        layers += [nn.Linear(fan_in, fan_out), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Prior(nn.Module):
    def __init__(self, out: int, width: int = 8) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(1, width, q, padding=q // 2),
                nn.ReLU(),
                nn.Conv1d(width, 2 * width, 3, padding=1),
                nn.ReLU(),
            )
            for q in (3, 5, 7)
        )
        self.attention = mlp(6 * width, 2 * width, 6 * width)
        self.weighted = nn.Linear(6 * width, out)
        self.direct = nn.Linear(6 * width, out)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        batch, nodes, bands = x.shape
        responses = [branch(x.reshape(-1, 1, bands)) for branch in self.branches]
        pooled = torch.cat([u.mean(-1) for u in responses], -1).view(batch, nodes, -1)
        prior = self.weighted(pooled * self.attention(pooled).sigmoid()) + self.direct(pooled)
        centre = torch.cat([u.view(batch, nodes, -1, bands)[:, nodes // 2] for u in responses], 1)
        return prior, centre.diff(n=2).square().sum((1, 2)).mean()


class Diffusion(nn.Module):
    def __init__(self, hidden: int, prior: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(hidden, 3 * hidden)
        self.residual = nn.Linear(hidden, hidden)
        self.norm = nn.LayerNorm(hidden)
        self.project = nn.Linear(prior, hidden)
        self.gate = mlp(2 * hidden, hidden, hidden)

    def forward(self, h: Tensor, p: Tensor, a_phys: Tensor) -> Tensor:
        q, k, v = self.qkv(h).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = a_phys.clamp_min(1e-30).log().masked_fill(a_phys == 0, -torch.inf)
        weights = (q @ k.mT / q.size(-1) ** 0.5 + bias[:, None]).softmax(-1)
        z = self.norm((weights @ v).transpose(1, 2).flatten(2) + self.residual(h)).relu()
        p = self.project(p)
        g = self.gate(torch.cat([z, p], -1)).sigmoid()
        return g * z + (1 - g) * p


class PlainDAPGNet(nn.Module):
    def __init__(self, bands: int, classes: int, size: int = 15) -> None:
        super().__init__()
        hidden, prior, depth, heads = 128, 64, 2, 8
        self.m, self.k = 24, 12
        self.shallow = nn.Sequential(
            nn.Conv2d(bands, hidden, 1),
            nn.BatchNorm2d(hidden),
            nn.ReLU(),
            nn.Conv2d(hidden, hidden, 3, padding=1, groups=hidden),
            nn.Conv2d(hidden, hidden, 1),
            nn.BatchNorm2d(hidden),
            nn.ReLU(),
        )
        self.prior = Prior(prior)
        self.context = nn.MultiheadAttention(hidden, heads, batch_first=True)
        self.screen_f = nn.Linear(hidden, 32)
        self.screen_p = nn.Linear(prior, 32)
        self.eta = nn.Parameter(torch.tensor([1.0, 1.0, -1.0]), requires_grad=False)
        self.edge = mlp(2 * hidden + 2 * prior + 1, 64, 1)
        self.start = nn.Linear(hidden, hidden)
        self.layers = nn.ModuleList(Diffusion(hidden, prior, heads) for _ in range(depth))
        self.fuse = mlp((depth + 1) * hidden, hidden, hidden)
        self.depth_score = nn.Linear(hidden, 1)
        self.depth_bias = nn.Parameter(torch.zeros(depth + 1, 1, 1, 1))
        self.enhance = mlp(hidden, hidden, hidden)
        self.head = mlp(3 * hidden, hidden, classes)
        self.aux = nn.ModuleList(nn.Linear(hidden, classes) for _ in range(depth))
        grid = torch.cartesian_prod(torch.arange(size), torch.arange(size)).float()
        distance = torch.cdist(grid, grid)
        self.register_buffer("delta", distance / distance.max())

    def graph(self, f: Tensor, p: Tensor) -> Tensor:
        batch, nodes, _ = f.shape
        eye = torch.eye(nodes, device=f.device)
        f = f + self.context(f, f, f, need_weights=False)[0]
        sf, sp = F.normalize(self.screen_f(f), dim=-1), F.normalize(self.screen_p(p), dim=-1)
        score = self.eta[0] * sf @ sf.mT + self.eta[1] * sp @ sp.mT + self.eta[2] * self.delta
        near = score.masked_fill(eye.bool(), -torch.inf).topk(self.m).indices
        rows = torch.arange(batch, device=f.device)[:, None, None]
        f_i, p_i = (t[:, :, None].expand(-1, -1, self.m, -1) for t in (f, p))
        delta = self.delta.expand(batch, -1, -1).gather(2, near)[..., None]
        pairs = torch.cat([f_i, f[rows, near], p_i, p[rows, near], delta], -1)
        weight, kept = self.edge(pairs).squeeze(-1).sigmoid().topk(self.k)
        e = torch.zeros_like(score).scatter(2, near.gather(2, kept), weight)
        a = (e + e.mT) / 2
        return (eye + a / a.sum(-1, keepdim=True)) / 2

    def forward(self, patch: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        """Map [batch, bands, size, size] to logits, auxiliary logits and the smoothness term."""
        f = self.shallow(patch).flatten(2).mT
        p, smoothness = self.prior(patch.flatten(2).mT)
        a_phys = self.graph(f, p)
        states = [self.start(f)]
        for layer in self.layers:
            states.append(layer(states[-1], p, a_phys))
        stack = torch.stack(states)
        share = (self.depth_score(stack) + self.depth_bias).softmax(0)
        fused = self.fuse(torch.cat(states, -1)) + (share * stack).sum(0)
        mean = fused.mean(1)
        logits = self.head(torch.cat([mean, fused.amax(1), self.enhance(mean)], -1))
        return logits, [aux(h.mean(1)) for aux, h in zip(self.aux, states[1:])], smoothness

    def loss(self, patch: Tensor, y: Tensor) -> Tensor:
        logits, aux, smoothness = self(patch)
        deep = sum(F.cross_entropy(a, y) for a in aux) / len(aux)
        return F.cross_entropy(logits, y) + 0.3 * deep + 1e-4 * smoothness
