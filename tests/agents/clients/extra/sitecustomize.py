"""Registers one more client in every Python process that has this folder on its PYTHONPATH."""

import os

from couldfail.core.clients import CLIENTS, Client

CLIENTS.append(Client("readonly", "Read Only"))

from couldfail.agents import clients  # noqa: E402  # it reads the registry

clients.__path__.append(os.path.dirname(__file__))
