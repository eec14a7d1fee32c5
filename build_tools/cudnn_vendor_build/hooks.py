"""setuptools hooks: `setup(**setup_kwargs(...))`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from . import _settings
from ._integrations import delivery, setuptools

__all__ = ["setup_kwargs"]


def setup_kwargs(*, root: str | os.PathLike[str] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Take the arguments for `setup()`, and return them with the frontend added.

    Your `cmdclass` and `install_requires` are kept. Each extension gets the pinned headers, each
    top-level package a record of the pin, and an sdist the frontend's source. Nothing is compiled
    or downloaded here. `root` defaults to the project around setup.py.
    """
    with setuptools.rendering():
        project = Path.cwd()  # as setuptools itself assumes
        plan = delivery.Delivery(_settings.load(root, {}), project)
        requirements = plan.install_requires(kwargs.get("install_requires"))
    result = {**kwargs, "distclass": setuptools.distribution(plan, kwargs.get("distclass"))}
    return result if requirements is None else {**result, "install_requires": requirements}
