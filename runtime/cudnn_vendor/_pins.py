"""Which frontend a framework expects."""

from pathlib import Path
from typing import Any, NamedTuple

from ._checkouts import is_checkout
from ._records import BUILD_RECORD, Build, build_in, reading_record


class Pin(NamedTuple):
    """The expected frontend, and the project that expects it."""

    build: Build | None = None  # With None, any frontend will do.
    accept: str | None = None  # the range of other releases that will do
    requirement: str | None = None  # what to install
    place: str | None = None  # the file or the folder that says all this

    # These are set only when the framework runs from its own source.
    root: Path | None = None  # the top of the project
    checkout: Path | None = None  # the frontend's submodule, which may be empty
    source_moved: bool = False  # It has changed since `cudnn-vendor pin` last ran.

    # The users whose builds in the project may be run. With None, anyone's may.
    trusted_users: frozenset[int] | None = None

    @property
    def has_source(self) -> bool:
        """Whether the project has a checkout of the frontend, and it is not empty."""
        return self.checkout is not None and is_checkout(self.checkout)


def pin_in(fields: dict[str, Any], place: str) -> Pin:
    """Return a build record's pin. One with no requirement pins nothing."""
    if not fields.get("requirement"):
        return Pin(place=place)
    return Pin(build_in(fields), fields.get("accept"), fields["requirement"], place)


def recorded_pin(folder: Path) -> Pin:
    """Return the pin that a build recorded in a framework's package."""
    path = folder / BUILD_RECORD
    with reading_record(path) as fields:
        return pin_in(fields, str(path))
