"""How many compilers fit this machine, or the container that we run in.

`system` is the folder that holds the kernel's proc/ and sys/.
"""

import math
import os
import re
from pathlib import Path

from .._system.errors import SettingsError

MEMORY_PER_JOB = 3 * 2**30


def count(setting: int | None, system: Path = Path("/")) -> int:
    """Return the number of jobs.

    The `jobs` setting is obeyed. The conventional variables can only lower what fits.
    """
    if setting:
        return setting
    limits = [cores(system), memory(system) // MEMORY_PER_JOB]
    for name in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"):
        if limit := _limit_in_variable(name):
            limits.append(limit)
    return max(1, min(limits))


def cores(system: Path = Path("/")) -> int:
    """Return how many cores this process may keep busy."""
    limits = [len(os.sched_getaffinity(0))]
    for group in _cgroups(system, "cpu"):
        if limit := _core_limit(group):
            limits.append(limit)
    return min(limits)


def memory(system: Path = Path("/")) -> int:
    """Return how many bytes this process and its children may use."""
    available = re.search(r"MemAvailable:\s+(\d+)", _read(system / "proc/meminfo"))
    limits = [int(available[1]) * 1024 if available else MEMORY_PER_JOB]
    for group in _cgroups(system, "memory"):
        limits += _numbers_in(group / "memory.max")  # cgroups version 2
        limits += _numbers_in(group / "memory.limit_in_bytes")  # version 1
    return min(limits)


def _limit_in_variable(name: str) -> int:
    """Return the number in a variable, where 0 stands for no limit."""
    value = os.environ.get(name, "").strip()
    if not value:
        return 0
    if not value.isdecimal():
        remedy = f"Set {name} to a number, or unset it."
        raise SettingsError(f"{name} is {value!r}", remedy)
    return int(value)


def _core_limit(group: Path) -> int | None:
    """Return how many cores a cgroup's quota of CPU time amounts to, if it has one."""
    # Version 2 has both numbers in one file, and "max" where there is no quota.
    numbers = _numbers_in(group / "cpu.max")
    # Version 1 has a file for each, and -1 where there is no quota.
    numbers += _numbers_in(group / "cpu.cfs_quota_us")
    numbers += _numbers_in(group / "cpu.cfs_period_us")
    if len(numbers) != 2 or min(numbers) <= 0:
        return None
    quota, period = numbers
    return math.ceil(quota / period)


def _cgroups(system: Path, controller: str) -> list[Path]:
    """Return the folders of our cgroup and of those above it."""
    folders = []
    for row in _read(system / "proc/self/cgroup").splitlines():
        _hierarchy, controllers, name = row.split(":", 2)
        if not controllers:  # Version 2 has one tree for every controller.
            top = system / "sys/fs/cgroup"
        elif controller in controllers.split(","):
            top = system / "sys/fs/cgroup" / controller
        else:
            continue
        ours = Path(name).relative_to("/")
        folders += [top / group for group in (ours, *ours.parents)]
    return folders


def _numbers_in(path: Path) -> list[int]:
    return [int(word) for word in re.findall(r"-?\d+", _read(path))]


def _read(path: Path) -> str:
    """Return the text of one of the kernel's files, which a container may lack."""
    return path.read_text() if os.access(path, os.R_OK) else ""
