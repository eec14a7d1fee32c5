"""Read, compare and encode versions.

Importing `packaging` costs more than all the rest of a gate, so plain numbers such as 1.23.0 are
compared here, and only other spellings go to it.
"""

from __future__ import annotations

# For each operator, the signs of (have - want) that satisfy it. Two-letter operators come first.
_SIGNS = {">=": (0, 1), "<=": (-1, 0), "==": (0,), "!=": (-1, 1), ">": (1,), "<": (-1,)}


def _plain(text: str) -> tuple[int, ...] | None:
    parts = text.strip().split(".")
    if len(parts) <= 6 and all(part.isascii() and part.isdigit() for part in parts):
        return tuple(map(int, parts)) + (0,) * (6 - len(parts))
    return None


def public(version: str) -> str:
    """Normalise a version and drop its local part. Raises ValueError if it is not one."""
    if _plain(version):
        return ".".join(str(int(part)) for part in version.split("."))
    from packaging.version import Version

    return Version(version).public


def satisfies(version: str, specifier: str) -> bool:
    """Compare the public version with a PEP 440 specifier. Raises ValueError on a bad one."""
    have = _plain(version)
    answers = []
    for clause in map(str.strip, specifier.split(",")):
        operator = next((name for name in _SIGNS if clause.startswith(name)), "")
        want = _plain(clause[len(operator) :])
        if not (have and want and operator):
            from packaging.specifiers import SpecifierSet

            return SpecifierSet(specifier).contains(public(version), prereleases=True)
        answers.append((have > want) - (have < want) in _SIGNS[operator])
    return all(answers)


def same(one: str, other: str) -> bool:
    """Whether two versions are equal, local parts aside. What is not a version equals none."""
    return is_valid(one) and is_valid(other) and satisfies(one, "==" + public(other))


def as_text(version: object) -> str:
    """Spell a string, a `Version`, a tuple of numbers or cuDNN's integer as a public version."""
    if type(version) is int and version >= 1000:
        scale = 1000 if version < 10000 else 10000  # cuDNN 8 used four digits
        return f"{version // scale}.{version % scale // 100}.{version % 100}"
    if isinstance(version, tuple) and all(type(part) is int for part in version):
        return public(".".join(map(str, version)))
    if isinstance(version, str) or type(version).__name__ == "Version":
        return public(str(version))
    raise ValueError(f'{version!r} is not a version; write it as a string, such as "1.23"')


def encode(version: object) -> int:
    """cuDNN's integer for a version: 12300 for 1.23.0."""
    text = as_text(version)
    release = _plain(text)
    if release is None:
        from packaging.version import Version

        release = (*Version(text).release, 0, 0)
    if release[1] > 99 or release[2] > 99:
        raise ValueError(f"{text} does not fit major * 10000 + minor * 100 + patch")
    return release[0] * 10000 + release[1] * 100 + release[2]


def in_source(text: str) -> str | None:
    """Find the `__version__` literal in a module's source, without running it."""
    for line in text.splitlines():
        if line.startswith("__version__"):
            name, _, value = line.partition("=")
            if name.partition(":")[0].strip() == "__version__":
                literal = value.partition("#")[0].strip(" \t();")
                if literal.startswith(("'", '"')) and is_valid(version := literal.strip("'\"")):
                    return version
    return None


def is_valid(version: str) -> bool:
    try:
        public(version)
    except ValueError:
        return False
    return True
