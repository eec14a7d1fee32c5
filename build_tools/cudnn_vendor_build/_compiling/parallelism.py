"""How many compilers fit this machine, or the container that we run in."""

import os
import re
from pathlib import Path

from .._system.errors import SettingsError

MEMORY_PER_JOB = 3 << 30


def _read(path: Path) -> str:
    """One of the kernel's files, which a container may lack."""
    return path.read_text() if os.access(path, os.R_OK) else ""


def _numbers(*paths: Path) -> list[int]:
    return [int(word) for path in paths for word in re.findall(r"-?\d+", _read(path))]


def _cgroups(system: Path, controller: str) -> list[Path]:
    """Our cgroup and those above it, in version 2's layout and in version 1's."""
    rows = [
        row.split(":", 2) for row in _read(system / "proc/self/cgroup").splitlines()
    ]
    folders = []
    for _, controllers, name in rows:
        if not controllers or controller in controllers.split(","):
            top = system / "sys/fs/cgroup" / (controller if controllers else "")
            folders += [
                top / group.relative_to("/")
                for group in (Path(name), *Path(name).parents)
            ]
    return folders


def memory(system: Path = Path("/")) -> int:
    match = re.search(r"MemAvailable:\s+(\d+)", _read(system / "proc/meminfo"))
    limits = [int(match[1]) << 10 if match else MEMORY_PER_JOB]
    for folder in _cgroups(system, "memory"):
        limits += _numbers(folder / "memory.max", folder / "memory.limit_in_bytes")
    return min(limits)


def cores(system: Path = Path("/")) -> int:
    limits = [len(os.sched_getaffinity(0))]
    for folder in _cgroups(system, "cpu"):
        share = _numbers(
            *(folder / f"cpu.{n}" for n in ("max", "cfs_quota_us", "cfs_period_us"))
        )
        if len(share) == 2 and min(share) > 0:
            limits.append(-(-share[0] // share[1]))
    return min(limits)


def count(setting: int | None, system: Path = Path("/")) -> int:
    """The `jobs` setting is obeyed. The conventional variables can only lower what fits."""
    if setting:
        return setting
    limits = [cores(system), memory(system) // MEMORY_PER_JOB]
    for name in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"):
        if value := os.environ.get(name, "").strip():
            if not value.isdecimal():
                raise SettingsError(
                    f"{name} is {value!r}", f"Set {name} to a number, or unset it."
                )
            limits += [int(value)] if int(value) else []
    return max(1, min(limits))
