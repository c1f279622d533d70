"""The plain torch peer: batched over tasks with torch.func, eager, in float32, with torch's fused Adam.

Each function returns `advance()`, which trains for `steps` steps and returns the last loss.
"""

import torch
from torch.func import grad, hessian, vmap

TASKS, QUERIES, WIDTH, CONTEXT, INNER_RATE, DAMPING = 10, 50, 64, 2, 0.1, 0.1


def looped(loss, optimizer, steps, clip=lambda: None):
    def advance():
        for _ in range(steps):
            optimizer.zero_grad()
            value = loss()
            value.backward()
            clip()
            optimizer.step()
        return value.item()

    return advance


def mean_error(layers, context, x, y):
    h = torch.cat([x, context.expand(*x.shape[:-1], -1)], -1)
    for weight, bias in layers[:-1]:
        h = torch.relu(h @ weight.T + bias)
    return (h @ layers[-1][0].T + layers[-1][1] - y).square().mean()


def adapt_lava(layers, context, x, y):
    def posterior(x, y):
        mean = context - INNER_RATE * grad(mean_error, 1)(layers, context, x, y)
        return mean, hessian(mean_error, 1)(layers, mean, x, y) + DAMPING * torch.eye(CONTEXT)

    means, hessians = vmap(posterior)(x, y)
    return layers, torch.linalg.solve(hessians.sum(0), torch.einsum("nij,nj->i", hessians, means))


def adapt_cavia(layers, context, x, y):
    return layers, context - INNER_RATE * grad(mean_error, 1)(layers, context, x, y)


def adapt_maml(layers, context, x, y):
    slopes = grad(mean_error)(layers, context, x, y)
    pairs = zip(layers, slopes, strict=True)
    return [(w - INNER_RATE * dw, b - INNER_RATE * db) for (w, b), (dw, db) in pairs], context


def sine(method, shots, steps):
    adapt = {"lava": adapt_lava, "cavia": adapt_cavia, "maml": adapt_maml}[method]
    context = torch.zeros(0 if method == "maml" else CONTEXT, requires_grad=True)
    sizes = [1 + len(context), WIDTH, WIDTH, WIDTH, 1]
    layers = [tuple(torch.nn.Linear(m, n).parameters()) for m, n in zip(sizes, sizes[1:], strict=False)]

    def task_loss(x, y):
        return mean_error(*adapt(layers, context, x[:shots], y[:shots]), x[shots:], y[shots:])

    def loss():
        x = 10 * torch.rand(TASKS, shots + QUERIES, 1) - 5
        amplitude, phase = torch.rand(2, TASKS, 1, 1)
        return vmap(task_loss)(x, (0.1 + 4.9 * amplitude) * torch.sin(x + torch.pi * (2 * phase - 1))).mean()

    trained = [context, *(tensor for layer in layers for tensor in layer)]
    return looped(loss, torch.optim.Adam(trained, 1e-3, fused=True), steps)


def tasml(embeddings, bank, weights, target, shots, steps):
    """bank (tasks, ways, shots + queries) and target (ways, shots) hold rows of `embeddings`."""
    embeddings, bank, weights, target = map(torch.as_tensor, (embeddings, bank, weights, target))
    ways, width = bank.shape[1], embeddings.shape[1]
    first, second = (torch.nn.init.xavier_uniform_(torch.empty(width, width)).requires_grad_() for _ in range(2))

    def represent(rows):
        x = embeddings[rows.flatten(1)]
        return x + torch.relu(x @ first) @ second, torch.eye(ways).repeat_interleave(rows.shape[-1], 0)

    def error(support, labels, query, wanted):
        gram = support @ support.mT + 0.1 * torch.eye(len(labels))
        head = support.mT @ torch.linalg.solve(gram, labels.expand(len(gram), -1, -1))
        return (query @ head - wanted).square().mean()

    def loss():
        rows, own = bank[torch.multinomial(weights, 12, replacement=True)], represent(target[None])
        return error(*represent(rows[..., :shots]), *represent(rows[..., shots:])) + error(*own, *own)

    def clip():
        for weight in (first, second):
            torch.nn.utils.clip_grad_value_(weight, 0.1)
            torch.nn.utils.clip_grad_norm_(weight, 0.1)

    return looped(loss, torch.optim.Adam([first, second], 1e-4, weight_decay=1e-6, fused=True), steps, clip)
