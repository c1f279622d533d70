"""Turning a training step into one compiled graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# A float32 product with a side this short is faster as a broadcast sum, which fuses with its neighbours.
THIN = 4


def thin_product(left: Tensor, right: Tensor) -> Any:
    if left.dtype != torch.float32 or min(*left.shape[-2:], right.shape[-1]) > THIN:
        return NotImplemented
    if right.shape[-1] > THIN:
        return (left.unsqueeze(-1) * right.unsqueeze(-3)).sum(-2)
    return (left.unsqueeze(-2) * right.mT.unsqueeze(-3)).sum(-1)


def compiled(function: Callable[..., None], examples: list[Tensor]) -> Callable[..., None]:
    """`function` for contiguous tensors shaped like `examples`, which are left unchanged.

    Tracing with make_fx runs nested `vmap` and `grad` as they run eagerly, whatever Python a learner uses,
    and leaves no guards to check on each step.
    """
    # These take over a second to import, which short runs should not pay.
    import torch._inductor
    from torch.fx.experimental.proxy_tensor import make_fx

    products = {torch.ops.aten.mm.default: thin_product, torch.ops.aten.bmm.default: thin_product}
    graph = make_fx(function, products)(*(tensor.clone() for tensor in examples))
    graph.graph.eliminate_dead_code()
    graph.recompile()
    options = {"size_asserts": False, "compile_threads": 1}
    return torch._inductor.compile(graph, list(examples), options)
