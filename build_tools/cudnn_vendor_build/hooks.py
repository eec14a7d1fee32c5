"""setuptools hooks: `setup(**setup_kwargs(...))`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _settings
from ._build_hooks import setuptools
from ._build_hooks.delivery import Delivery
from ._build_hooks.rendering import rendering
from ._context import Context

__all__ = ["setup_kwargs"]


def setup_kwargs(
    *,
    root: str | os.PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Take the arguments for `setup()`, and return them with the frontend added.

    Your `cmdclass` and requirements are kept. Each extension gets the pinned headers,
    each top-level package a record of the pin, and an sdist the pin. Nothing is
    compiled here. `root` defaults to the project around setup.py, and `settings`
    overrides its settings.
    """
    with rendering():
        # setuptools itself assumes that setup.py is in the current folder.
        project = Path.cwd()
        context = Context(_settings.load(root, settings or {}))
        delivery = Delivery(context, project)
        requirements = delivery.requirements(
            kwargs.get("install_requires"), kwargs.get("extras_require")
        )
    distclass = setuptools.distribution(delivery, kwargs.get("distclass"))
    return {**kwargs, **requirements, "distclass": distclass}
