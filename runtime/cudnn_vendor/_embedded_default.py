"""The module's functions answer for the framework that holds this file."""

from ._frontend import Frontend

default_frontend = Frontend(__file__)
