"""The JAX peer: vmap, grad, jit, lax.scan and optax, in float32.

Each function returns `advance()`, which trains for `steps` steps and returns the last loss.
"""

import jax
import jax.numpy as jnp
import optax

TASKS, QUERIES, INNER_RATE, DAMPING = 10, 50, 0.1, 0.1


def scanned(loss, params, optimizer, steps, runs, *data):
    """`runs` stacked training runs of `loss(params, key, *data)`."""

    def train(state, key, data):
        def step(state, key):
            params, moments = state
            value, grads = jax.value_and_grad(loss)(params, key, *data)
            updates, moments = optimizer.update(grads, moments, params)
            return (optax.apply_updates(params, updates), moments), value

        state, values = jax.lax.scan(step, state, jax.random.split(key, steps))
        return state, values[-1]

    state, key = (params, optimizer.init(params)), jax.random.key(0)
    if runs > 1:
        state = jax.tree.map(lambda leaf: jnp.stack([leaf] * runs), state)
        train = jax.vmap(train, in_axes=(0, 0, None))
    train = jax.jit(train, donate_argnums=0)

    def advance():
        nonlocal state, key
        key, fresh = jax.random.split(key)
        state, value = train(state, jax.random.split(fresh, runs) if runs > 1 else fresh, data)
        return float(value.mean())

    return advance


def mlp(layers, context, x):
    """A layer may have two more entries: the factors of a change to its weight."""
    h = jnp.concatenate([x, context])
    for weight, bias, *factors in layers[:-1]:
        h = jax.nn.relu(h @ weight + bias + ((factors[0] @ h) @ factors[1] if factors else 0))
    return (h @ layers[-1][0] + layers[-1][1])[0]


def mean_error(layers, context, x, y):
    return jnp.mean((jax.vmap(mlp, (None, None, 0))(layers, context, x) - y) ** 2)


def adapt_lava(layers, context, x, y, shortcut):
    def point_loss(context, x, y):
        return (mlp(layers, context, x) - y) ** 2

    def posterior(x, y):
        mean = context - INNER_RATE * jax.grad(point_loss)(context, x, y)
        if shortcut:
            jacobian = jax.grad(mlp, 1)(layers, mean, x)
            hessian = 2 * jnp.outer(jacobian, jacobian)
        else:
            hessian = jax.hessian(point_loss)(mean, x, y)
        return mean, hessian + DAMPING * jnp.eye(len(context))

    means, hessians = jax.vmap(posterior)(x, y)
    return layers, jnp.linalg.solve(hessians.sum(0), jnp.einsum("nij,nj->i", hessians, means))


def adapt_cavia(layers, context, x, y, shortcut):
    return layers, context - INNER_RATE * jax.grad(mean_error, 1)(layers, context, x, y)


def adapt_factored(layers, context, x, y):
    def error(probes):
        inputs = [x]
        for (weight, bias), probe in zip(layers[:-1], probes, strict=False):
            inputs.append(jax.nn.relu(inputs[-1] @ weight + bias + probe))
        return jnp.mean(((inputs[-1] @ layers[-1][0] + layers[-1][1] + probes[-1])[:, 0] - y) ** 2), inputs

    slopes, inputs = jax.grad(error, has_aux=True)([jnp.zeros((len(x), len(bias))) for _, bias in layers])
    adapted = []
    for (weight, bias), h, moves in zip(layers, inputs, (-INNER_RATE * slope for slope in slopes), strict=True):
        is_wide = min(weight.shape) > 1
        adapted.append(
            [weight, bias + moves.sum(0), h, moves] if is_wide else [weight + h.T @ moves, bias + moves.sum(0)]
        )
    return adapted, context


def adapt_maml(layers, context, x, y, shortcut):
    if shortcut:
        return adapt_factored(layers, context, x, y)
    grads = jax.grad(mean_error)(layers, context, x, y)
    return jax.tree.map(lambda weight, slope: weight - INNER_RATE * slope, layers, grads), context


def sine(size, steps, runs, shortcut=False):
    method, shots = size.method, size.shots
    adapt = {"lava": adapt_lava, "cavia": adapt_cavia, "maml": adapt_maml}[method]
    context = jnp.zeros(0 if method == "maml" else size.context)
    sizes = [1 + len(context), *[size.width] * 3, 1]
    keys = iter(jax.random.split(jax.random.key(1), 8))
    layers = [
        [jax.random.uniform(next(keys), shape, minval=-1) / m**0.5 for shape in [(m, n), (n,)]]
        for m, n in zip(sizes, sizes[1:], strict=False)
    ]

    def loss(params, key):
        draw = jax.random.uniform(key, (TASKS, 2 + shots + QUERIES))
        x = 10 * draw[:, 2:] - 5
        y = (0.1 + 4.9 * draw[:, :1]) * jnp.sin(x + jnp.pi * (2 * draw[:, 1:2] - 1))

        def task_loss(x, y):
            return mean_error(*adapt(*params, x[:shots], y[:shots], shortcut), x[shots:], y[shots:])

        return jax.vmap(task_loss)(x[..., None], y).mean()

    return scanned(loss, (layers, context), optax.adam(1e-3), steps, runs)


def tasml(data, steps, runs, shortcut=False):
    (ways, shots), width = data.support.shape, data.embeddings.shape[1]
    glorot = jax.nn.initializers.glorot_uniform()
    params = [glorot(key, (width, width)) for key in jax.random.split(jax.random.key(1))]

    def task_loss(params, support, query):
        first, second = params
        support, query = support.reshape(-1, width), query.reshape(-1, width)
        features = support + jax.nn.relu(support @ first) @ second
        labels = jnp.repeat(jnp.eye(ways), shots, axis=0)
        head = features.T @ jnp.linalg.solve(features @ features.T + 0.1 * jnp.eye(len(labels)), labels)
        hidden = jax.nn.relu(query @ first)
        scores = query @ head + hidden @ (second @ head) if shortcut else (query + hidden @ second) @ head
        return jnp.mean((scores - jnp.repeat(jnp.eye(ways), len(query) // ways, axis=0)) ** 2)

    def loss(params, key, embeddings, bank, weights, target):
        rows = bank[jax.random.choice(key, len(bank), (12,), p=weights)]
        losses = jax.vmap(task_loss, (None, 0, 0))(params, embeddings[rows[..., :shots]], embeddings[rows[..., shots:]])
        return losses.mean() + task_loss(params, embeddings[target], embeddings[target])

    clip_each = optax.stateless_with_tree_map(lambda g, _: g * jnp.minimum(1, 0.1 / jnp.linalg.norm(g)))
    optimizer = optax.chain(optax.add_decayed_weights(1e-6), optax.clip(0.1), clip_each, optax.adam(1e-4))
    return scanned(loss, params, optimizer, steps, runs, *map(jnp.asarray, data))
