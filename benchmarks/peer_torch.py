"""The plain torch peer: batched over tasks with torch.func, eager, in float32, with torch's fused Adam.

Each function returns `advance()`, which trains for `steps` steps and returns the last loss.
"""

import math

import torch
from torch.func import grad, hessian, jacrev, vmap

TASKS, QUERIES, INNER_RATE, DAMPING, PARTICLES = 10, 50, 0.1, 0.1, 10


def looped(loss, optimizer, steps, before_step=lambda: None):
    def advance():
        for _ in range(steps):
            optimizer.zero_grad()
            value = loss()
            value.backward()
            before_step()
            optimizer.step()
        return value.item()

    return advance


def linear_layers(*sizes):
    return [tensor for pair in zip(sizes, sizes[1:], strict=False) for tensor in torch.nn.Linear(*pair).parameters()]


def hidden(weights, h):
    for weight, bias in zip(weights[::2], weights[1::2], strict=True):
        h = torch.relu(h @ weight.T + bias)
    return h


def network(weights, context, x):
    h = x if context is None else torch.cat([x, context.expand(*x.shape[:-1], -1)], -1)
    return hidden(weights[:-2], h) @ weights[-2].T + weights[-1]


def error(weights, context, x, y):
    return (network(weights, context, x) - y).square().mean()


def stepped(weights, x, y, rates=None):
    slopes = grad(error)(weights, None, x, y)
    return [w - rate * dw for w, dw, rate in zip(weights, slopes, rates or [INNER_RATE] * len(weights), strict=True)]


def stepped_context(weights, context, x, y):
    return context - INNER_RATE * grad(error, 1)(weights, context, x, y)


