"""The framework's own files that the tool reads or edits."""
