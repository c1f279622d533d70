"""A 3 × 3 convolution whose derivatives, of every order, are again fast convolutions.

⟨convolve(x, w), y⟩ is linear in each of x, w and y, so its derivative by one is a kernel on the other two.
torch's own second derivative instead convolves with filters as large as the image, which is several times slower.
"""

from typing import Any

import torch
from torch import Tensor

X, W, Y = range(3)
GEOMETRY = ([1, 1], [1, 1], [1, 1], False, [0, 0], 1)


def kernel(wanted: int, first: Tensor, second: Tensor) -> Tensor:
    """Images are (n, height, width, channels), and filters (outputs, 3, 3, inputs)."""
    first, second = first.permute(0, 3, 1, 2), second.permute(0, 3, 1, 2)
    if wanted == Y:
        result = torch.ops.aten.convolution(first, second, None, *GEOMETRY)
    elif wanted == X:
        result = torch.ops.aten.convolution(second, first.flip(2, 3).transpose(0, 1), None, *GEOMETRY)
    else:
        like = first.new_empty(second.shape[1], 3, 3, first.shape[1]).permute(0, 3, 1, 2)
        result = torch.ops.aten.convolution_backward(second, first, like, None, *GEOMETRY, [False, True, False])[1]
    return result.permute(0, 2, 3, 1)


class Trilinear(torch.autograd.Function):
    """One of x, w and y from the other two, in that order, for each entry of their first axis."""

    generate_vmap_rule = True

    @staticmethod
    def forward(wanted: int, first: Tensor, second: Tensor) -> Tensor:
        results = [kernel(wanted, *pair) for pair in zip(first, second, strict=True)]
        return results[0][None] if len(results) == 1 else torch.stack(results)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        context.wanted = inputs[0]
        context.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        operands = list(context.saved_tensors)
        operands.insert(context.wanted, slope.contiguous())
        given = [slot for slot in (X, W, Y) if slot != context.wanted]
        return None, *(
            Trilinear.apply(slot, *operands[:slot], *operands[slot + 1 :]) if needed else None
            for slot, needed in zip(given, context.needs_input_grad[1:], strict=True)
        )


def convolve(x: Tensor, weight: Tensor) -> Tensor:
    """x (..., tasks, points, height, width, inputs), with a weight (9 × inputs, outputs) or one for each task."""
    tasks = torch.broadcast_shapes(x.shape[:-4], weight.shape[:-2])
    filters = weight.mT.reshape(-1, weight.shape[-1], 3, 3, x.shape[-1]).contiguous()
    images = x.expand(*tasks, *x.shape[-4:]).reshape(len(filters), -1, *x.shape[-3:])
    y: Tensor = Trilinear.apply(Y, images, filters)
    return y.reshape(*tasks, *x.shape[-4:-1], -1)