class Methods:
    """Each method is one task's outer loss, given its support and its query as (x, y)."""

    def __init__(self, size):
        on_context = size.method in ("lava", "cavia", "llama", "vfml", "bmaml", "hypernetwork")
        self.weights = linear_layers(1 + on_context * size.context, *[size.width] * 3, 1)
        self.context = torch.zeros(size.context, requires_grad=True)
        self.particles = (0.1 * torch.randn(PARTICLES, size.context)).requires_grad_()
        self.rates, self.rates_p, self.rates_q, self.log_p, self.log_q = (
            [torch.full_like(w, start).requires_grad_() for w in self.weights] for start in (INNER_RATE, 0, 0, -8, -8)
        )
        self.encoder = linear_layers(2, size.width, size.width, size.width)
        self.decoder = linear_layers(size.width, size.width, size.context)
        self.v = torch.zeros(size.context)

    def trained(self):
        """Adam skips those that a method leaves without a gradient."""
        lists = [
            self.weights,
            self.rates,
            self.rates_p,
            self.rates_q,
            self.log_p,
            self.log_q,
            self.encoder,
            self.decoder,
        ]
        return [self.context, self.particles, *(tensor for tensors in lists for tensor in tensors)]

    def no_adaptation(self, support, query):
        return error(self.weights, None, *query)

    def maml(self, support, query):
        return error(stepped(self.weights, *support), None, *query)

    def meta_sgd(self, support, query):
        return error(stepped(self.weights, *support, self.rates), None, *query)

    def anil(self, support, query):
        body, head = self.weights[:-2], self.weights[-2:]
        return error(stepped(head, hidden(body, support[0]), support[1]), None, hidden(body, query[0]), query[1])

    def boil(self, support, query):
        body, head = self.weights[:-2], self.weights[-2:]
        slopes = grad(lambda body: error(body + head, None, *support))(body)
        return error([w - INNER_RATE * dw for w, dw in zip(body, slopes, strict=True)] + head, None, *query)

    def cavia(self, support, query):
        return error(self.weights, stepped_context(self.weights, self.context, *support), *query)

    def lava(self, support, query):
        def posterior(x, y):
            mean = stepped_context(self.weights, self.context, x, y)
            return mean, hessian(error, 1)(self.weights, mean, x, y) + DAMPING * torch.eye(len(mean))

        means, hessians = vmap(posterior)(*support)
        return error(
            self.weights, torch.linalg.solve(hessians.sum(0), torch.einsum("nij,nj->i", hessians, means)), *query
        )

    def lava_head(self, support, query):
        body, head = self.weights[:-2], torch.cat([self.weights[-2][0], self.weights[-1]])
        seen, asked = (torch.nn.functional.pad(hidden(body, x), (0, 1), value=1.0) for x, _ in (support, query))
        means = head - INNER_RATE * 2 * (seen @ head - support[1][:, 0])[:, None] * seen
        precision = 2 * seen.T @ seen + len(seen) * DAMPING * torch.eye(len(head))
        weighted = 2 * seen.T @ (seen * means).sum(1) + DAMPING * means.sum(0)
        return (asked @ torch.linalg.solve(precision, weighted) - query[1][:, 0]).square().mean()

    def llama(self, support, query):
        context = stepped_context(self.weights, self.context, *support)
        jacobian = vmap(jacrev(network, 1), (None, None, 0))(self.weights, context, support[0])[:, 0]
        curvature = 2 * jacobian.T @ jacobian / len(jacobian) + DAMPING * torch.eye(len(context))
        return error(self.weights, context, *query) + 1e-6 * torch.logdet(curvature)

    def vfml(self, support, query):
        return error(self.weights, stepped_context(self.weights, self.context, *support) - 0.01 * self.v, *query)

    def bmaml(self, support, query):
        slopes = vmap(grad(error, 1), (None, 0, None, None))(self.weights, self.particles, *support)
        differences = self.particles[:, None] - self.particles
        distances = differences.square().sum(-1)
        bandwidth = distances.detach().median() / math.log(PARTICLES)
        kernel = torch.exp(-distances / bandwidth)
        stein = -kernel @ slopes + 2 / bandwidth * (kernel[..., None] * differences).sum(1)
        moved = self.particles + INNER_RATE / PARTICLES * stein
        return (vmap(network, (None, 0, None))(self.weights, moved, query[0]).mean(0) - query[1]).square().mean()

    def metamix(self, support, query):
        weights, partner = stepped(self.weights, *support), torch.randint(len(support[0]), (QUERIES,))
        share, cut = torch.sin(torch.pi / 2 * torch.rand(QUERIES, 1)).square(), 2 * self.cut
        h = hidden(weights[:cut], query[0]).lerp(hidden(weights[:cut], support[0])[partner], share)
        return error(weights[cut:], None, h, query[1].lerp(support[1][partner], share))

    def platipus(self, support, query):
        q, p = stepped(self.weights, *query, self.rates_q), stepped(self.weights, *support, self.rates_p)
        drawn = [mean + (log / 2).exp() * torch.randn_like(mean) for mean, log in zip(q, self.log_q, strict=True)]
        divergence = sum(
            (log_p - log_q + (log_q.exp() + (mean_q - mean_p).square()) / log_p.exp() - 1).sum() / 2
            for mean_q, mean_p, log_q, log_p in zip(q, p, self.log_q, self.log_p, strict=True)
        )
        return error(stepped(drawn, *support), None, *query) + 0.1 * divergence / sum(w.numel() for w in self.weights)

    def hypernetwork(self, support, query):
        context = network(self.decoder, None, hidden(self.encoder, torch.cat(support, -1)).mean(0))
        return error(self.weights, context, *query)

    def ridge(self, support, query):
        seen, asked = (hidden(self.weights[:-2], x) for x, _ in (support, query))
        head = seen.T @ torch.linalg.solve(seen @ seen.T + 0.1 * torch.eye(len(seen)), support[1])
        return (asked @ head - query[1]).square().mean()


def sine(size, steps):
    methods, shots, last = Methods(size), size.shots, {}

    def mean_query_slope():
        with torch.no_grad():
            return grad(error, 1)(methods.weights, methods.context, *last["query"])

    def loss():
        if size.method == "vfml" and last:
            methods.v = mean_query_slope() + 0.5 * (methods.v - last["slope"])
        x = 10 * torch.rand(TASKS, shots + QUERIES, 1) - 5
        amplitude, phase = torch.rand(2, TASKS, 1, 1)
        y = (0.1 + 4.9 * amplitude) * torch.sin(x + torch.pi * (2 * phase - 1))
        support, query = (x[:, :shots], y[:, :shots]), (x[:, shots:], y[:, shots:])
        if size.method == "vfml":
            last["query"] = query
            last["slope"] = mean_query_slope()
        if size.method == "metamix":
            methods.cut = int(torch.randint(4, ()))
        return vmap(getattr(methods, size.method), randomness="different")(support, query).mean()

    return looped(loss, torch.optim.Adam(methods.trained(), 1e-3, fused=True), steps)


def tasml(data, steps):
    embeddings, bank, weights, target = map(torch.as_tensor, data)
    (ways, shots), width = target.shape, embeddings.shape[1]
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
