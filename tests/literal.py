"""The papers' equations, one task and one point at a time, in float64. Slow, and sharing no code with the package."""

import torch
from torch.autograd.functional import hessian


def network(params, context, x):
    """One input through the MLP. The context, if any, is concatenated to it."""
    first = params["hidden0.weight"]
    if context is not None:
        x, first = torch.cat([x, context]), torch.cat([first, params["hidden0.context_weight"]])
    h, depth = torch.relu(x @ first + params["hidden0.bias"][0]), 1
    while f"hidden{depth}.weight" in params:
        h = torch.relu(h @ params[f"hidden{depth}.weight"] + params[f"hidden{depth}.bias"][0])
        depth += 1
    return h @ params["head.weight"] + params["head.bias"][0]


def lava_loss(params, tasks, part="context", rate=0.1, epsilon=0.1, steps=1):
    """Algorithm 1, with full Hessians and an explicit inverse."""
    if part == "context":
        start = params["context"][0]
    else:
        start = torch.cat([params["head.weight"], params["head.bias"]]).flatten()

    def point_loss(theta, x, y):
        if part == "context":
            return (network(params, theta, x) - y).square().mean()
        head = theta.reshape(-1, len(y))
        return (network(params | {"head.weight": head[:-1], "head.bias": head[-1:]}, None, x) - y).square().mean()

    losses = []
    for support_x, support_y, query_x, query_y in zip(*tasks.support, *tasks.query, strict=True):
        total, weighted = 0, 0
        for x, y in zip(support_x, support_y, strict=True):
            theta = start
            for _ in range(steps):
                theta = theta - rate * torch.autograd.grad(point_loss(theta, x, y), theta, create_graph=True)[0]
            curvature = hessian(lambda theta, x=x, y=y: point_loss(theta, x, y), theta, create_graph=True)
            curvature = (curvature + epsilon * torch.eye(len(theta), dtype=theta.dtype)) / (1 + epsilon)
            total, weighted = total + curvature, weighted + curvature @ theta
        adapted = torch.linalg.inv(total) @ weighted
        losses += [point_loss(adapted, x, y) for x, y in zip(query_x, query_y, strict=True)]
    return torch.stack(losses).mean()


def least_squares_loss(params, support_x, support_y, query_x, query_y, penalty=0.1):
    """TASML's equation B.2, with ψ applied to every row."""

    def psi(x):
        return x + torch.relu(x @ params["first"]) @ params["second"]

    features = psi(support_x)
    head = (
        features.T
        @ torch.linalg.inv(features @ features.T + penalty * torch.eye(len(features), dtype=features.dtype))
        @ support_y
    )
    return (psi(query_x) @ head - query_y).square().mean()


def tasml_loss(params, related, target_x, target_y, beta):
    """Equation C.1, for tasks that were drawn by weight."""
    losses = [least_squares_loss(params, *task) for task in zip(*related.support, *related.query, strict=True)]
    own = least_squares_loss(params, target_x, target_y, target_x, target_y)
    return beta[0] * torch.stack(losses).mean() + beta[1] * own


def with_gradients(loss, params):
    leaves = {name: value.detach().double().requires_grad_() for name, value in params.items()}
    value = loss(leaves)
    return value.item(), dict(zip(leaves, torch.autograd.grad(value, list(leaves.values())), strict=True))
