"""Check that the pin can be installed beside what others require."""

from .._context import Context
from .._installing import clashes
from .._installing.demands import Demands
from .._pin.pins import ResolvedPin
from .findings import Finding, problem


def findings(context: Context, pin: ResolvedPin, *, installed: bool) -> list[Finding]:
    """Return a problem if it cannot. Without `installed`, no package counts."""
    demands = Demands(context, installed=installed)
    found = clashes.of_pin(context, demands, pin)
    if not found:
        return []
    remedy = clashes.remedy(context, demands, found)
    return [problem("requirements", clashes.describe(found), remedy)]
