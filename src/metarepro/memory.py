"""How much memory this process may use."""

import os
from pathlib import Path

import psutil

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cgroup_limits() -> list[int]:
    """Those of its own group and of each one above. A container may see only the last few, or only the top."""
    files = []
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        groups = [Path(path.lstrip("/")), *Path(path.lstrip("/")).parents]
        # Version 2 has one tree, and names no controller. Version 1 has a tree for each.
        if not controllers:
            files += [CGROUPS / group / "memory.max" for group in groups]
        elif "memory" in controllers.split(","):
            files += [CGROUPS / controllers / group / "memory.limit_in_bytes" for group in groups]
    limits = (file.read_text().strip() for file in files if os.access(file, os.R_OK))
    return [int(limit) for limit in limits if limit != "max"]


def memory_limit() -> int:
    """In bytes: the machine's memory, or less in a container or a scheduler's allocation."""
    return min([psutil.virtual_memory().total, *cgroup_limits()])
