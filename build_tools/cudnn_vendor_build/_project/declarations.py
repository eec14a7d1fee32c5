"""The name under which the `pin` command imports `PinRequirement`."""

from .rewrite_requirements import PinRequirement

Wanted = PinRequirement
