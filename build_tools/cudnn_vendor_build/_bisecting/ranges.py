"""Narrow a project's range of frontends by what a search has seen."""

from packaging.specifiers import SpecifierSet

from .._system import versions


def is_one_release(specifier: str) -> bool:
    """Return whether a range names one release, and so cannot be narrowed."""
    return any(
        clause.operator in ("==", "===") and not clause.version.endswith(".*")
        for clause in SpecifierSet(specifier)
    )


def without(specifier: str, failing: list[str]) -> str | None:
    """Return a range less some releases, or None if it admits none of them."""
    admitted = [name for name in failing if versions.satisfies(name, specifier)]
    if not admitted:
        return None
    return ",!=".join([specifier, *admitted])


def starting_at(specifier: str, release: str) -> str | None:
    """Return a range that starts at a release, or None if it starts there or later.

    A limit stays, unless it would leave that release out.
    """
    clauses = sorted(SpecifierSet(specifier), key=str)
    for clause in clauses:
        has_floor = clause.operator in (">", ">=", "~=", "==")
        floor = clause.version.removesuffix(".*")
        if has_floor and versions.satisfies(floor, f">={release}"):
            return None
    limits = [
        str(clause)
        for clause in clauses
        if not clause.operator.startswith(">") and clause.contains(release)
    ]
    return ",".join([f">={release}", *limits])
