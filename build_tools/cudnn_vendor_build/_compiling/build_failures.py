"""Read a failed build's output: the first error, its likely cause, and any clash of names."""

import os
import re

# pattern: remedy
_SIGNATURES = {
    r"Killed signal terminated|out of memory|virtual memory exhausted|unable to execute command: "
    r"Killed|^Killed": "The compiler was killed, most likely for want of memory. Each job needs "
    "about 3 GB: pass a lower --jobs, or raise the container's limit.",
    r"No space left on device|Disk quota exceeded|File size limit exceeded|File too large": (
        "The disk is full. Free some space (`cudnn-vendor cache prune --all`), or move `cache-dir`."
    ),
    r"No usable temporary directory": "No space left, or no permission, in any temporary folder. "
    "Free some space, or set TMPDIR.",
    r"\[-Werror": "A warning was fatal. The `fast` profile lets warnings pass.",
    r"Failed to clone|Could not resolve host": "This tree downloads something that we do not "
    "supply. Give it a route, or set CMake's FETCHCONTENT_SOURCE_DIR_<NAME> in a toolchain file.",
}
_USUAL = (
    "If you edited or patched the frontend, fix that. Otherwise try --profile upstream."
)
_ERROR = re.compile(
    r"\berror: |^CMake Error|undefined reference|multiple definition|^\w+Error: "
)
_PLACE = re.compile(r"^(.+?):(\d+)(?::\d+)?: (?:fatal error|error|note): ")


def _first_error(output: str) -> list[str]:
    """The first error and what follows it, up to the next one."""
    lines = output.splitlines()
    starts = [number for number, line in enumerate(lines) if _ERROR.search(line)]
    # Failing that, what the first command that ninja saw fail has printed.
    starts = starts or [
        number + 2 for number, line in enumerate(lines) if line[:7] == "FAILED:"
    ]
    return lines[starts[0] : [*starts, len(lines)][1]] if starts else lines[-8:]


def explain(output: str) -> tuple[str, str]:
    """The first error, and the remedy for it."""
    shown = "".join(f"\n  | {line[:400]}" for line in _first_error(output)[:8])
    remedies = (
        text
        for sign, text in _SIGNATURES.items()
        if re.search(sign, output, re.MULTILINE)
    )
    return shown, next(remedies, _USUAL)


def unity_clash(output: str) -> set[str]:
    """The source files that clash; the whole batch if the error names none; empty for no clash.

    An ordinary error lies in one source file. A clash spans two, or meets one header twice.
    """
    block = _first_error(output)
    places = [match.groups() for match in map(_PLACE.match, block) if match]
    sources = {file for file, _ in places if file.endswith((".cpp", ".cc", ".cxx"))}
    if len(sources) < 2:
        if not places or not re.search(
            "redefinition|redeclar|conflicting|is ambiguous", block[0]
        ):
            return set()
        if places.count(places[0]) == 1 and len({file for file, _ in places}) == 1:
            return set()
    batches = re.findall(
        r"(?m)^(?:FAILED:|g?make\S*: \*\*\*).*unity_(batch\d+)_", output
    )
    return set(map(os.path.basename, sources)) or set(batches)
