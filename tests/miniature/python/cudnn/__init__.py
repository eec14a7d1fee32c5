import json

from . import _compiled_module
from .greeting import GREETING

__version__ = "1.23.0"


def facts():
    return {**json.loads(_compiled_module.facts()), "greeting": GREETING}
