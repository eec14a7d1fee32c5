"""Typed, frozen values. `dataclasses` and `typing` cost more to import than the whole shim."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**options):
        return lambda cls: cls


class _Slotted(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> _Slotted:
        fields = body.get("__annotations__", {}) if bases else {}
        defaults = {field: body.pop(field) for field in fields if field in body}
        extra = {"__slots__": tuple(fields), "FIELDS": fields, "DEFAULTS": defaults}
        return super().__new__(cls, name, bases, {**body, **extra})


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Value(metaclass=_Slotted):
    """A subclass's annotations are its fields, which are given by keyword."""

    if TYPE_CHECKING:
        FIELDS: dict[str, str]  # name: annotation
        DEFAULTS: dict[str, object]

    def __init__(self, **fields: object) -> None:
        for name, value in {**self.DEFAULTS, **fields}.items():
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is frozen")

    def _fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.FIELDS}

    def replace(self, **changes: object) -> Self:
        """A copy with some fields changed."""
        return type(self)(**{**self._fields(), **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._fields() == other._fields()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._fields()})"
