"""`cudnn-vendor pin` keeps this up to date. An empty one pins nothing."""

from typing import Any

PIN: dict[str, Any] = {}
