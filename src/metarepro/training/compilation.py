"""Turning a training step into one compiled graph, and on a GPU into one launch."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metarepro.progress import log, warn
from metarepro.training.linking import any_library_folder

Step = Callable[..., None]
aten = torch.ops.aten

# A float32 product with a side this short is faster as a broadcast sum, which fuses with its neighbours.
THIN = 4
# MKL takes up to four times as long for a result with fewer columns than this as for its transpose.
NARROW = 16
# Up to this many multiplications, a CPU finishes in float32 before its bfloat16 library has started.
SMALL = 2**19
# From this many in one matrix, NumPy's library repays a call through Python: on AMD's cores it is a quarter faster.
LARGE = 2**24
# On a CPU, the code generated for these is four times slower than torch's own.
POOLING = (aten.max_pool2d_with_indices.default, aten.max_pool2d_with_indices_backward.default)
WARM_UP_STEPS = 2


@torch.library.custom_op("metarepro::large_product", mutates_args=())
def large_product(left: Tensor, right: Tensor) -> Tensor:
    product = left.new_empty(*left.shape[:-1], right.shape[-1])
    with np.errstate(all="ignore"):
        np.matmul(left.numpy(), right.numpy(), out=product.numpy())
    return product


large_product.register_fake(lambda left, right: left.new_empty(*left.shape[:-1], right.shape[-1]))


def cheaper_product(left: Tensor, right: Tensor) -> Any:
    if left.dtype == torch.bfloat16 and left.is_cpu and left.numel() * right.shape[-1] <= SMALL:
        return (left.float() @ right.float()).bfloat16()
    if left.dtype != torch.float32:
        return NotImplemented
    if min(*left.shape[-2:], right.shape[-1]) > THIN:
        is_narrow = left.is_cpu and right.shape[-1] < NARROW <= left.shape[-2]
        return (right.mT @ left.mT).mT.contiguous() if is_narrow else NotImplemented
    if right.shape[-1] > THIN:
        return (left.unsqueeze(-1) * right.unsqueeze(-3)).sum(-2)
    return (left.unsqueeze(-2) * right.mT.unsqueeze(-3)).sum(-1)


def is_large_product(node: torch.fx.Node) -> bool:
    if node.target not in (aten.mm.default, aten.bmm.default):
        return False
    left, right = (argument.meta["val"] for argument in node.args)  # type: ignore[union-attr]
    return bool(left.dtype == torch.float32 and left.shape[-2:].numel() * right.shape[-1] >= LARGE)


@cache
def opaque(operator: Any) -> Any:
    """The same operator under a name that the compiler does not know, so that it calls torch's own kernel."""
    name = operator.overloadpacket.__name__
    signature = str(operator._schema).removeprefix(f"aten::{name}")
    twin = torch.library.custom_op(f"metarepro::{name}", mutates_args=(), schema=signature)(
        lambda *arguments: operator(*arguments)
    )
    twin.register_fake(lambda *arguments: operator(*arguments))
    return getattr(torch.ops.metarepro, name).default


def compiled(function: Step, examples: list[Tensor]) -> Step:
    """`function` for contiguous tensors shaped like `examples`, which are left unchanged.

    Tracing with make_fx runs nested `vmap` and `grad` as they run eagerly, whatever Python a learner uses,
    and leaves no guards to check on each step.
    """
    # These take over a second to import, which short runs should not pay.
    import torch._inductor
    from torch.fx.experimental.proxy_tensor import make_fx

    products = {aten.mm.default: cheaper_product, aten.bmm.default: cheaper_product}
    graph = make_fx(function, products)(*(tensor.clone() for tensor in examples))
    graph.graph.eliminate_dead_code()
    # Sums must keep their order from run to run, which the GPU's autotuner would not.
    options: dict[str, Any] = {"deterministic": True}
    if examples[0].is_cpu:
        pooling = [node for node in graph.graph.nodes if node.target in POOLING]
        for node in pooling:
            node.target = opaque(node.target)
        large = list(filter(is_large_product, graph.graph.nodes))
        for node in large:
            node.target = torch.ops.metarepro.large_product.default
        # Calling the kernels from C++ saves up to a tenth of a small step. It has no direct call for these kernels.
        needs_python = (
            pooling or large or any(re.search("linalg|median", str(node.target)) for node in graph.graph.nodes)
        )
        options = {"compile_threads": 1, "cpp_wrapper": not needs_python}
    for node in graph.graph.nodes:
        # The C++ wrapper would take the tracer's notes on shapes for its own.
        node.meta.clear()
    graph.recompile()
    with any_library_folder():
        step: Step = torch._inductor.compile(graph, list(examples), options | {"size_asserts": False})
        # Some kernels are built or loaded only when they are first called.
        step(*(tensor.clone() for tensor in examples))
    return step


def captured(function: Step, examples: list[Tensor], state: list[Tensor]) -> Step:
    """`function` as a CUDA graph, for arguments shaped like `examples`. It may change only `state`, in place."""
    slots = [tensor.clone(memory_format=torch.contiguous_format) for tensor in examples]
    before = [tensor.clone() for tensor in state]
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    graph = torch.cuda.CUDAGraph()
    try:
        # Around the capture too, which does not leave its stream if it fails.
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_STEPS):
                function(*slots)
            with torch.cuda.graph(graph, stream=side):
                function(*slots)
    finally:
        torch.cuda.synchronize()
        for tensor, value in zip(state, before, strict=True):
            tensor.copy_(value)

    def replay(*arguments: Tensor) -> None:
        for slot, argument in zip(slots, arguments, strict=True):
            slot.copy_(argument)
        graph.replay()

    # The graph holds only the addresses of the tensors that `function` closes over.
    replay.keeps_alive = function  # type: ignore[attr-defined]
    return replay


def or_as_it_is(speed_up: Callable[..., Step], function: Step, *arguments: Any) -> Step:
    """`compiled` or `captured`, whose failure costs speed and never the run."""
    try:
        return speed_up(function, *arguments)
    except Exception as error:  # The tracer, the compilers and CUDA each raise types of their own.
        log.info("What stopped the compiler:", exc_info=True)
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        warn(f"The step could not be compiled, so training is several times slower. The log has more on {cause}")
        return function
