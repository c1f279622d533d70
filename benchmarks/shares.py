"""Where one of our steps spends its time on a CPU. What is left goes to drawing tasks, allocating, and Python."""

import re
import time

import torch

KINDS = {
    "matrix products": r"(aten::|aoti_torch_cpu_)(mm|bmm|addmm|baddbmm)(_out)?|metarepro::large_product",
    "convolutions": r"(aten::|aoti_torch_cpu_)convolution(_backward)?",
    "solves": r"aten::_?(linalg|cholesky)_\w+",
    "generated kernels": r".*cpp_fused.*",
}


def kind_of(event):
    return next((kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, event.name)), None)


def callers(event):
    while event := event.cpu_parent:
        yield event


def of(advance):
    advance()
    with torch.profiler.profile() as profile:
        started = time.perf_counter()
        advance()
        microseconds = 1e6 * (time.perf_counter() - started)
    spent = dict.fromkeys(KINDS, 0.0)
    for event in profile.events():
        if (kind := kind_of(event)) and not any(map(kind_of, callers(event))):
            spent[kind] += event.cpu_time_total
    return [f"{total / microseconds:.0%}" for total in spent.values()]
