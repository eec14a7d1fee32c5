"""Log each message once, without paying to import `logging` for one that nobody would see."""

import sys

said: set[str] = set()


def info(message: str) -> None:
    # Until something has imported logging, no handler exists that would show this level.
    if "logging" in sys.modules:
        _once(20, message)


def warning(message: str) -> None:
    _once(30, message)


def _once(level: int, message: str) -> None:
    if message in said:
        return
    said.add(message)
    try:
        import logging

        logging.getLogger("cudnn_vendor").log(level, "%s", message)
    except Exception:  # a faulty handler or filter must not make a gate raise
        pass
