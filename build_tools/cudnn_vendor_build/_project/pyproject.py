"""Read and edit a pyproject.toml, keeping its comments, layout and line ends."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml, path_list

from .._system.errors import SettingsError, failing_as
from .plans import Files

# A table is named by the keys that lead to it.
TableName = tuple[str, ...]
SETTINGS: TableName = ("tool", "cudnn-vendor")

# A function that changes one of tomlkit's tables in place.
_TableEdit = Callable[[Any], object]


class Pyproject:
    """The text of a pyproject.toml, which need not exist. Edits stay in memory."""

    def __init__(self, path: Path, template: str = "") -> None:
        self.path = path
        with failing_as(SettingsError):
            self._original = _files.read_text(path) if path.exists() else template
            self._data = parse_toml(self._original, str(path))
        self._text = self._original

    def get(self, *keys: str) -> Any:
        """Return the value at a path of keys, or None."""
        value: Any = self._data
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    def set(self, table: TableName, values: Mapping[str, object]) -> None:
        """Give some keys of a table new values."""
        for key, value in values.items():
            if self.get(*table, key) != value:
                self._set_one(table, key, value)

    def unset(self, table: TableName, key: str) -> None:
        """Remove a key from a table, if it is there."""
        if self.get(*table, key) is not None:
            self._edit(table, key, None, lambda entries: entries.pop(key))

    def append(self, table: TableName, key: str, item: object) -> None:
        """Add an item to an array, unless it is there."""
        old = self.get(*table, key)
        if old is None or old == []:
            self.set(table, {key: [item]})
        elif not isinstance(old, list):
            self.set(table, {key: [*path_list(old), item]})
        elif item not in old:
            new = [*old, item]
            self._edit(
                table, key, new, lambda entries: entries[key].append(_toml(item))
            )

    def remove(self, table: TableName, key: str, item: str) -> None:
        """Take an item out of an array of paths."""
        old = self.get(*table, key)
        kept = [path for path in path_list(old) if path != item]
        if isinstance(old, list):
            self._edit(table, key, kept, lambda entries: entries[key].remove(item))
        else:
            self.set(table, {key: kept})

    def changes(self) -> Files:
        """Return the file with its new bytes, if it was edited."""
        if self._text == self._original:
            return {}
        if self.path.exists() and _files.read_text(self.path) != self._original:
            raise SettingsError(
                f"{self.path} changed while it was in use", "Run the command again."
            )
        return {self.path: self.encode()}

    def encode(self) -> bytes:
        """Return the text, with the line ends that the file has."""
        text = self._text
        if self.path.exists() and b"\r\n" in self.path.read_bytes():
            text = text.replace("\n", "\r\n")
        return text.encode("utf-8", "surrogateescape")

    def _set_one(self, table: TableName, key: str, value: object) -> None:
        self._edit(
            table, key, value, lambda entries: entries.update({key: _toml(value)})
        )

    def _edit(
        self, table: TableName, key: str, value: object, edit: _TableEdit
    ) -> None:
        """Make an edit, and keep it only if it gives that value and alters no other."""
        try:
            text = self._text_after(table, key, value, edit)
            expected = self._data_after(table, key, value)
            if parse_toml(text, "the result") != expected:
                raise ValueError("the edit would change other values")
        except Exception as error:  # tomlkit fails in many ways on unusual layouts.
            raise SettingsError(
                f"{self.path} cannot be edited safely: {error}",
                f"Give {_header(table)} a header of its own, "
                f"or set `{key}` there to {value!r}.",
            ) from error
        self._text = text
        self._data = expected

    def _text_after(
        self, table: TableName, key: str, value: object, edit: _TableEdit
    ) -> str:
        """Return the text with the table edited, or added at the end."""
        document = tomlkit.parse(self._text)
        entries = _table_in(document, table)
        if entries is None or self._has_only_subtables(table):
            line = tomlkit.dumps({key: _toml(value)})
            return f"{self._text.rstrip()}\n\n{_header(table)}\n{line}".lstrip()
        edit(entries)
        return tomlkit.dumps(document)

    def _has_only_subtables(self, table: TableName) -> bool:
        """Return whether a table has sub-tables, and no header of its own.

        tomlkit would put a new key of such a table under one of the sub-tables.
        """
        if table != ("tool", "uv"):
            return False
        return "[tool.uv]" not in self._text and "[tool.uv." in self._text

    def _data_after(self, table: TableName, key: str, value: object) -> dict[str, Any]:
        """Return what the file should hold once a key has a value. None removes it."""
        data = parse_toml(self._text, str(self.path))
        entries: Any = data
        for name in table:
            entries = entries.setdefault(name, {})
        if value is None:
            entries.pop(key)
        else:
            entries.update({key: value})
        return data


def _table_in(document: tomlkit.TOMLDocument, table: TableName) -> Any:
    entries: Any = document
    for name in table:
        entries = entries.get(name)
        if entries is None:
            return None
    return entries


def _header(table: TableName) -> str:
    return f"[{'.'.join(table)}]"


def _toml(value: object) -> Any:
    """Return a value with its tables inline, and an array of them one to a line."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _toml(item) for key, item in value.items()})
        return table
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        array = tomlkit.array()
        array.extend(map(_toml, value))
        return array.multiline(True)
    return value
